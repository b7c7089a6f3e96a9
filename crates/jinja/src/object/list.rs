//! The storage of lists and tuples, thawed from data when first read.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use brine_diagnostic::Result;

use super::{Object, heap};
use crate::limits;

/// A shared, mutable sequence.
#[derive(Clone, Default)]
pub struct List(Rc<Storage>);

#[derive(Default)]
struct Storage {
    frozen: RefCell<Option<brine_value::List>>,
    items: RefCell<Vec<Object>>,
    /// The names of a named tuple's items.
    fields: Cell<&'static [&'static str]>,
    suspected: Cell<bool>,
}

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.frozen.borrow().as_ref().map_or_else(|| self.0.items.borrow().len(), |all| all.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Object> {
        self.items().get(index).cloned()
    }

    pub fn to_vec(&self) -> Vec<Object> {
        self.items().clone()
    }

    pub fn push(&self, item: Object) -> Result<()> {
        limits::check_items(self.items().len() + 1)?;
        if item.can_hold_objects() {
            self.suspect();
        }
        self.0.items.borrow_mut().push(item);
        Ok(())
    }

    /// Inserts before `index`, or at the end.
    pub fn insert(&self, index: usize, item: Object) -> Result<()> {
        let length = self.items().len();
        limits::check_items(length + 1)?;
        if item.can_hold_objects() {
            self.suspect();
        }
        self.0.items.borrow_mut().insert(index.min(length), item);
        Ok(())
    }

    pub fn remove(&self, index: usize) -> Option<Object> {
        let exists = index < self.items().len();
        exists.then(|| self.0.items.borrow_mut().remove(index))
    }

    /// Replaces all the items.
    pub fn replace(&self, items: Vec<Object>) {
        if items.iter().any(Object::can_hold_objects) {
            self.suspect();
        }
        self.0.frozen.take();
        self.0.items.replace(items);
    }

    /// Equal for clones of one list.
    pub fn identity(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    /// Lets a tuple's items be read as attributes too.
    #[must_use]
    pub fn with_fields(self, fields: &'static [&'static str]) -> Self {
        self.0.fields.set(fields);
        self
    }

    pub(crate) fn field(&self, name: &str) -> Option<Object> {
        self.get(self.0.fields.get().iter().position(|field| *field == name)?)
    }

    /// The items. No template code may run while they are borrowed.
    #[inline]
    pub(crate) fn items(&self) -> Ref<'_, Vec<Object>> {
        if self.0.frozen.borrow().is_some() {
            self.thaw_items();
        }
        self.0.items.borrow()
    }

    fn thaw_items(&self) {
        if let Some(frozen) = self.0.frozen.take() {
            self.0.items.replace(frozen.iter().map(Object::from).collect());
        }
    }

    pub(super) fn thaw(frozen: brine_value::List) -> Self {
        let list = Self::default();
        list.0.frozen.replace(Some(frozen));
        list
    }

    /// The data that the list was made from, if nothing has read it yet.
    pub(super) fn untouched(&self) -> Option<brine_value::List> {
        self.0.frozen.borrow().clone()
    }

    fn suspect(&self) {
        if !self.0.suspected.replace(true) {
            heap::suspect(Rc::<Storage>::downgrade(&self.0));
        }
    }
}

impl From<Vec<Object>> for List {
    fn from(items: Vec<Object>) -> Self {
        Self(Rc::new(Storage {
            frozen: RefCell::new(None),
            items: RefCell::new(items),
            fields: Cell::new(&[]),
            suspected: Cell::new(false),
        }))
    }
}

impl heap::Clear for Storage {
    fn clear(&self) {
        self.suspected.set(false);
        heap::release(self.items.take().into_iter());
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self.items.get_mut().iter().any(Object::can_hold_objects) {
            heap::Clear::clear(self);
        }
    }
}
