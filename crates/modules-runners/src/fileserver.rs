//! What the master serves under `salt://`.

use std::sync::Arc;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FileSource, Listing};

pub const MODULE: Module = Module {
    name: "fileserver",
    doc: "The files that the master serves.",
    functions: &[CLEAR_FILE_LIST_CACHE, DIR_LIST, EMPTY_DIR_LIST, ENVS, FILE_LIST, SYMLINK_LIST],
    states: &[],
};

#[derive(Args)]
pub struct Served {
    /// The environment.
    #[arg(default = "base")]
    saltenv: String,
    /// Only these backends; or, with a leading `-`, all but these.
    backend: OneOrMany<String>,
}

impl Served {
    fn listing(&self, cx: &Context) -> Result<Arc<Listing>> {
        source(cx, &self.backend)?.list(cx, &self.saltenv, "")
    }
}

fn source(cx: &Context, asked: &[String]) -> Result<Arc<dyn FileSource>> {
    Ok(brine_files::backends(cx.config(), &backend_names(cx, asked)?))
}

/// The backends that a `backend` argument means.
pub fn backend_names(cx: &Context, asked: &[String]) -> Result<Vec<Str>> {
    let asked = asked.iter().flat_map(|names| names.split(',')).map(str::trim);
    let (dropped, kept): (Vec<_>, Vec<_>) = asked.partition(|name| name.starts_with('-'));
    let mut names: Vec<Str> = kept.into_iter().map(Str::from).collect();
    if names.is_empty() {
        names = cx.config().setting::<OneOrMany<Str>>("fileserver_backend")?.unwrap_or_default().0;
    }
    if let Some(unknown) =
        names.iter().find(|name| !matches!(name.as_str(), "roots" | "git" | "gitfs"))
    {
        bail!("Brine does not support the file server backend `{unknown}`");
    }
    // `git` and `gitfs` are one.
    let stem = |name: &str| name.trim_start_matches('-').trim_end_matches("fs").to_owned();
    names.retain(|name| dropped.iter().all(|dropped| stem(dropped) != stem(name)));
    Ok(names)
}

/// Returns the environments.
#[function(unsupported = "sources")]
pub fn envs(
    cx: &Context,
    /// Only these backends; or, with a leading `-`, all but these.
    backend: OneOrMany<String>,
) -> Result<Vec<String>> {
    let mut names = source(cx, &backend)?.environments(cx)?;
    names.sort();
    Ok(names)
}

/// Returns an environment's files.
#[function]
pub fn file_list(cx: &Context, #[arg(flatten)] served: Served) -> Result<Vec<String>> {
    Ok(served.listing(cx)?.files.clone())
}

/// Returns an environment's folders.
#[function]
pub fn dir_list(cx: &Context, #[arg(flatten)] served: Served) -> Result<Vec<String>> {
    Ok(served.listing(cx)?.folders.clone())
}

/// Returns an environment's empty folders.
#[function]
pub fn empty_dir_list(cx: &Context, #[arg(flatten)] served: Served) -> Result<List> {
    Ok(served.listing(cx)?.empty_folders().collect())
}

/// Returns an environment's symbolic links, with their targets.
#[function]
pub fn symlink_list(cx: &Context, #[arg(flatten)] served: Served) -> Result<Value> {
    Ok(served.listing(cx)?.symlinks.clone().into())
}

/// Returns an empty mapping: the master's lists of files are never stale, so there is nothing to clear.
#[function]
pub fn clear_file_list_cache(
    /// The environments.
    #[arg(name = "saltenv")]
    _saltenv: OneOrMany<String>,
    /// The backends.
    #[arg(name = "backend")]
    _backend: OneOrMany<String>,
) -> Map {
    Map::new()
}
