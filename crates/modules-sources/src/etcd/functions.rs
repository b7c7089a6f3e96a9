//! The `etcd` execution functions.

use std::time::{Duration, Instant};

use brine_etcd::{Node, Reach, Store, Waited};
use brine_function::prelude::*;

use super::Connection;

/// How long one connection of a watch is trusted while it is silent.
const RECONNECT_AFTER: Duration = Duration::from_secs(30);

/// Returns a key's value, or None if it has none.
#[function]
pub fn get(
    cx: &Context,
    /// The key.
    key: Str,
    /// Whether to return everything below it, as `etcd.tree` does.
    recurse: bool,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)] connection: Connection,
) -> Result<Value> {
    let etcd = connection.open(cx, profile.as_deref())?;
    Ok(if recurse { etcd.tree(&key)?.into() } else { etcd.get(&key)?.into() })
}

/// Sets a key, and returns its value as it is stored.
#[function]
pub fn set(
    cx: &Context,
    /// The key.
    key: Str,
    /// Its value.
    value: Value,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    /// Seconds until it expires.
    ttl: Option<u64>,
    /// Whether to make a directory, which has no value (v2).
    directory: bool,
    #[arg(flatten)] connection: Connection,
) -> Result<Value> {
    let (etcd, ttl) = (connection.open(cx, profile.as_deref())?, ttl.filter(|ttl| *ttl > 0));
    if directory {
        return etcd.make_directory(&key, ttl).map(|()| true.into());
    }
    etcd.set(&key, &value, ttl)?;
    etcd.as_stored(&value)
}

/// Sets a key for each value in nested mappings, and returns the keys with their values.
#[function]
pub fn update(
    cx: &Context,
    /// The mappings. An empty one is a directory (v2).
    fields: Map,
    /// The path that they go below.
    #[arg(default)]
    path: Str,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)] connection: Connection,
) -> Result<Map> {
    let mut written = Map::new();
    write_tree(&*connection.open(cx, profile.as_deref())?, &path, &fields, &mut written)?;
    Ok(written)
}

fn write_tree(etcd: &dyn Store, path: &str, fields: &Map, written: &mut Map) -> Result<()> {
    if fields.is_empty() && etcd.has_directories() {
        etcd.make_directory(path, None).explain(|| path)?;
        written.insert(path, true);
    }
    for (name, value) in fields {
        let key = format!("{}/{}", path.trim_matches('/'), name.to_text().trim_matches('/'));
        let key = format!("/{}", key.trim_start_matches('/'));
        if let Value::Map(inner) = value {
            write_tree(etcd, &key, inner, written)?;
        } else {
            etcd.set(&key, value, None).explain(|| &key)?;
            written.insert(key, etcd.as_stored(value)?);
        }
    }
    Ok(())
}

/// Waits for a key to change. `changed` is False if the time ran out first.
#[function]
pub fn watch(
    cx: &Context,
    /// The key.
    key: Str,
    /// Whether a change below it counts.
    recurse: bool,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    /// Seconds to wait; 0 is for ever.
    #[arg(default = 0.0)]
    timeout: f64,
    /// The revision to start from, instead of the next one.
    #[arg(alias = "start_revision")]
    index: Option<u64>,
    #[arg(flatten)] connection: Connection,
) -> Result<Map> {
    let patience = Duration::try_from_secs_f64(timeout).explain(|| "`timeout`")?;
    let patience = if patience.is_zero() { Duration::MAX } else { patience };
    let etcd = connection.open(cx, profile.as_deref())?;
    let mut from = match index {
        Some(index @ 1..) => index,
        _ => etcd.revision(&key)? + 1,
    };
    let started = Instant::now();
    while let Some(left) = patience.checked_sub(started.elapsed()) {
        let waited = etcd.wait(&key, Reach::tree_if(recurse), from, left.min(RECONNECT_AFTER))?;
        let Waited::Seen { changes, next } = waited else {
            bail!("etcd no longer remembers revision {from}");
        };
        if let Some(change) = changes.into_iter().next() {
            return Ok(map! {
                "key" => if recurse { change.key.as_str() } else { key.as_str() },
                "value" => change.value,
                "changed" => true,
                "mIndex" => change.revision,
                "dir" => change.is_directory,
            });
        }
        from = next;
    }
    let now = etcd.last_change(&key)?.unwrap_or_default();
    Ok(map! {
        "key" => key,
        "value" => now.value,
        "changed" => false,
        "mIndex" => now.revision,
        "dir" => now.is_directory,
    })
}

/// Lists what is directly below a path, by whole key. Directories end in a slash.
#[function]
pub fn ls(
    cx: &Context,
    /// The path.
    #[arg(default = "/")]
    path: Str,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)] connection: Connection,
) -> Result<Map> {
    let etcd = connection.open(cx, profile.as_deref())?;
    let mut parent = path.trim_end_matches('/').to_owned();
    if etcd.has_directories() && !parent.is_empty() && !parent.starts_with('/') {
        parent.insert(0, '/');
    }
    let listed: Map = match etcd.read(&path)? {
        None => return Ok(Map::new()),
        Some(Node::Key(value)) => map! { parent => value },
        Some(Node::Directory(tree)) => {
            let entry = |(name, value): (Value, Value)| match value {
                Value::Map(_) => (format!("{parent}/{name}/"), Map::new().into()),
                value => (format!("{parent}/{name}"), value),
            };
            tree.into_iter().map(entry).collect()
        }
    };
    Ok(map! { path => listed })
}

/// Deletes a key. Returns True, or None if it did not exist.
#[function]
pub fn rm(
    cx: &Context,
    /// The key.
    key: Str,
    /// Whether to delete everything below it too.
    recurse: bool,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)] connection: Connection,
) -> Result<Option<bool>> {
    let etcd = connection.open(cx, profile.as_deref())?;
    Ok(etcd.delete(&key, Reach::tree_if(recurse))?.then_some(true))
}

/// Returns everything below a path as nested mappings, or None if there is nothing.
#[function]
pub fn tree(
    cx: &Context,
    /// The path.
    #[arg(default = "/")]
    path: Str,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)] connection: Connection,
) -> Result<Option<Map>> {
    connection.open(cx, profile.as_deref())?.tree(&path)
}
