//! A map's entries in order, and the way to find one.
//!
//! Most maps are tiny: each argument of a state is one. So the first entries are found by a byte
//! that is cheap to derive from a key, and only a larger map pays for hashing and a table.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::Value;

/// How many entries are found without a table.
const SMALL: usize = 16;

/// What a map can be searched by: text or a [`Value`].
pub trait Key {
    fn probe(&self) -> Probe<'_>;
}

/// A borrowed key. Text is never given as `Other`.
#[derive(Clone, Copy)]
pub enum Probe<'a> {
    Text(&'a str),
    Other(&'a Value),
}

impl Key for str {
    #[inline]
    fn probe(&self) -> Probe<'_> {
        Probe::Text(self)
    }
}

impl Key for String {
    #[inline]
    fn probe(&self) -> Probe<'_> {
        Probe::Text(self)
    }
}

impl Key for Value {
    #[inline]
    fn probe(&self) -> Probe<'_> {
        self.as_str().map_or(Probe::Other(self), Probe::Text)
    }
}

impl Probe<'_> {
    /// Equal for equal keys, and never zero. For a literal, the compiler works it out.
    #[inline]
    fn tag(self) -> u8 {
        let mixed = match self {
            Self::Text(text) => {
                let byte = |at: usize| text.as_bytes().get(at).copied().unwrap_or(0);
                let length = text.len();
                let sample =
                    [byte(0), byte(length / 2), byte(length.wrapping_sub(1)), length as u8];
                u32::from_le_bytes(sample).wrapping_mul(0x9e37_79b1) >> 24
            }
            Self::Other(_) => 0,
        };
        (mixed as u8).max(1)
    }

    #[inline]
    fn hash(self, hasher: &RandomState) -> u32 {
        match self {
            Self::Text(text) => hasher.hash_one(text) as u32,
            Self::Other(value) => hasher.hash_one(value) as u32,
        }
    }

    #[inline]
    fn is(self, key: &Value) -> bool {
        match self {
            Self::Text(text) => key.as_str() == Some(text),
            Self::Other(value) => key == value,
        }
    }
}

#[derive(Clone, Default)]
pub struct Entries {
    pairs: Vec<(Value, Value)>,
    /// Each key's tag by position, from the lowest byte, then zeros. Unused once there is a table.
    tags: u128,
    table: Option<Box<Table>>,
}

#[derive(Clone)]
struct Table {
    slots: HashTable<Slot>,
    hasher: RandomState,
}

/// Has the key's hash, so that the table grows without reading the keys again.
#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    position: u32,
}

/// The table looks at the highest and the lowest bits.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Table {
    fn add(&mut self, key: &Value, position: usize) {
        let slot = Slot { hash: key.probe().hash(&self.hasher), position: position as u32 };
        self.slots.insert_unique(widened(slot.hash), slot, |slot| widened(slot.hash));
    }

    fn find(&self, pairs: &[(Value, Value)], probe: Probe<'_>) -> Option<usize> {
        let hash = probe.hash(&self.hasher);
        let is_it = |slot: &Slot| slot.hash == hash && probe.is(&pairs[slot.position as usize].0);
        self.slots.find(widened(hash), is_it).map(|slot| slot.position as usize)
    }

    fn remove(&mut self, position: usize) {
        self.slots.retain(|slot| {
            let order = (slot.position as usize).cmp(&position);
            slot.position -= u32::from(order.is_gt());
            order.is_ne()
        });
    }
}

impl Entries {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { pairs: Vec::with_capacity(capacity), ..Self::default() }
    }

    #[inline]
    pub fn pairs(&self) -> &[(Value, Value)] {
        &self.pairs
    }

    /// The keys must be left as they are.
    pub fn pairs_mut(&mut self) -> &mut [(Value, Value)] {
        &mut self.pairs
    }

    pub fn into_pairs(self) -> Vec<(Value, Value)> {
        self.pairs
    }

    pub fn reserve(&mut self, more: usize) {
        if self.pairs.is_empty() && self.pairs.capacity() < more {
            self.pairs = Vec::with_capacity(more)
        } else {
            self.pairs.reserve(more)
        }
    }

    #[inline]
    pub fn position(&self, probe: Probe<'_>) -> Option<usize> {
        self.tagged_position(probe, probe.tag())
    }

    #[inline]
    fn tagged_position(&self, probe: Probe<'_>, tag: u8) -> Option<usize> {
        if let Some(table) = &self.table {
            return table.find(&self.pairs, probe);
        }
        let candidates = positions_of(tag, self.tags);
        if candidates == 0 { None } else { self.confirm(candidates, probe) }
    }

    fn confirm(&self, mut candidates: u128, probe: Probe<'_>) -> Option<usize> {
        while candidates != 0 {
            let position = candidates.trailing_zeros() as usize / 8;
            if probe.is(&self.pairs.get(position)?.0) {
                return Some(position);
            }
            candidates &= candidates - 1;
        }
        None
    }

    pub fn add_all(&mut self, new: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>) {
        let new = new.into_iter();
        self.reserve(new.size_hint().0);
        for (key, value) in new {
            self.insert(key.into(), value.into());
        }
    }

    #[inline]
    pub fn insert(&mut self, key: Value, value: Value) -> Option<Value> {
        let tag = key.probe().tag();
        let Some(position) = self.tagged_position(key.probe(), tag) else {
            self.push_tagged(key, value, tag);
            return None;
        };
        Some(std::mem::replace(&mut self.pairs[position].1, value))
    }

    /// Adds a key that is not there yet.
    pub fn push(&mut self, key: Value, value: Value) {
        let tag = key.probe().tag();
        self.push_tagged(key, value, tag);
    }

    #[inline]
    fn push_tagged(&mut self, key: Value, value: Value, tag: u8) {
        let position = self.pairs.len();
        self.pairs.push((key, value));
        match &mut self.table {
            Some(table) => table.add(&self.pairs[position].0, position),
            None if position < SMALL => self.tags |= u128::from(tag) << (8 * position),
            None => self.index(),
        }
    }

    pub fn remove(&mut self, position: usize) -> Value {
        let (_, value) = self.pairs.remove(position);
        match &mut self.table {
            Some(table) => table.remove(position),
            None => {
                let before = (1 << (8 * position)) - 1;
                self.tags = (self.tags & before) | ((self.tags >> 8) & !before);
            }
        }
        value
    }

    /// For changes that drop or move entries.
    pub fn rearrange(&mut self, change: impl FnOnce(&mut Vec<(Value, Value)>)) {
        change(&mut self.pairs);
        self.index();
    }

    fn index(&mut self) {
        if self.pairs.len() <= SMALL {
            let tags = self.pairs.iter().map(|(key, _)| u128::from(key.probe().tag()));
            (self.tags, self.table) = (tags.rfold(0, |later, tag| later << 8 | tag), None);
            return;
        }
        let slots = HashTable::with_capacity(self.pairs.capacity());
        let mut table = Table { slots, hasher: RandomState::default() };
        self.pairs.iter().enumerate().for_each(|(position, (key, _))| table.add(key, position));
        self.table = Some(Box::new(table));
    }
}

/// Sets the top bit of each byte that equals `tag`, and perhaps of some after such a one.
#[inline]
fn positions_of(tag: u8, tags: u128) -> u128 {
    const ONES: u128 = u128::MAX / 0xff;
    let differences = tags ^ u128::from_le_bytes([tag; SMALL]);
    differences.wrapping_sub(ONES) & !differences & (ONES << 7)
}
