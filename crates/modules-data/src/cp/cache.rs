//! Copies of files below `cachedir`.

use std::path::{Path, PathBuf};

use brine_files::fetch::{self, Request, Source};
use brine_function::prelude::*;
use brine_function::services::FileSource;
use brine_host::fs::{Mode, NewFolders, WholeFile};
use brine_modules_file::patterns::Patterns;

use super::{Folder, Named, served};
use crate::in_saltenv;

/// Copies a file to the minion's cache and returns the copy's path, or false if there is no such file.
#[function]
pub fn cache_file(
    cx: &Context,
    #[arg(flatten)] file: Named,
    /// The hash that a download must have. A cached copy that has it is not fetched again.
    source_hash: Option<Str>,
    /// Whether to check an HTTPS server's certificate.
    #[arg(default = true)]
    verify_ssl: bool,
    /// Whether to ask the server if the cached copy is current.
    use_etag: bool,
) -> Result<Value> {
    let source_hash = source_hash.as_deref();
    let request =
        Request { source_hash, verify_ssl, use_etag, ..Request::without_hash(&file.path) };
    Ok(bring(&in_saltenv(cx, file.saltenv.clone()), &request)?.map_or(false.into(), Value::from))
}

/// Caches several files, and returns what `cp.cache_file` returns for each.
#[function]
pub fn cache_files(
    cx: &Context,
    /// The URLs, as a list or with commas.
    paths: Value,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
) -> Result<List> {
    let paths: Vec<Source> = match paths.as_str() {
        Some(text) => text.split(',').map(Source::parse).collect::<Result<_>>()?,
        None => paths.parse()?,
    };
    let cached = |path| cache_file(cx, Named { path, saltenv: saltenv.clone() }, None, true, false);
    paths.into_iter().map(cached).collect()
}

/// Caches the files below a `salt://` folder, and returns the copies' paths.
#[function]
pub fn cache_dir(
    cx: &Context,
    #[arg(flatten)] folder: Named,
    /// Whether to make the empty folders too.
    include_empty: bool,
    /// Globs, or regular expressions after `E@`, of the only paths to cache.
    #[arg(default)]
    include_pat: Patterns,
    /// The same, of paths to leave out.
    #[arg(default)]
    exclude_pat: Patterns,
) -> Result<List> {
    let folder = Folder::open(cx, folder.path, folder.saltenv)?;
    let mut cached = List::new();
    for path in &folder.listing.files {
        if (include_pat.is_empty() || include_pat.matches(path)?) && !exclude_pat.matches(path)? {
            cached.extend(bring(&folder.cx, &Request::without_hash(&served(path)))?);
        }
    }
    for path in folder.empty_folders().filter(|_| include_empty) {
        let copy = place(&folder.cx, &served(path))?;
        make_private(&copy)?;
        cached.push(copy);
    }
    Ok(cached)
}

/// Caches a whole environment, and returns the copies' paths.
#[function]
pub fn cache_master(
    cx: &Context,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
) -> Result<List> {
    cache_dir(
        cx,
        Named { path: served(""), saltenv },
        false,
        Patterns::default(),
        Patterns::default(),
    )
}

/// Copies a file of this machine to the cache and returns the copy's path, or nothing if there is no such file.
#[function]
pub fn cache_local_file(
    cx: &Context,
    /// The file.
    path: PathBuf,
) -> Result<PathBuf> {
    if !path.exists() {
        return Ok(PathBuf::new());
    }
    store(cx, &Source::Local(brine_host::fs::abspath(&path)), &path)
}

/// Returns the path of a file's cached copy, or nothing if there is none.
#[function]
pub fn is_cached(cx: &Context, #[arg(flatten)] file: Named) -> PathBuf {
    fetch::cached(&in_saltenv(cx, file.saltenv), &file.path).unwrap_or_default()
}

/// Returns the path that `cp.cache_file` would give a file.
#[function]
pub fn cache_dest(
    cx: &Context,
    /// A `salt://` path, another URL, or an absolute path.
    url: Source,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
) -> Result<PathBuf> {
    match url {
        Source::Local(path) => Ok(path),
        other => place(&in_saltenv(cx, saltenv), &other),
    }
}

/// Returns the paths of the cached copies of served and local files.
#[function]
pub fn list_minion(
    cx: &Context,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
) -> Result<Vec<PathBuf>> {
    let cx = &in_saltenv(cx, saltenv);
    let mut paths = Vec::new();
    for folder in [place(cx, &served(""))?, cx.config().cachedir.join("localfiles")] {
        let cache = brine_files::Roots::new(brine_config::RootFolders(vec![(
            "base".into(),
            vec![folder.clone()],
        )]));
        paths.extend(cache.list(cx, "base", "")?.files.iter().map(|path| folder.join(path)));
    }
    Ok(paths)
}

/// Like [`Request::find`], but copies a served file, so that the caller cannot harm the original.
pub fn bring(cx: &Context, request: &Request<'_>) -> Result<Option<PathBuf>> {
    match (request.find(cx)?, request.source) {
        (Some(original), Source::Salt { .. }) => store(cx, request.source, &original).map(Some),
        (found, _) => Ok(found),
    }
}

fn store(cx: &Context, source: &Source, original: &Path) -> Result<PathBuf> {
    let copy = place(cx, source)?;
    if copy != original {
        copy.parent().map_or(Ok(()), make_private)?;
        WholeFile::at(&copy).mode(Mode::new(0o600)).replacing_symlink().copy_from(original)?;
    }
    Ok(copy)
}

pub fn place(cx: &Context, source: &Source) -> Result<PathBuf> {
    fetch::cache_path(cx, source).explain(|| format!("{source} climbs out of the cache"))
}

pub fn make_private(folder: &Path) -> Result<()> {
    NewFolders::default().mode(Mode::new(0o700)).create(folder).map(drop)
}
