//! Rust's types as values.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use num_traits::ToPrimitive;

use crate::{BigInt, List, Map, Str, Value};

macro_rules! conversions {
    ($($from:ty => |$name:pat_param| $value:expr;)*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from($name: $from) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    () => |()| Self::Null;
    bool => |flag| Self::Bool(flag);
    f64 => |number| Self::Float(number);
    BigInt => |number| number.to_i64().map_or_else(|| Self::BigInt(Arc::new(number)), Self::Int);
    Str => |text| Self::Str(text);
    &Str => |text| Self::Str(text.clone());
    &str => |text| Self::Str(text.into());
    &&str => |text| Self::Str((*text).into());
    String => |text| Self::Str(text.into());
    &String => |text| Self::Str(text.into());
    Cow<'_, str> => |text| Self::Str(text.into());
    &Path => |path| Self::text_or_bytes(path.as_os_str().as_bytes());
    &PathBuf => |path| path.as_path().into();
    PathBuf => |path| path.as_path().into();
    List => |list| Self::List(list);
    Map => |map| Self::Map(map);
    &Map => |map| Self::Map(map.clone());
    &Value => |value| value.clone();
}

macro_rules! integers {
    ($($int:ty)*) => {
        conversions! {$(
            $int => |number| i64::try_from(i128::try_from(number).unwrap_or(i128::MAX))
                .map_or_else(|_| BigInt::from(number).into(), Self::Int);
        )*}
    };
}

integers!(u8 u16 u32 u64 usize i32 i64 isize i128);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl<T: Into<Value> + Clone> From<&[T]> for Value {
    fn from(items: &[T]) -> Self {
        Self::List(items.iter().cloned().collect())
    }
}

impl<T: Into<Value>> From<BTreeSet<T>> for Value {
    fn from(items: BTreeSet<T>) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl<K: Into<Value>, V: Into<Value>> From<BTreeMap<K, V>> for Value {
    fn from(entries: BTreeMap<K, V>) -> Self {
        Self::Map(entries.into_iter().collect())
    }
}
