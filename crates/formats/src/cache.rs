//! A bounded store for what was parsed from a text.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};

/// Keyed by the whole text, so it never serves anything stale. It starts afresh when full.
pub struct Cache<Options, Parsed> {
    /// How many bytes of text it holds at most.
    capacity: usize,
    store: Mutex<Option<Store<Options, Parsed>>>,
}

struct Store<Options, Parsed> {
    size: usize,
    entries: HashMap<Arc<str>, Vec<(Options, Parsed)>>,
    /// Hashes of the texts that were parsed without being kept.
    seen_once: HashSet<u64>,
}

impl<Options, Parsed> Store<Options, Parsed> {
    fn new() -> Self {
        Self { size: 0, entries: HashMap::default(), seen_once: HashSet::default() }
    }
}

/// What an entry counts for at least, so that many tiny texts fill the cache too.
const SMALLEST_ENTRY: usize = 256;

impl<Options: PartialEq + Clone, Parsed: Clone> Cache<Options, Parsed> {
    pub const fn new(capacity: usize) -> Self {
        Self { capacity, store: Mutex::new(None) }
    }

    /// Failures are not kept, and `parse` runs without the lock.
    pub fn get_or_parse<E>(
        &self,
        text: &str,
        options: &Options,
        parse: impl FnOnce() -> Result<Parsed, E>,
    ) -> Result<Parsed, E> {
        if let Some(parsed) = self.get(text, options) {
            return Ok(parsed);
        }
        let parsed = parse()?;
        let size = text.len().max(SMALLEST_ENTRY);
        if size <= self.capacity {
            self.with_room(size, |store| {
                store
                    .entries
                    .entry(text.into())
                    .or_default()
                    .push((options.clone(), parsed.clone()));
            });
        }
        Ok(parsed)
    }

    /// For texts of which most are used once: a parse is kept only if its text comes again.
    pub fn get_or_parse_sparingly<E>(
        &self,
        text: &str,
        options: &Options,
        parse: impl FnOnce() -> Result<Parsed, E>,
    ) -> Result<Parsed, E>
    where
        Options: Hash,
    {
        if let Some(parsed) = self.get(text, options) {
            return Ok(parsed);
        }
        let is_new = self.with_room(size_of::<u64>(), |store| {
            store.seen_once.insert(store.entries.hasher().hash_one((text, options)))
        });
        if is_new { parse() } else { self.get_or_parse(text, options, parse) }
    }

    fn with_room<T>(&self, size: usize, add: impl FnOnce(&mut Store<Options, Parsed>) -> T) -> T {
        let mut store = self.lock();
        store.take_if(|store| store.size + size > self.capacity);
        let store = store.get_or_insert_with(Store::new);
        store.size += size;
        add(store)
    }

    fn get(&self, text: &str, options: &Options) -> Option<Parsed> {
        let store = self.lock();
        let variants = store.as_ref()?.entries.get(text)?;
        variants.iter().find(|(known, _)| known == options).map(|(_, parsed)| parsed.clone())
    }

    fn lock(&self) -> MutexGuard<'_, Option<Store<Options, Parsed>>> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
