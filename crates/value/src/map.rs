//! A shared mapping that keeps insertion order and copies on write.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::{Equivalent, IndexMap};

use crate::Value;

type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Both kinds keep their order. Python prints an `OrderedDict` differently, and YAML dumps sort only a plain one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MapKind {
    #[default]
    Plain,
    Ordered,
}

/// What a [`Map`] can be searched by: text or a [`Value`].
pub trait Key: Hash + Equivalent<Value> {}

impl<K: Hash + Equivalent<Value> + ?Sized> Key for K {}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Equivalent<Value> for String {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

#[derive(Clone, Default)]
pub struct Map {
    entries: Arc<Entries>,
    kind: MapKind,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        let entries = Entries::with_capacity_and_hasher(capacity, Default::default());
        Self { entries: Arc::new(entries), kind: MapKind::Plain }
    }

    pub fn kind(&self) -> MapKind {
        self.kind
    }

    #[must_use]
    pub fn with_kind(self, kind: MapKind) -> Self {
        Self { kind, ..self }
    }

    /// Equal for clones that neither side has changed.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.entries) as usize
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get<K: Key + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.entries.get(key)
    }

    /// The entry's text, if it is text.
    pub fn get_str<K: Key + ?Sized>(&self, key: &K) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.entries.get_index(index)
    }

    pub fn index_of<K: Key + ?Sized>(&self, key: &K) -> Option<usize> {
        self.entries.get_index_of(key)
    }

    pub fn contains_key<K: Key + ?Sized>(&self, key: &K) -> bool {
        self.entries.contains_key(key)
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.entries.iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.entries.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.entries.values()
    }

    pub fn get_mut<K: Key + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        let index = self.index_of(key)?;
        self.entries_mut().get_index_mut(index).map(|(_, value)| value)
    }

    pub fn iter_mut(&mut self) -> indexmap::map::IterMut<'_, Value, Value> {
        self.entries_mut().iter_mut()
    }

    /// An existing key keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    pub fn entry(&mut self, key: impl Into<Value>) -> indexmap::map::Entry<'_, Value, Value> {
        self.entries_mut().entry(key.into())
    }

    /// The map under `key`, made there if the entry is missing or something else.
    pub fn child(&mut self, key: impl Into<Value>) -> &mut Map {
        let slot = self.entry(key).or_default();
        loop {
            match slot {
                Value::Map(child) => return child,
                _ => *slot = Value::Map(Map::new()),
            }
        }
    }

    /// Keeps the order of the rest.
    pub fn remove<K: Key + ?Sized>(&mut self, key: &K) -> Option<Value> {
        let index = self.index_of(key)?;
        self.entries_mut().shift_remove_index(index).map(|(_, value)| value)
    }

    pub fn retain(&mut self, keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().retain(keep);
    }

    pub fn sort_keys(&mut self) {
        self.entries_mut().sort_by(|left, _, right, _| left.total_cmp(right));
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(&mut self.entries)
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.entries_mut()
            .extend(entries.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.entries).into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
