//! Listing and describing what the file server holds.

mod cache;
mod copy;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use brine_files::fetch::{Checksum, Request, Source};
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::Listing;
use brine_host::digest::Algorithm;

use crate::in_saltenv;

pub const MODULE: Module = Module {
    name: "cp",
    doc: "Listing, caching and copying files from the file server and from URLs.",
    functions: &[
        cache::CACHE_DEST,
        cache::CACHE_DIR,
        cache::CACHE_FILE,
        cache::CACHE_FILES,
        cache::CACHE_LOCAL_FILE,
        cache::CACHE_MASTER,
        ENVS,
        copy::GET_DIR,
        copy::GET_FILE,
        GET_FILE_STR,
        copy::GET_TEMPLATE,
        copy::GET_URL,
        HASH_FILE,
        cache::IS_CACHED,
        LIST_MASTER,
        LIST_MASTER_DIRS,
        LIST_MASTER_SYMLINKS,
        cache::LIST_MINION,
        LIST_STATES,
        STAT_FILE,
    ],
    states: &[],
};

/// A file, and the environment to find it in.
#[derive(Args)]
pub struct Named {
    /// A `salt://` path, another URL, or an absolute path.
    path: Source,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
}

impl Named {
    fn find(self, cx: &Context) -> Result<Option<PathBuf>> {
        Request::without_hash(&self.path).find(&in_saltenv(cx, self.saltenv))
    }
}

/// A part of an environment.
#[derive(Args)]
pub struct Part {
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
    /// What the paths must start with.
    #[arg(default = "")]
    prefix: Str,
}

impl Part {
    fn list(self, cx: &Context) -> Result<Arc<Listing>> {
        cx.files().list(cx, in_saltenv(cx, self.saltenv).saltenv(), self.prefix.trim_matches('/'))
    }
}

/// Returns the file server's environments.
#[function]
pub fn envs(cx: &Context) -> Result<Vec<String>> {
    cx.files().environments(cx)
}

/// Returns the paths of the file server's files.
#[function]
pub fn list_master(cx: &Context, #[arg(flatten)] part: Part) -> Result<Vec<String>> {
    Ok(part.list(cx)?.files.clone())
}

/// Returns the paths of the file server's folders.
#[function]
pub fn list_master_dirs(cx: &Context, #[arg(flatten)] part: Part) -> Result<Vec<String>> {
    Ok(part.list(cx)?.folders.clone())
}

/// Returns the file server's symbolic links, with their targets.
#[function]
pub fn list_master_symlinks(cx: &Context, #[arg(flatten)] part: Part) -> Result<Map> {
    Ok(part.list(cx)?.symlinks.iter().collect())
}

/// Returns the dotted names of the SLS files.
#[function]
pub fn list_states(
    cx: &Context,
    /// The environment; the configured one or `base` by default.
    saltenv: Option<Str>,
) -> Result<Vec<Str>> {
    Ok(brine_top::sls_names(&Part { saltenv, prefix: Str::default() }.list(cx)?.files))
}

/// Returns a file's content, or false if there is no such file.
#[function]
pub fn get_file_str(cx: &Context, #[arg(flatten)] file: Named) -> Result<Value> {
    match file.find(cx)? {
        Some(path) => Ok(Value::text_or_bytes(&crate::read(&path)?)),
        None => Ok(false.into()),
    }
}

/// Returns a file's `hsum` and `hash_type`, or nothing if there is no such file.
#[function]
pub fn hash_file(cx: &Context, #[arg(flatten)] file: Named) -> Result<Value> {
    let is_local = matches!(file.path, Source::Local(_));
    match file.find(cx)? {
        Some(path) => {
            Ok(Checksum::of_file(Algorithm::named(&cx.config().hash_type)?, &path)?.into())
        }
        None if is_local => Ok(Map::new().into()),
        None => Ok("".into()),
    }
}

/// Returns a file's mode, or null if there is no such file.
#[function]
pub fn stat_file(
    cx: &Context,
    #[arg(flatten)] file: Named,
    /// Whether to give the permissions in octal digits, instead of the whole mode as a number.
    #[arg(default = true)]
    octal: bool,
) -> Result<Value> {
    let Some(path) = file.find(cx)? else { return Ok(Value::Null) };
    let mode = path.metadata().explain(|| format!("cannot read {}", path.display()))?.mode();
    Ok(if octal { format!("{:04o}", mode & 0o7777).into() } else { mode.into() })
}

/// What is below a `salt://` folder.
struct Folder {
    /// In the folder's environment.
    cx: Context,
    /// Without a slash at the end.
    path: String,
    listing: Arc<Listing>,
}

impl Folder {
    fn open(cx: &Context, source: Source, saltenv: Option<Str>) -> Result<Self> {
        let Source::Salt { path, saltenv: own } = source else {
            bail!("{source} is not a salt:// path")
        };
        let cx = in_saltenv(cx, own.or(saltenv));
        let path = path.trim_end_matches('/').to_owned();
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        Ok(Self { listing: cx.files().list(&cx, cx.saltenv(), &prefix)?, cx, path })
    }

    fn empty_folders(&self) -> impl Iterator<Item = &String> {
        let has_content = |sorted: &[String], folder: &str| {
            let within = format!("{folder}/");
            sorted
                .get(sorted.partition_point(|path| *path < within))
                .is_some_and(|path| path.starts_with(&within))
        };
        let Listing { files, folders, .. } = &*self.listing;
        folders
            .iter()
            .filter(move |folder| !has_content(files, folder) && !has_content(folders, folder))
    }
}

fn served(path: &str) -> Source {
    Source::Salt { path: path.to_owned(), saltenv: None }
}
