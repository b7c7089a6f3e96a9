//! A shared mapping that keeps insertion order and copies on write.

mod entries;
mod entry;
mod iter;

use std::sync::Arc;

use entries::Entries;
pub use entries::Key;
use entry::Entry;
use iter::{Iter, IterMut, Keys, Values};

use crate::Value;

/// Both kinds keep their order. Python prints an `OrderedDict` differently, and YAML dumps sort only a plain one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MapKind {
    #[default]
    Plain,
    Ordered,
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
        Self { entries: Arc::new(Entries::with_capacity(capacity)), kind: MapKind::Plain }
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

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.pairs().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get<K: Key + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.get_index(self.index_of(key)?).map(|(_, value)| value)
    }

    /// The entry's text, if it is text.
    pub fn get_str<K: Key + ?Sized>(&self, key: &K) -> Option<&str> {
        self.get(key)?.as_str()
    }

    #[inline]
    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.entries.pairs().get(index).map(|(key, value)| (key, value))
    }

    #[inline]
    pub fn index_of<K: Key + ?Sized>(&self, key: &K) -> Option<usize> {
        self.entries.position(key.probe())
    }

    pub fn contains_key<K: Key + ?Sized>(&self, key: &K) -> bool {
        self.index_of(key).is_some()
    }

    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        Iter(self.entries.pairs().iter())
    }

    pub fn keys(&self) -> Keys<'_> {
        Keys(self.entries.pairs().iter())
    }

    pub fn values(&self) -> Values<'_> {
        Values(self.entries.pairs().iter())
    }

    pub fn get_mut<K: Key + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        let index = self.index_of(key)?;
        self.entries_mut().pairs_mut().get_mut(index).map(|(_, value)| value)
    }

    pub fn iter_mut(&mut self) -> IterMut<'_> {
        IterMut(self.entries_mut().pairs_mut().iter_mut())
    }

    /// An existing key keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    pub fn entry(&mut self, key: impl Into<Value>) -> Entry<'_> {
        Entry::new(self.entries_mut(), key.into())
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
        Some(self.entries_mut().remove(index))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().rearrange(|pairs| pairs.retain_mut(|(key, value)| keep(key, value)));
    }

    pub fn sort_keys(&mut self) {
        self.entries_mut()
            .rearrange(|pairs| pairs.sort_by(|left, right| left.0.total_cmp(&right.0)));
    }

    /// Makes room for entries that are about to be added.
    pub fn reserve(&mut self, more: usize) {
        self.entries_mut().reserve(more);
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(&mut self.entries)
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut own = Entries::default();
        own.add_all(entries);
        Self { entries: Arc::new(own), kind: MapKind::Plain }
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.entries_mut().add_all(entries);
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = std::vec::IntoIter<(Value, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.entries).into_pairs().into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = Iter<'a>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Grows and shrinks past the size at which a table takes over, beside a plain list.
    #[test]
    fn agrees_with_a_list_of_pairs() {
        let key = |number: u64| match number % 4 {
            0 => Value::from(number),
            _ => Value::from(format!("k{number}k")),
        };
        for keys in [5, 24, 60] {
            let (mut map, mut list, mut seed) = (Map::new(), Vec::<(Value, Value)>::new(), 7u64);
            for step in 0..3000 {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let chosen = key((seed >> 40) % keys);
                match ((seed >> 33) % 40, list.iter().position(|(known, _)| *known == chosen)) {
                    (0, _) => {
                        map.sort_keys();
                        list.sort_by(|left, right| left.0.total_cmp(&right.0));
                    }
                    (1, _) => {
                        map.retain(|key, _| key.as_str().is_some());
                        list.retain(|(key, _)| key.as_str().is_some());
                    }
                    (..12, at) => assert_eq!(map.remove(&chosen), at.map(|at| list.remove(at).1)),
                    (_, Some(at)) => {
                        let old = std::mem::replace(&mut list[at].1, step.into());
                        assert_eq!(map.insert(chosen, step), Some(old));
                    }
                    (_, None) => {
                        map.entry(&chosen).or_insert(step.into());
                        list.push((chosen, step.into()));
                    }
                }
                assert!(map.clone().into_iter().eq(list.iter().cloned()));
                for wanted in (0..keys).map(key) {
                    assert_eq!(map.index_of(&wanted), list.iter().position(|it| it.0 == wanted));
                }
            }
        }
    }
}
