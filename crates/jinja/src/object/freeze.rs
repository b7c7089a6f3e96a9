//! Turning data into objects and back.

use brine_diagnostic::{Result, bail};
use brine_value::{ListKind, Map, Value};
use foldhash::HashMap;

use super::{Dict, List, Object};
use crate::limits::{Level, Tally};

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::None,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Int(number) => Self::Int(number),
            Value::BigInt(number) => Self::BigInt(number),
            Value::Float(number) => Self::Float(number),
            Value::Str(text) => Self::Str(text),
            Value::Bytes(bytes) => Self::Bytes(bytes),
            Value::List(list) if list.kind() == ListKind::Tuple => Self::Tuple(List::thaw(list)),
            Value::List(list) => Self::List(List::thaw(list)),
            Value::Map(map) => Self::Dict(map.into()),
        }
    }
}

impl From<&Value> for Object {
    #[inline]
    fn from(value: &Value) -> Self {
        match value {
            Value::Str(text) => Self::Str(text.clone()),
            Value::Int(number) => Self::Int(*number),
            _ => value.clone().into(),
        }
    }
}

impl Object {
    /// The object as data. Markup becomes text, other collections lists, and a lenient undefined null.
    pub fn freeze(&self) -> Result<Value> {
        Freezer::default().freeze(self)
    }

    /// The same for an object that was made from `original`, at no cost for the entries left alone.
    pub fn freeze_changed(&self, original: &Value) -> Result<Value> {
        let frozen = Freezer::default().data(self)?;
        weigh_changes(&frozen, original, &mut Tally::default()).map(|()| frozen)
    }
}

/// Freezes objects so that a list or dict that is met twice gives values of one identity.
#[derive(Default)]
pub struct Freezer {
    /// Each object is kept so that its address is not reused. `None` marks one under way.
    seen: HashMap<usize, (Object, Option<Value>)>,
}

impl Freezer {
    /// Refuses what is too large once its shared parts are spelt out, as any user of data may do.
    pub fn freeze(&mut self, object: &Object) -> Result<Value> {
        let frozen = self.data(object)?;
        weigh_contents(&frozen, &mut Tally::default()).map(|()| frozen)
    }

    fn data(&mut self, object: &Object) -> Result<Value> {
        Ok(match object {
            Object::None => Value::Null,
            Object::Undefined(undefined) => undefined.tolerate(Value::Null)?,
            Object::Bool(flag) => Value::Bool(*flag),
            Object::Int(number) => Value::Int(*number),
            Object::BigInt(number) => Value::BigInt(number.clone()),
            Object::Float(number) => Value::Float(*number),
            Object::Str(text) | Object::Markup(text) => Value::Str(text.clone()),
            Object::Bytes(bytes) => Value::Bytes(bytes.clone()),
            Object::List(list) | Object::Tuple(list) => match list.untouched() {
                Some(frozen) => frozen.into(),
                None => self.once(object, list.identity(), |this| this.sequence(object))?,
            },
            Object::Dict(dict) => match dict.partly_thawed() {
                Some((map, read)) if read.is_empty() => map.into(),
                partly => self.once(object, dict.identity(), |this| this.mapping(dict, partly))?,
            },
            Object::Set(_) | Object::View(..) | Object::Range(_) | Object::Generator(_) => {
                self.sequence(object)?
            }
            Object::Dynamic(dynamic) => {
                let _level = Level::enter()?;
                dynamic.freeze()?
            }
        })
    }

    fn once(
        &mut self,
        object: &Object,
        identity: usize,
        build: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        match self.seen.get(&identity) {
            Some((_, Some(frozen))) => return Ok(frozen.clone()),
            Some((_, None)) => bail!("a {} that contains itself is not data", object.type_name()),
            None => self.seen.insert(identity, (object.clone(), None)),
        };
        let frozen = build(self)?;
        self.seen.insert(identity, (object.clone(), Some(frozen.clone())));
        Ok(frozen)
    }

    fn sequence(&mut self, object: &Object) -> Result<Value> {
        let level = Level::enter()?;
        let frozen = |item: Result<Object>| {
            let item = item?;
            level.visit(&item)?;
            self.data(&item)
        };
        let items = object.iterate()?.map(frozen).collect::<Result<Vec<_>>>()?;
        let kind = if let Object::Tuple(_) = object { ListKind::Tuple } else { ListKind::List };
        Ok(brine_value::List::from(items).with_kind(kind).into())
    }

    fn mapping(
        &mut self,
        dict: &Dict,
        partly: Option<(Map, Vec<(Object, Object)>)>,
    ) -> Result<Value> {
        let _level = Level::enter()?;
        let (mut map, pairs) = partly.unwrap_or_else(|| {
            (Map::with_capacity(dict.len()).with_kind(dict.kind()), dict.pairs())
        });
        for (key, value) in pairs {
            let (key, value) = (self.data(&key)?, self.data(&value)?);
            // Leaving an unchanged entry alone keeps the map shared with its source.
            if !map.get(&key).is_some_and(|old| is_same_container(old, &value)) {
                map.insert(key, value);
            }
        }
        Ok(map.into())
    }
}

fn weigh_contents(value: &Value, tally: &mut Tally) -> Result<()> {
    match value {
        Value::List(list) => {
            let _level = Level::enter()?;
            list.iter().try_for_each(|item| weigh(item, tally))
        }
        Value::Map(map) => {
            let _level = Level::enter()?;
            map.iter()
                .try_for_each(|(key, item)| weigh(key, tally).and_then(|()| weigh(item, tally)))
        }
        _ => Ok(()),
    }
}

#[inline]
fn weigh(item: &Value, tally: &mut Tally) -> Result<()> {
    tally.count_data(item)?;
    if matches!(item, Value::List(_) | Value::Map(_)) {
        weigh_contents(item, tally)
    } else {
        Ok(())
    }
}

fn weigh_changes(value: &Value, original: &Value, tally: &mut Tally) -> Result<()> {
    match (value, original) {
        _ if is_same_container(value, original) => Ok(()),
        (Value::Map(map), Value::Map(original)) => map.iter().try_for_each(|(key, item)| {
            weigh(key, tally)?;
            weigh_changes(item, original.get(key).unwrap_or(&Value::Null), tally)
        }),
        _ => weigh(value, tally),
    }
}

fn is_same_container(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(left), Value::List(right)) => left.identity() == right.identity(),
        (Value::Map(left), Value::Map(right)) => left.identity() == right.identity(),
        _ => false,
    }
}
