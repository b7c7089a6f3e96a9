//! Facts about a minion.

use brine_value::{Map, Str, Value};

pub trait Grains: Send + Sync {
    /// One top-level grain. Only what it needs is gathered.
    fn get(&self, name: &str) -> Option<Value>;

    /// Gathers everything, including slow grains.
    fn all(&self) -> Map;

    /// Forgets what was gathered, and reads the static grains again.
    fn refresh(&self);

    /// A nested grain, such as `ip4_interfaces:eth0:0`.
    fn traverse(&self, path: &str, delimiter: &str) -> Option<Value> {
        match path.split_once(delimiter) {
            Some((name, rest)) => self.get(name)?.traverse(rest, delimiter).cloned(),
            None => self.get(path),
        }
    }

    /// A grain that is text, such as `os_family`; empty if there is none.
    fn text(&self, name: &str) -> Str {
        self.get(name).and_then(|value| value.parse().ok()).unwrap_or_default()
    }
}

/// Grains that are known already, such as those that a minion sent its master.
impl Grains for Map {
    fn get(&self, name: &str) -> Option<Value> {
        self.step(name).cloned()
    }

    fn all(&self) -> Map {
        self.clone()
    }

    fn refresh(&self) {}
}
