//! Copying served and remote files to a place of the caller's choice.

use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_function::services::Template;
use brine_host::fs::{Mode, NewFolders, WholeFile};

use super::{Folder, cache, served};
use crate::in_saltenv;

/// What to copy, and where.
#[derive(Args)]
pub struct Route {
    /// The `salt://` path.
    path: Str,
    /// Where to put the copy.
    dest: Str,
}

#[derive(Args)]
pub struct Transfer {
    /// The engine, such as `jinja`, that renders `path` and `dest` first.
    template: Option<Str>,
    /// Has no effect on the result.
    #[arg(name = "gzip")]
    _gzip: Option<Value>,
    /// Variables for `template`.
    #[arg(extra)]
    variables: Map,
}

impl Transfer {
    fn resolve(&self, cx: &Context, route: &Route) -> Result<(Source, PathBuf)> {
        let render = |text: &str| match &self.template {
            Some(engine) => {
                let template = Template {
                    variables: self.variables.clone(),
                    ..Template::new("<path>", text.as_bytes())
                };
                cx.renderer().render_text(cx, engine, &template)
            }
            None => Ok(text.to_owned()),
        };
        Ok((Source::parse(&render(&route.path)?)?, render(&route.dest)?.into()))
    }
}

/// Copies a served file and returns the copy's path: nothing if there is no such file, false if no such folder.
#[function]
pub fn get_file(
    cx: &Context,
    #[arg(flatten)] route: Route,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
    /// Whether to make missing folders.
    makedirs: bool,
    #[arg(flatten)] transfer: Transfer,
) -> Result<Value> {
    let cx = &in_saltenv(cx, saltenv);
    let (source, dest) = transfer.resolve(cx, &route)?;
    let request = Request::without_hash(&source);
    if request.find(cx)?.is_none() {
        return Ok("".into());
    }
    Ok(deliver(cx, &request, &dest, makedirs)?.map_or(false.into(), Value::from))
}

/// Copies a served folder into another, and returns the copies' paths.
#[function]
pub fn get_dir(
    cx: &Context,
    #[arg(flatten)] route: Route,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
    #[arg(flatten)] transfer: Transfer,
) -> Result<Vec<PathBuf>> {
    let (source, dest) = transfer.resolve(&in_saltenv(cx, saltenv.clone()), &route)?;
    let folder = Folder::open(cx, source, saltenv)?;
    let above = Path::new(&folder.path).parent().unwrap_or(Path::new(""));
    let copy_of =
        |path: &str| dest.join(Path::new(path).strip_prefix(above).unwrap_or(Path::new(path)));
    let mut copies = Vec::new();
    for path in &folder.listing.files {
        copies.extend(deliver(
            &folder.cx,
            &Request::without_hash(&served(path)),
            &copy_of(path),
            true,
        )?);
    }
    for copy in folder.empty_folders().map(|path| copy_of(path)) {
        NewFolders::default().umask(cx.scope().umask).create(&copy)?;
        copies.push(copy);
    }
    copies.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(copies)
}

/// Renders a file and returns the result's path, or nothing if the file or the folder is missing.
#[function]
pub fn get_template(
    cx: &Context,
    #[arg(flatten)] route: Route,
    /// The template engine.
    #[arg(default = "jinja")]
    template: Str,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
    /// Whether to make missing folders.
    makedirs: bool,
    /// Variables for the template.
    #[arg(extra)]
    variables: Map,
) -> Result<PathBuf> {
    let cx = &in_saltenv(cx, saltenv);
    let source = Source::parse(&route.path)?;
    let Some(original) = Request::without_hash(&source).find(cx)? else {
        return Ok(PathBuf::new());
    };
    let (name, content) = (original.to_string_lossy(), crate::read(&original)?);
    let text = cx.renderer().render_text(
        cx,
        &template,
        &Template { variables, ..Template::new(&name, &content) },
    )?;
    let mut dest = PathBuf::from(&*route.dest);
    if route.dest.is_empty() {
        let cachedir = &cx.config().cachedir;
        dest = cachedir
            .join("extrn_files/rendered")
            .join(cache::place(cx, &source)?.strip_prefix(cachedir)?);
        dest.parent().map_or(Ok(()), cache::make_private)?;
    } else if !has_folder(cx, &dest, makedirs)? {
        return Ok(PathBuf::new());
    }
    // Private as in Salt, since a template may put secrets there.
    WholeFile::at(&dest).mode(Mode::new(0o600)).write(text)?;
    Ok(dest)
}

/// Fetches any URL, and returns the copy's path, or the content if `dest` is null.
#[function]
pub fn get_url(
    cx: &Context,
    /// The URL.
    path: Source,
    /// Where to put the copy; in the cache by default.
    #[arg(default = Some(PathBuf::new()))]
    dest: Option<PathBuf>,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
    /// Whether to make missing folders.
    makedirs: bool,
    /// The hash that a download must have.
    source_hash: Option<Str>,
) -> Result<Value> {
    let cx = &in_saltenv(cx, saltenv);
    let request = Request { source_hash: source_hash.as_deref(), ..Request::without_hash(&path) };
    Ok(match (&path, dest) {
        (Source::Salt { .. }, _) if request.find(cx)?.is_none() => false.into(),
        (_, None) => Value::text_or_bytes(&request.read(cx)?),
        // As in Salt, a local file is not copied.
        (Source::Local(_), _) => request.fetch(cx)?.into(),
        (Source::Salt { .. }, Some(dest)) => {
            deliver(cx, &request, &dest, makedirs)?.map_or(false.into(), Value::from)
        }
        (Source::Remote(_), Some(dest)) => {
            deliver(cx, &request, &dest, makedirs)?.unwrap_or_default().into()
        }
    })
}

/// An empty `dest` means the cache, and a folder gets the source's name. `None` if the folder is missing.
fn deliver(
    cx: &Context,
    request: &Request<'_>,
    dest: &Path,
    makedirs: bool,
) -> Result<Option<PathBuf>> {
    if dest.as_os_str().is_empty() {
        return cache::bring(cx, request)?
            .explain(|| format!("{} does not exist", request.source))
            .map(Some);
    }
    let is_folder = dest.is_dir() || dest.to_string_lossy().ends_with('/');
    let name = Some(request.source.file_name()).filter(|name| !matches!(*name, "" | "." | ".."));
    let dest = if is_folder { dest.join(name.unwrap_or("index.html")) } else { dest.to_owned() };
    if !has_folder(cx, &dest, makedirs)? {
        return Ok(None);
    }
    WholeFile::at(&dest).umask(cx.scope().umask).copy_from(&request.fetch(cx)?)?;
    Ok(Some(dest))
}

fn has_folder(cx: &Context, file: &Path, makedirs: bool) -> Result<bool> {
    let Some(folder) = file.parent().filter(|folder| !folder.as_os_str().is_empty()) else {
        return Ok(true);
    };
    if makedirs {
        NewFolders::default().umask(cx.scope().umask).create(folder)?;
    }
    Ok(folder.is_dir())
}
