//! Values that users keep on the master, in Salt's files: `BANK/KEY.p` in the cache folder, as msgpack.

use std::path::PathBuf;

use brine_formats::msgpack::{self, Binary};
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, makedirs, read_if_exists, remove_tree};

pub const MODULE: Module = Module {
    name: "cache",
    doc: "Values of your own, by bank and key.",
    functions: &[FETCH, FLUSH, LIST_KEYS, STORE],
    states: &[],
};

/// Salt keeps minions' data in these, and Brine in its job store.
const RESERVED: [&str; 4] = ["grains", "mine", "minions", "pillar"];

/// Keeps a value.
#[function]
pub fn store(
    cx: &Context,
    /// The bank, which may have slashes.
    bank: String,
    /// The key.
    key: String,
    /// The value.
    data: Value,
    /// Another folder than the master's cache.
    cachedir: Option<PathBuf>,
) -> Result<()> {
    let folder = folder(cx, &bank, cachedir)?;
    let path = folder.join(file(&key)?);
    makedirs(&folder)?;
    WholeFile::at(&path).mode_if_new(Mode::new(0o600)).write(msgpack::dump(&data)?)
}

/// Returns a value, or an empty mapping if there is none.
#[function]
pub fn fetch(
    cx: &Context,
    /// The bank.
    bank: String,
    /// The key.
    key: String,
    /// Another folder than the master's cache.
    cachedir: Option<PathBuf>,
) -> Result<Value> {
    match read_if_exists(folder(cx, &bank, cachedir)?.join(file(&key)?))? {
        Some(packed) => msgpack::load(&packed, Binary::TextIfValid),
        None => Ok(Map::new().into()),
    }
}

/// Returns a bank's keys, and the banks inside it.
#[function(name = "list")]
pub fn list_keys(
    cx: &Context,
    /// The bank.
    bank: String,
    /// Another folder than the master's cache.
    cachedir: Option<PathBuf>,
) -> Result<Vec<String>> {
    let folder = folder(cx, &bank, cachedir)?;
    let mut keys = Vec::new();
    if folder.is_dir() {
        for entry in folder.read_dir().explain(|| format!("cannot list {}", folder.display()))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            keys.push(name.strip_suffix(".p").unwrap_or(&name).to_owned());
        }
    }
    keys.sort();
    Ok(keys)
}

/// Removes a value or a whole bank, and tells whether it was there.
#[function]
pub fn flush(
    cx: &Context,
    /// The bank.
    bank: String,
    /// The key; by default, all.
    key: Option<String>,
    /// Another folder than the master's cache.
    cachedir: Option<PathBuf>,
) -> Result<bool> {
    let folder = folder(cx, &bank, cachedir)?;
    match key {
        Some(key) => remove_tree(&folder.join(file(&key)?)),
        None => Ok(folder.is_dir() && remove_tree(&folder)?),
    }
}

fn folder(cx: &Context, bank: &str, cachedir: Option<PathBuf>) -> Result<PathBuf> {
    let inside = brine_files::contained(bank).filter(|inside| !inside.is_empty());
    let inside = inside.explain(|| format!("the bank `{bank}` is not inside the cache"))?;
    if cachedir.is_none() && inside.split('/').next().is_some_and(|first| RESERVED.contains(&first))
    {
        bail!(
            "minions' data is not in banks; use cache.grains, cache.pillar, cache.mine and cache.clear_all"
        );
    }
    Ok(cachedir.unwrap_or_else(|| cx.config().cachedir.clone()).join(inside))
}

fn file(key: &str) -> Result<String> {
    if key.contains('/') {
        bail!("a key cannot have a slash");
    }
    Ok(format!("{key}.p"))
}
