//! The place of one key in a map, taken or not.

use super::entries::{Entries, Key};
use crate::Value;

pub struct Entry<'a> {
    entries: &'a mut Entries,
    key: Value,
    /// One past the last entry if the key is missing.
    index: usize,
}

impl<'a> Entry<'a> {
    #[inline]
    pub(super) fn new(entries: &'a mut Entries, key: Value) -> Self {
        let index = entries.position(key.probe()).unwrap_or(entries.pairs().len());
        Self { entries, key, index }
    }

    /// Where the entry is, or would be.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn key(&self) -> &Value {
        self.entries.pairs().get(self.index).map_or(&self.key, |(key, _)| key)
    }

    pub fn or_default(self) -> &'a mut Value {
        self.or_insert_with(Value::default)
    }

    pub fn or_insert(self, value: Value) -> &'a mut Value {
        self.or_insert_with(|| value)
    }

    pub fn or_insert_with(self, value: impl FnOnce() -> Value) -> &'a mut Value {
        if self.index == self.entries.pairs().len() {
            self.entries.push(self.key, value());
        }
        &mut self.entries.pairs_mut()[self.index].1
    }
}
