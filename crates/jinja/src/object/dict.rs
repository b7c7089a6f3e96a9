//! The storage of dicts and sets. Reading thaws only the entries that are read.

use std::cell::{Cell, Ref, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use brine_diagnostic::{Result, bail};
use brine_value::{Map, MapKind, Value};
use indexmap::{Equivalent, IndexMap};

use super::{Object, heap};
use crate::{LazyMap, limits};

type Entries = IndexMap<Key, Object, foldhash::fast::RandomState>;

/// A shared, mutable mapping that keeps insertion order.
#[derive(Clone, Default)]
pub struct Dict(Rc<Storage>);

#[derive(Default)]
struct Storage {
    source: RefCell<Option<Source>>,
    /// While there is a source, only the containers that were read from it.
    entries: RefCell<Entries>,
    kind: Cell<MapKind>,
    suspected: Cell<bool>,
}

#[derive(Clone)]
enum Source {
    Frozen(Map),
    Lazy(Rc<dyn LazyMap>),
}

impl Dict {
    pub fn new() -> Self {
        Self::default()
    }

    /// A dict that asks for single entries until a template needs them all.
    pub fn lazy(entries: impl LazyMap + 'static) -> Self {
        let dict = Self::new();
        dict.0.source.replace(Some(Source::Lazy(Rc::new(entries))));
        dict
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (Object, Object)>) -> Result<Self> {
        let pairs = pairs.into_iter();
        let mut entries = Entries::with_capacity_and_hasher(pairs.size_hint().0, <_>::default());
        for (key, value) in pairs {
            entries.insert(Key::new(key)?, value);
        }
        let dict = Self::new();
        dict.0.entries.replace(entries);
        Ok(dict)
    }

    pub fn kind(&self) -> MapKind {
        self.0.kind.get()
    }

    #[must_use]
    pub fn with_kind(self, kind: MapKind) -> Self {
        self.0.kind.set(kind);
        self
    }

    /// Equal for clones of one dict.
    pub fn identity(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn len(&self) -> usize {
        if let Some(Source::Frozen(map)) = &*self.0.source.borrow() {
            return map.len();
        }
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Fails if `key` is unhashable.
    pub fn get(&self, key: &Object) -> Result<Option<Object>> {
        if let Some(name) = key.as_str() {
            return Ok(self.get_str(name));
        }
        let key = Key::new(key.clone())?;
        Ok(self.entries().get(&key).cloned())
    }

    pub fn get_str(&self, name: &str) -> Option<Object> {
        if let Some(found) = self.0.entries.borrow().get(name) {
            return Some(found.clone());
        }
        let source = self.0.source.borrow().clone()?;
        let found = match source {
            Source::Frozen(map) => Object::from(map.get(name)?),
            Source::Lazy(lazy) => Object::from(lazy.get(name)?),
        };
        if found.can_hold_objects() {
            self.0.entries.borrow_mut().insert(Key(name.into()), found.clone());
        }
        Some(found)
    }

    /// An existing key keeps its place.
    pub fn insert(&self, key: Object, value: Object) -> Result<()> {
        limits::check_items(self.entries().len())?;
        if (value.can_hold_objects() || key.can_hold_objects()) && !self.0.suspected.replace(true) {
            heap::suspect(Rc::<Storage>::downgrade(&self.0));
        }
        let key = Key::new(key)?;
        self.0.entries.borrow_mut().insert(key, value);
        Ok(())
    }

    pub fn remove(&self, key: &Object) -> Result<Option<Object>> {
        let key = Key::new(key.clone())?;
        self.thaw_all();
        Ok(self.0.entries.borrow_mut().shift_remove(&key))
    }

    pub fn clear(&self) {
        self.0.source.take();
        self.0.entries.take();
    }

    pub fn keys(&self) -> Vec<Object> {
        match self.frozen() {
            Some(map) => map.keys().map(Object::from).collect(),
            None => self.entries().keys().map(|key| key.0.clone()).collect(),
        }
    }

    pub fn values(&self) -> Vec<Object> {
        self.pairs().into_iter().map(|(_, value)| value).collect()
    }

    pub fn pairs(&self) -> Vec<(Object, Object)> {
        if let Some(map) = self.frozen() {
            let mut pairs = Vec::with_capacity(map.len());
            pairs.extend(map.iter().map_while(|(key, value)| self.read(key, value)));
            if pairs.len() == map.len() {
                return pairs;
            }
        }
        self.entries().iter().map(|(key, value)| (key.0.clone(), value.clone())).collect()
    }

    pub fn pair(&self, index: usize) -> Option<(Object, Object)> {
        if let Some(map) = self.frozen()
            && let (key, value) = map.get_index(index)?
            && let Some(pair) = self.read(key, value)
        {
            return Some(pair);
        }
        self.entries().get_index(index).map(|(key, value)| (key.0.clone(), value.clone()))
    }

    /// The data that the dict was made from, while no entry has been set or removed.
    fn frozen(&self) -> Option<Map> {
        if let Some(Source::Frozen(map)) = &*self.0.source.borrow() {
            Some(map.clone())
        } else {
            None
        }
    }

    /// An entry of the frozen data. A container is the same object each time, which needs a name to keep it by.
    #[inline]
    fn read(&self, key: &Value, value: &Value) -> Option<(Object, Object)> {
        let value = match value {
            Value::List(_) | Value::Map(_) => self.get_str(key.as_str()?)?,
            scalar => scalar.into(),
        };
        Some((key.into(), value))
    }

    /// A new dict with the same keys and the very same values.
    #[must_use]
    pub fn copy(&self) -> Self {
        let copy = Self::new().with_kind(self.kind());
        copy.0.entries.replace(self.entries().clone());
        copy
    }

    /// Moves an existing entry to the front.
    pub(crate) fn move_last_to_front(&self) {
        let last = self.entries().len().checked_sub(1);
        last.into_iter().for_each(|last| self.0.entries.borrow_mut().move_index(last, 0));
    }

    /// The data that the dict was made from and the containers read from it, unless it has thawed.
    pub(super) fn partly_thawed(&self) -> Option<(Map, Vec<(Object, Object)>)> {
        let map = self.source_map()?.with_kind(self.kind());
        let read = self.0.entries.borrow();
        Some((map, read.iter().map(|(key, value)| (key.0.clone(), value.clone())).collect()))
    }

    fn source_map(&self) -> Option<Map> {
        let source = self.0.source.borrow().clone()?;
        Some(match source {
            Source::Frozen(map) => map,
            Source::Lazy(lazy) => lazy.all(),
        })
    }

    fn entries(&self) -> Ref<'_, Entries> {
        self.thaw_all();
        self.0.entries.borrow()
    }

    fn thaw_all(&self) {
        let Some(map) = self.source_map() else { return };
        self.0.source.take();
        let read = self.0.entries.take();
        let thaw = |(key, value): (&Value, &Value)| {
            let known = key.as_str().and_then(|name| read.get(name)).cloned();
            (Key(key.into()), known.unwrap_or_else(|| value.into()))
        };
        self.0.entries.replace(map.iter().map(thaw).collect());
    }
}

impl From<Map> for Dict {
    fn from(map: Map) -> Self {
        let dict = Self::new().with_kind(map.kind());
        dict.0.source.replace(Some(Source::Frozen(map)));
        dict
    }
}

impl heap::Clear for Storage {
    fn clear(&self) {
        self.suspected.set(false);
        heap::release(self.entries.take().into_iter().flat_map(|(key, value)| [key.0, value]));
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let holds_objects =
            |(key, value): (&Key, &Object)| key.0.can_hold_objects() || value.can_hold_objects();
        if self.entries.get_mut().iter().any(holds_objects) {
            heap::Clear::clear(self);
        }
    }
}

/// An object that Python can hash.
#[derive(Clone)]
struct Key(Object);

impl Key {
    fn new(key: Object) -> Result<Self> {
        check_hashable(&key)?;
        Ok(Self(key))
    }
}

fn check_hashable(key: &Object) -> Result<()> {
    match key {
        Object::Undefined(undefined) => undefined.tolerate(()),
        Object::Tuple(tuple) => {
            let level = limits::Level::enter()?;
            tuple
                .items()
                .iter()
                .try_for_each(|item| level.visit(item).and_then(|()| check_hashable(item)))
        }
        Object::List(_) | Object::Dict(_) | Object::Set(_) | Object::View(..) => {
            bail!("a {} cannot be a dict's key or a set's member", key.type_name())
        }
        _ => Ok(()),
    }
}

fn hash_object(key: &Object, state: &mut impl Hasher) {
    match key {
        Object::Str(text) | Object::Markup(text) => text.as_str().hash(state),
        Object::Bytes(bytes) => bytes.hash(state),
        Object::Tuple(tuple) => tuple.items().iter().for_each(|item| hash_object(item, state)),
        // Equal numbers of any type have the same nearest float; adding zero unsigns -0.0.
        _ => state.write_u64(key.as_f64().map_or(0, |number| (number + 0.0).to_bits())),
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_object(&self.0, state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        let equal = || self.0.same_or_equal(&other.0).unwrap_or(false);
        match self.0 {
            // Data can have keys that Python cannot; comparing those would borrow them.
            Object::Dict(_) => false,
            // A key is within the limit by itself, and there is no way to fail here.
            Object::Tuple(_) => limits::apart(equal),
            _ => equal(),
        }
    }
}

impl Eq for Key {}

impl Equivalent<Key> for str {
    fn equivalent(&self, key: &Key) -> bool {
        key.0.as_str() == Some(self)
    }
}
