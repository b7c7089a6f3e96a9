//! The dynamic value that pillar, grains, arguments and returns are made of.
//!
//! A [`Value`] is cheap to clone and `Send + Sync`. Lists and maps copy on write, so changing one
//! never shows through a clone. Equality, order and printing are Python's.

mod compare;
mod convert;
mod from_value;
mod lines;
mod list;
mod map;
pub mod merge;
pub mod pretty;
pub mod repr;
mod serde_bridge;
mod traverse;

use std::borrow::Cow;
use std::sync::Arc;

pub use from_value::{FromValue, OneOrMany, TypeError};
pub use lines::split_lines;
pub use list::{List, ListKind};
pub use map::{Key, Map, MapKind};
pub use num_bigint::BigInt;
use num_traits::ToPrimitive;

/// Immutable text, stored inline when short and shared when long.
pub type Str = smol_str::SmolStr;
pub use smol_str::StrExt;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only for integers that `Int` cannot hold; `Value::from` picks the variant.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Str),
    Bytes(Arc<[u8]>),
    List(List),
    Map(Map),
}

impl Value {
    /// Text if `bytes` is UTF-8, else bytes.
    pub fn text_or_bytes(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Bytes(bytes.into()), Self::from)
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Python's `bool(value)`.
    #[inline]
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::BigInt(_) => true,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// Any number, but not a boolean.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::BigInt(number) => number.to_f64(),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Bytes, or the bytes of text.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Str(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    #[inline]
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    /// A list's items. Any other value, null too, is the only item.
    pub fn as_items(&self) -> &[Self] {
        if let Self::List(list) = self { list } else { std::slice::from_ref(self) }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// A map's entry; `None` for any other kind of value.
    pub fn get<K: Key + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Python's `str(value)`, without copying text.
    pub fn to_text(&self) -> Cow<'_, str> {
        self.as_str().map_or_else(|| Cow::Owned(self.to_string()), Cow::Borrowed)
    }

    /// Python's `repr(value)`.
    pub fn repr(&self) -> String {
        format!("{self:?}")
    }

    /// The kind of value in plain words, for error messages that must not show the value itself.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::BigInt(_) => "an integer",
            Self::Float(_) => "a decimal number",
            Self::Str(_) => "text",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }
}

/// Builds a [`Map`]: `map! { "old" => 1, "new" => "two" }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map as ::std::iter::FromIterator<($crate::Value, $crate::Value)>>::from_iter(
            [$(($crate::Value::from($key), $crate::Value::from($value))),*]
        )
    };
}

/// Builds a [`List`]: `list![1, "two"]`.
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => { $crate::List::from(::std::vec![$($crate::Value::from($item)),*]) };
}
