//! A shared sequence that copies on write.

use std::ops::Deref;
use std::sync::Arc;

use crate::Value;

/// Python prints and dumps the two differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListKind {
    #[default]
    List,
    Tuple,
}

#[derive(Clone, Default)]
pub struct List {
    items: Arc<Vec<Value>>,
    kind: ListKind,
}

impl List {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn kind(&self) -> ListKind {
        self.kind
    }

    #[must_use]
    pub fn with_kind(self, kind: ListKind) -> Self {
        Self { kind, ..self }
    }

    /// Equal for clones that neither side has changed.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.items) as usize
    }

    pub fn push(&mut self, item: impl Into<Value>) {
        self.items_mut().push(item.into());
    }

    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        Arc::make_mut(&mut self.items)
    }

    pub fn into_vec(self) -> Vec<Value> {
        Arc::unwrap_or_clone(self.items)
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self { items: Arc::new(items), kind: ListKind::List }
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}

impl<T: Into<Value>> Extend<T> for List {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.items_mut().extend(items.into_iter().map(Into::into));
    }
}

impl IntoIterator for List {
    type Item = Value;
    type IntoIter = std::vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

impl<'a> IntoIterator for &'a List {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}
