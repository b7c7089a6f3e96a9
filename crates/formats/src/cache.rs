//! A bounded store for what was parsed from a text.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

/// Keyed by the whole text, so it never serves anything stale. It starts afresh when full.
pub struct Cache<Options, Parsed> {
    /// How many bytes of text it holds at most.
    capacity: usize,
    store: Mutex<Option<Store<Options, Parsed>>>,
}

struct Store<Options, Parsed> {
    size: usize,
    entries: HashMap<Arc<str>, Vec<(Options, Parsed)>>,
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
            let mut store = self.lock();
            store.take_if(|store| store.size + size > self.capacity);
            let store = store.get_or_insert_with(|| Store { size: 0, entries: HashMap::default() });
            store.size += size;
            store.entries.entry(text.into()).or_default().push((options.clone(), parsed.clone()));
        }
        Ok(parsed)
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
