//! The `data` functions: a small mapping that outlives the job, in the file where Salt keeps it.

use std::fs::File;
use std::path::PathBuf;

use brine_formats::msgpack::{self, Binary};
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, makedirs, read_if_exists};

pub const MODULE: Module = Module {
    name: "data",
    doc: "A small store of keys and values on the minion.",
    functions: &[CAS, CLEAR, DUMP, GET, HAS_KEY, KEYS, LOAD, POP, UPDATE, VALUES],
    states: &[],
};

/// Returns the whole store.
#[function(alias = "items")]
pub fn load(cx: &Context) -> Result<Map> {
    let path = path(cx);
    let Some(bytes) = read_if_exists(&path)? else { return Ok(Map::new()) };
    let stored = msgpack::load(&bytes, Binary::TextIfValid).and_then(|stored| Ok(stored.parse()?));
    stored.explain(|| format!("{} is damaged; `data.clear` removes it", path.display()))
}

/// Replaces the whole store.
#[function]
pub fn dump(
    cx: &Context,
    /// The new content.
    new_data: Map,
) -> Result<bool> {
    makedirs(&cx.config().cachedir)?;
    WholeFile::at(&path(cx))
        .mode_if_new(Mode::new(0o600))
        .write(msgpack::dump(&new_data.into())?)?;
    Ok(true)
}

/// Empties the store.
#[function]
pub fn clear(cx: &Context) -> Result<bool> {
    brine_host::fs::remove_tree(&path(cx)).map(|_| true)
}

/// Returns the value of a key, or a list of the values of several.
#[function]
pub fn get(
    cx: &Context,
    /// The key, or a list of keys.
    key: Value,
    /// What a missing key gives. Without it, a list leaves such keys out.
    default: Option<Value>,
) -> Result<Value> {
    let store = load(cx)?;
    let value_of = |key: &Value| store.get(key).or(default.as_ref());
    Ok(match &key {
        Value::List(keys) => keys.iter().filter_map(value_of).collect::<List>().into(),
        one => value_of(one).into(),
    })
}

/// Sets a key.
#[function]
pub fn update(
    cx: &Context,
    /// The key.
    key: Value,
    /// Its value.
    value: Value,
) -> Result<bool> {
    edit(cx, |store| store.insert(key, value)).map(|_| true)
}

/// Sets a key only if it has an expected value, and tells whether it did.
#[function]
pub fn cas(
    cx: &Context,
    /// The key.
    key: Value,
    /// Its new value.
    value: Value,
    /// The value that it must have now.
    old_value: Value,
) -> Result<bool> {
    edit(cx, |store| store.get(&key) == Some(&old_value) && store.insert(key, value).is_some())
}

/// Removes a key and returns its value.
#[function]
pub fn pop(
    cx: &Context,
    /// The key.
    key: Value,
    /// What a missing key gives.
    #[arg(default)]
    default: Value,
) -> Result<Value> {
    edit(cx, |store| store.remove(&key).unwrap_or(default))
}

/// Tells whether the store has a key.
#[function]
pub fn has_key(
    cx: &Context,
    /// The key.
    key: Value,
) -> Result<bool> {
    Ok(load(cx)?.contains_key(&key))
}

/// Returns the store's keys.
#[function]
pub fn keys(cx: &Context) -> Result<List> {
    Ok(load(cx)?.keys().collect())
}

/// Returns the store's values.
#[function]
pub fn values(cx: &Context) -> Result<List> {
    Ok(load(cx)?.values().collect())
}

/// Holds a lock, so that jobs running side by side lose nothing.
fn edit<T>(cx: &Context, change: impl FnOnce(&mut Map) -> T) -> Result<T> {
    makedirs(&cx.config().cachedir)?;
    let lock_path = path(cx).with_extension("lock");
    let lock = File::create(&lock_path).and_then(|lock| lock.lock().map(|()| lock));
    let _lock = lock.explain(|| format!("cannot lock {}", lock_path.display()))?;
    let mut store = load(cx)?;
    let answer = change(&mut store);
    dump(cx, store)?;
    Ok(answer)
}

fn path(cx: &Context) -> PathBuf {
    cx.config().cachedir.join("datastore")
}
