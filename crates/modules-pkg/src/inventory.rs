//! The packages on a machine, and what differs between two looks at them.

use std::collections::{BTreeMap, BTreeSet};

use brine_value::{Map, Str, Value, map};

#[derive(Debug, Default)]
pub struct Inventory {
    pub installed: Packages,
    /// Removed, with their configuration files left behind.
    pub removed: Packages,
    /// Installed, but selected to be purged.
    pub purge_desired: Packages,
}

/// Versions by name. A package may be there in several versions, as kernels are.
#[derive(Debug, Default)]
pub struct Packages(BTreeMap<Str, Vec<Str>>);

impl Packages {
    pub fn add(&mut self, name: impl Into<Str>, version: impl Into<Str>) {
        let (versions, version) = (self.0.entry(name.into()).or_default(), version.into());
        if let Err(place) = versions.binary_search(&version) {
            versions.insert(place, version);
        }
    }

    pub fn versions(&self, name: &str) -> &[Str] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(Str::as_str)
    }

    /// A package's versions joined by commas; empty if it is not there.
    pub fn version_text(&self, name: &str) -> String {
        self.versions(name).join(",")
    }

    pub fn changes_since(&self, before: &Self) -> Map {
        let names: BTreeSet<_> = self.names().chain(before.names()).collect();
        names
            .into_iter()
            .filter(|name| self.versions(name) != before.versions(name))
            .map(|name| (name, change(before.version_text(name), self.version_text(name))))
            .collect()
    }
}

pub fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}
