//! A blocking client for etcd's v2 API and for the JSON gateway of its v3 API.
//!
//! A missing key is `None`. An outage or a refusal is always an error.

mod codec;
mod path;
mod profile;
mod transport;
mod v2;
mod v3;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brine_diagnostic::Result;
use brine_value::{Map, Value};

pub use path::is_within;
pub use profile::Profile;

use crate::profile::Api;
use crate::transport::Transport;

/// How many clusters' connections a process keeps.
const MAX_CLIENTS: usize = 32;

/// The process's client for a profile. It keeps its connections, its login and the API that it detected.
pub fn connect(profile: &Profile) -> Result<Arc<dyn Store>> {
    static CLIENTS: Mutex<Vec<(Profile, Arc<dyn Store>)>> = Mutex::new(Vec::new());
    if let Some((_, client)) = locked(&CLIENTS).iter().find(|(known, _)| known == profile) {
        return Ok(Arc::clone(client));
    }
    let transport = Transport::new(profile)?;
    let speaks_v2 = match profile.api {
        Some(api) => api == Api::V2,
        None => v2::is_served(&transport)?,
    };
    let client: Arc<dyn Store> = if speaks_v2 {
        Arc::new(v2::Client::new(transport, profile))
    } else {
        Arc::new(v3::Client::new(transport, profile))
    };
    let mut clients = locked(&CLIENTS);
    if clients.len() >= MAX_CLIENTS {
        clients.remove(0);
    }
    clients.push((profile.clone(), Arc::clone(&client)));
    Ok(client)
}

/// What both APIs can do. A path covers whole segments: `/a` covers `/a/b`, and never `/ab`.
pub trait Store: Send + Sync {
    /// Only v2 has directories.
    fn has_directories(&self) -> bool;

    /// One key or directory as it is now.
    fn last_change(&self, key: &str) -> Result<Option<Change>>;

    /// What is at `path`: everything below it, as of one moment, or else its own value.
    fn read(&self, path: &str) -> Result<Option<Node>>;

    /// What [`Store::get`] would give after `value` was set.
    fn as_stored(&self, value: &Value) -> Result<Value>;

    /// `ttl` is in seconds.
    fn set(&self, key: &str, value: &Value, ttl: Option<u64>) -> Result<()>;

    fn make_directory(&self, path: &str, ttl: Option<u64>) -> Result<()>;

    /// Whether there was anything to delete.
    fn delete(&self, path: &str, reach: Reach) -> Result<bool>;

    /// The cluster's latest revision, asked by way of a path that the login may read.
    fn revision(&self, path: &str) -> Result<u64>;

    /// Blocks until there are changes at revision `from` or later, for at most `patience`.
    fn wait(&self, path: &str, reach: Reach, from: u64, patience: Duration) -> Result<Waited>;

    /// The value of one key. A directory has none.
    fn get(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.last_change(key)?.filter(|found| !found.is_directory).map(|found| found.value))
    }

    /// As nested mappings. A single key gives its last segment and its value.
    fn tree(&self, path: &str) -> Result<Option<Map>> {
        Ok(self.read(path)?.map(|node| node.into_tree(path)))
    }
}

pub enum Node {
    Key(Value),
    Directory(Map),
}

impl Node {
    pub fn into_tree(self, path: &str) -> Map {
        match self {
            Self::Key(value) => brine_value::map! { path::last_segment(path) => value },
            Self::Directory(tree) => tree,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Key,
    Tree,
}

impl Reach {
    pub fn tree_if(recurse: bool) -> Self {
        if recurse { Self::Tree } else { Self::Key }
    }
}

pub enum Waited {
    /// There may be none. The next wait starts from `next`.
    Seen { changes: Vec<Change>, next: u64 },
    /// etcd no longer remembers that revision, so anything may have changed.
    Forgotten,
}

#[derive(Default)]
pub struct Change {
    pub key: String,
    /// Null for a deletion or a directory.
    pub value: Value,
    pub is_directory: bool,
    pub revision: u64,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The gateway writes large numbers as text, and leaves out zeros.
fn number(object: &Value, path: &str) -> u64 {
    object.traverse(path, ":").and_then(|found| found.to_text().parse().ok()).unwrap_or(0)
}

fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn flag(object: &Value, name: &str) -> bool {
    object.get(name).is_some_and(Value::is_truthy)
}

fn items<'a>(object: &'a Value, name: &str) -> &'a [Value] {
    object.get(name).and_then(Value::as_list).map_or(&[], |list| list)
}
