//! Python's equality, hashing and order, in which `1`, `1.0` and `True` are the same.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use crate::{List, Map, Value};

impl Value {
    /// Python's `<`; `None` where Python refuses to compare.
    pub fn python_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Str(left), Self::Str(right)) => Some(left.cmp(right)),
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::List(left), Self::List(right)) if left.kind() == right.kind() => {
                match left.iter().zip(right).find(|(left, right)| left != right) {
                    Some((left, right)) => left.python_cmp(right),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            _ => compare_numbers(self, other),
        }
    }

    /// An order for sorting anything: Python's where it has one, else by kind of value.
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        rank(self).cmp(&rank(other)).then_with(|| match (self, other) {
            (Self::List(left), Self::List(right)) => {
                let mut orders = left.iter().zip(right).map(|(left, right)| left.total_cmp(right));
                orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
            }
            _ => self.python_cmp(other).unwrap_or(Ordering::Equal),
        })
    }
}

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Float(number) if number.is_nan() => 2,
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => 1,
        Value::Str(_) => 3,
        Value::Bytes(_) => 4,
        Value::List(_) => 5,
        Value::Map(_) => 6,
    }
}

fn compare_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::Float(left), right) => compare_exactly(*left, &whole(right)?),
        (left, Value::Float(right)) => {
            compare_exactly(*right, &whole(left)?).map(Ordering::reverse)
        }
        _ => Some(whole(left)?.cmp(&whole(right)?)),
    }
}

fn whole(value: &Value) -> Option<BigInt> {
    match value {
        Value::Bool(flag) => Some(u8::from(*flag).into()),
        Value::Int(number) => Some((*number).into()),
        Value::BigInt(number) => Some(BigInt::clone(number)),
        _ => None,
    }
}

/// Converting the integer to a float instead would round it.
fn compare_exactly(float: f64, integer: &BigInt) -> Option<Ordering> {
    match BigInt::from_f64(float.trunc()) {
        Some(truncated) => Some(truncated.cmp(integer).then(float.fract().partial_cmp(&0.0)?)),
        None => float.partial_cmp(&0.0),
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::Null, Self::Null) => true,
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Map(left), Self::Map(right)) => left == right,
            (Self::Str(_), _) | (_, Self::Str(_)) => false,
            // Unlike in Python NaN equals itself, so that it can be a key and states that hold it converge.
            (Self::Float(left), Self::Float(right)) => {
                left == right || (left.is_nan() && right.is_nan())
            }
            _ => compare_numbers(self, other) == Some(Ordering::Equal),
        }
    }
}

impl Eq for Value {}

/// Tuples equal lists here, as they do once they have crossed the wire.
impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity() || **self == **other
    }
}

impl Eq for List {}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
            || (self.len() == other.len()
                && self.iter().all(|(key, value)| other.get(key) == Some(value)))
    }
}

impl Eq for Map {}

impl PartialEq<str> for Value {
    fn eq(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(text)
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Equal numbers of any kind have equal nearest floats. Adding zero turns -0.0 into 0.0.
        let mut number =
            |float: f64| state.write_u64(if float.is_nan() { 0 } else { (float + 0.0).to_bits() });
        match self {
            Self::Null => {}
            Self::Bool(flag) => number(f64::from(*flag)),
            Self::Int(int) => number(*int as f64),
            Self::BigInt(int) => number(int.to_f64().unwrap_or(f64::INFINITY)),
            Self::Float(float) => number(*float),
            Self::Str(text) => text.as_str().hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(list) => (**list).hash(state),
            Self::Map(map) => state.write_usize(map.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    #[test]
    fn equal_numbers_are_one_key() {
        let map = map! { 1 => "int", 1.0 => "float", true => "bool", "1" => "text" };
        assert_eq!(format!("{map:?}"), "{1: 'bool', '1': 'text'}");
    }

    #[test]
    fn large_integers_compare_exactly_with_floats() {
        let (integer, float) = (Value::from((1i64 << 53) + 1), Value::from((1i64 << 53) as f64));
        assert_eq!(integer.python_cmp(&float), Some(Ordering::Greater));
    }

    #[test]
    fn unlike_kinds_have_only_a_total_order() {
        let (left, right) = (Value::from(list![1, "a"]), Value::from(list![1, 2]));
        assert_eq!(left.python_cmp(&right), None);
        assert_eq!(left.total_cmp(&right), Ordering::Greater);
    }
}
