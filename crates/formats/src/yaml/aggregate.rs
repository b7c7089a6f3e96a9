//! The merging that yamlex's `!aggregate` tag asks for.

use brine_value::{List, Value};
use foldhash::HashMap;

use super::dump::identity;

/// The lists and maps that carry the tag. Each is kept, so that its identity is not reused.
#[derive(Default)]
pub struct Aggregates(HashMap<usize, Value>);

impl Aggregates {
    /// A scalar becomes a list of itself, and null an empty one.
    pub fn mark(&mut self, value: Value) -> Value {
        let value = match value {
            Value::List(_) | Value::Map(_) => value,
            Value::Null => List::new().into(),
            scalar => vec![scalar].into(),
        };
        self.0.extend(identity(&value).map(|identity| (identity, value.clone())));
        value
    }

    fn is_marked(&self, value: &Value) -> bool {
        identity(value).is_some_and(|identity| self.0.contains_key(&identity))
    }

    /// What a repeated key holds: both values where both carry the tag, else the later one.
    pub fn merge(&mut self, old: &Value, new: &Value) -> Value {
        let both = self.is_marked(old) && self.is_marked(new);
        let merged: Value = match (old, new) {
            (Value::Map(old), Value::Map(new)) => {
                let mut merged = if both { old } else { new }.clone();
                for (key, value) in new {
                    merged.insert(
                        key,
                        old.get(key).map_or_else(|| value.clone(), |old| self.merge(old, value)),
                    );
                }
                merged.into()
            }
            (Value::List(old), Value::List(new)) if both => Value::List(
                old.iter().chain(new.iter().filter(|item| !old.contains(item))).collect(),
            ),
            _ => return new.clone(),
        };
        if self.is_marked(new) { self.mark(merged) } else { merged }
    }
}
