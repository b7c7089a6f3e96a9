//! Shared things that are found by their type.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_diagnostic::Result;

/// Holds at most one thing of each type, so a private type is a private place.
#[derive(Default)]
pub struct Shelf(Mutex<Items>);

#[derive(Default)]
struct Items {
    by_type: foldhash::HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    times_cleared: u64,
}

impl Shelf {
    pub fn get<T: ?Sized + Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.items().by_type.get(&TypeId::of::<T>())?.downcast_ref().cloned()
    }

    pub fn put<T: ?Sized + Send + Sync + 'static>(&self, item: Arc<T>) {
        self.items().by_type.insert(TypeId::of::<T>(), Box::new(item));
    }

    pub fn get_or_default<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut items = self.items();
        let held =
            items.by_type.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(Arc::<T>::default()));
        held.downcast_ref().cloned().unwrap_or_default()
    }

    /// `load` runs with no lock held, since it may call back in.
    pub fn get_or_load<T: Send + Sync + 'static>(
        &self,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(item) = self.get() {
            return Ok(item);
        }
        let times_cleared = self.items().times_cleared;
        let item = Arc::new(load()?);
        let mut items = self.items();
        // What was read while a parallel state changed the machine may be stale already.
        if items.times_cleared == times_cleared {
            items.by_type.insert(TypeId::of::<T>(), Box::new(Arc::clone(&item)));
        }
        Ok(item)
    }

    pub fn remove<T: ?Sized + 'static>(&self) {
        self.items().by_type.remove(&TypeId::of::<T>());
    }

    pub fn clear(&self) {
        let mut items = self.items();
        items.by_type.clear();
        items.times_cleared += 1;
    }

    fn items(&self) -> MutexGuard<'_, Items> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
