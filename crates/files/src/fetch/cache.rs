//! Downloaded files, kept below `cachedir` where Salt keeps them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brine_function::{Context, Explain, Result, bail};
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, WholeFile};

use super::{Checksum, Request, Source};
use crate::{Url, contained, ftp, http};

/// Leaves room in a file name for the endings of the entity tag and of the draft.
const MAX_NAME: usize = 200;

/// Where a copy of `source` is or would be kept. `None` for a path that climbs out.
pub fn cache_path(cx: &Context, source: &Source) -> Option<PathBuf> {
    let inside = match source {
        Source::Salt { path, saltenv } => {
            let saltenv = saltenv.as_deref().unwrap_or(cx.saltenv());
            format!("files/{}/{}", contained(saltenv)?, contained(path)?)
        }
        Source::Local(path) => {
            format!("localfiles/{}", contained(path.to_str()?.trim_start_matches('/'))?)
        }
        Source::Remote(url) => {
            let host = contained(&url.authority.replace(':', ""))?;
            format!("extrn_files/{}/{host}/{}", contained(cx.saltenv())?, remote_name(url))
        }
    };
    Some(cx.config().cachedir.join(inside))
}

/// The copy of `source` in the cache, if there is one.
pub fn cached(cx: &Context, source: &Source) -> Option<PathBuf> {
    cache_path(cx, source).filter(|path| path.is_file())
}

/// Removes the cached copy, as `keep_source: False` asks. Tells whether there was one.
pub fn forget(cx: &Context, source: &Source) -> Result<bool> {
    let Some(path) = cached(cx, source) else { return Ok(false) };
    brine_host::fs::remove_tree(&etag_path(&path))?;
    brine_host::fs::remove_tree(&path)
}

/// The cache gets the file only once it is whole and has the wanted hash.
pub fn download(
    cx: &Context,
    request: &Request<'_>,
    url: &Url,
    wanted: Option<&Checksum>,
) -> Result<Option<PathBuf>> {
    let path = cache_path(cx, request.source).explain(|| "its name does not fit in the cache")?;
    let path = avoiding_clashes(path, &cx.config().cachedir, url);
    let is_usable =
        path.is_file() && wanted.map_or(Ok(true), |wanted| wanted.matches_file(&path))?;
    if is_usable && !request.use_etag && (wanted.is_some() || request.skip_verify) {
        return Ok(Some(path));
    }
    if let Some(folder) = path.parent() {
        NewFolders::default().mode(Mode::new(0o700)).create(folder)?;
    }
    let known_etag =
        fs::read_to_string(etag_path(&path)).ok().filter(|_| is_usable && request.use_etag);
    let mut draft = WholeFile::at(&path).mode(Mode::new(0o600)).replacing_symlink().stage()?;
    let etag = match transfer(cx, request, url, known_etag, draft.file())? {
        Transfer::Absent => return Ok(None),
        Transfer::NotModified => return Ok(Some(path)),
        Transfer::Done { etag } => etag,
    };
    if let Some(wanted) = wanted {
        wanted.verify_file(draft.path())?;
    }
    // The old tag must never describe the new content.
    brine_host::fs::remove_tree(&etag_path(&path))?;
    draft.commit()?;
    if let Some(etag) = etag.filter(|_| request.use_etag) {
        brine_host::fs::write(etag_path(&path), etag)?;
    }
    Ok(Some(path))
}

enum Transfer {
    Absent,
    NotModified,
    Done { etag: Option<String> },
}

fn transfer(
    cx: &Context,
    request: &Request<'_>,
    url: &Url,
    known_etag: Option<String>,
    out: &mut dyn Write,
) -> Result<Transfer> {
    let settings = &cx.config().http;
    if url.scheme == "ftp" {
        let found = ftp::download(settings, url, out)?;
        return Ok(if found { Transfer::Done { etag: None } } else { Transfer::Absent });
    }
    let mut get =
        http::Request { verify_ssl: request.verify_ssl, ..http::Request::new("GET", url.clone()) };
    let is_conditional = known_etag.is_some();
    get.headers.extend(known_etag.map(|etag| ("if-none-match".to_owned(), etag.trim().to_owned())));
    let mut response = get.send(settings)?;
    match response.status {
        304 if is_conditional => Ok(Transfer::NotModified),
        404 | 410 => Ok(Transfer::Absent),
        200..300 => {
            io::copy(&mut response.body, out)?;
            Ok(Transfer::Done { etag: response.header("etag").map(String::from) })
        }
        status => bail!("the server answered {status} {}", response.reason),
    }
}

fn remote_name(url: &Url) -> String {
    let name = match &url.query {
        Some(query) => format!("{}-{query}", url.path),
        None => url.path.clone(),
    };
    contained(name.trim_start_matches('/'))
        .filter(|inside| !inside.is_empty() && inside.len() <= MAX_NAME)
        .unwrap_or_else(|| Algorithm::Sha256.hex(&name))
}

/// A server may have both `/a` and `/a/b`, and a file system cannot.
fn avoiding_clashes(path: PathBuf, cachedir: &Path, url: &Url) -> PathBuf {
    let is_blocked = fs::metadata(&path).map_or_else(
        |problem| problem.kind() == io::ErrorKind::NotADirectory,
        |found| found.is_dir(),
    );
    if is_blocked {
        cachedir.join("extrn_files").join(Algorithm::Sha256.hex(url.for_request()))
    } else {
        path
    }
}

fn etag_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".etag");
    name.into()
}
