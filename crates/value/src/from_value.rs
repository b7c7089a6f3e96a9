//! Values as Rust's types, with the leniency that YAML and command lines call for.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use num_traits::ToPrimitive;

use crate::{List, Map, Str, Value};

pub trait FromValue: Sized {
    /// What is accepted, in plain words.
    const EXPECTED: &'static str;

    fn from_value(value: &Value) -> Result<Self, TypeError>;

    /// What leaving the value out means, if that is allowed.
    fn when_absent() -> Option<Self> {
        None
    }
}

/// Why a value does not convert. It never shows the value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeError(String);

impl TypeError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn expected<T: FromValue>(found: &Value) -> Self {
        Self(format!("expected {}, found {}", T::EXPECTED, found.kind()))
    }
}

impl fmt::Display for TypeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TypeError {}

impl Value {
    pub fn parse<T: FromValue>(&self) -> Result<T, TypeError> {
        T::from_value(self)
    }
}

macro_rules! conversions {
    ($($to:ty, $expected:literal => |$value:ident| $converted:expr;)*) => {$(
        impl FromValue for $to {
            const EXPECTED: &'static str = $expected;

            fn from_value($value: &Value) -> Result<Self, TypeError> {
                $converted.ok_or_else(|| TypeError::expected::<Self>($value))
            }
        }
    )*};
}

conversions! {
    Value, "any value" => |value| Some(value.clone());
    List, "a list" => |value| value.as_list().cloned();
    Map, "a mapping" => |value| value.as_map().cloned();
    // Salt tests flags for truth, so the text "False" is true there too.
    bool, "a boolean" => |value| Some(value.is_truthy());
    Str, "text" => |value| scalar_text(value);
    String, "text" => |value| scalar_text(value).map(String::from);
    PathBuf, "a path" => |value| match value {
        Value::Bytes(bytes) => Some(OsStr::from_bytes(bytes).into()),
        _ => scalar_text(value).map(|text| text.as_str().into()),
    };
    f64, "a number" => |value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    Duration, "a number of seconds" => |value| value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    u8, "an integer from 0 to 255" => |value| integer(value);
    u16, "an integer from 0 to 65535" => |value| integer(value);
    u32, "an integer from 0 to 4294967295" => |value| integer(value);
    u64, "an integer, 0 or more" => |value| integer(value);
    usize, "an integer, 0 or more" => |value| integer(value);
    i32, "a 32-bit integer" => |value| integer(value);
    i64, "an integer" => |value| integer(value);
}

/// YAML types `8080` and `yes` before anyone knows that text was meant.
fn scalar_text(value: &Value) -> Option<Str> {
    match value {
        Value::Str(text) => Some(text.clone()),
        Value::Bytes(bytes) => str::from_utf8(bytes).ok().map(Str::from),
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
            Some(value.to_string().into())
        }
        Value::Null | Value::List(_) | Value::Map(_) => None,
    }
}

fn integer<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    let wide = match value {
        Value::Bool(flag) => i128::from(*flag),
        Value::Int(number) => i128::from(*number),
        Value::BigInt(number) => number.to_i128()?,
        Value::Float(number) if number.fract() == 0.0 => number.to_i128()?,
        Value::Str(text) => text.trim().parse().ok()?,
        _ => return None,
    };
    wide.try_into().ok()
}

impl<T: FromValue> FromValue for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        if value.is_null() { Ok(None) } else { value.parse().map(Some) }
    }

    fn when_absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    const EXPECTED: &'static str = "a list";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let items = value.as_list().ok_or_else(|| TypeError::expected::<Self>(value))?;
        (1..)
            .zip(items)
            .map(|(nth, item)| {
                item.parse().map_err(|error| TypeError(format!("item {nth}: {error}")))
            })
            .collect()
    }
}

impl<T: FromValue> FromValue for BTreeMap<String, T> {
    const EXPECTED: &'static str = "a mapping";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let entry = |(key, item): (&Value, &Value)| {
            Ok((
                key.parse()?,
                item.parse().map_err(|error| TypeError(format!("key `{key}`: {error}")))?,
            ))
        };
        value
            .as_map()
            .ok_or_else(|| TypeError::expected::<Self>(value))?
            .iter()
            .map(entry)
            .collect()
    }
}

/// A list that may be written as its only item. Null, or leaving it out, is the empty list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T: FromValue> FromValue for OneOrMany<T> {
    const EXPECTED: &'static str = "one item or a list";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Null => Ok(Self::default()),
            Value::List(_) => value.parse().map(Self),
            _ => Ok(Self(vec![value.parse()?])),
        }
    }

    fn when_absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// Declares an enum that is written as one of a few words, in any case.
///
/// `choice! { pub enum Mode { Insert = "insert", Delete = "delete" | "remove" } }`
#[macro_export]
macro_rules! choice {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $synonym:literal)*),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl $crate::FromValue for $name {
            const EXPECTED: &'static str = concat!("one of" $(, " `", $word, "`")+);

            fn from_value(value: &$crate::Value) -> ::std::result::Result<Self, $crate::TypeError> {
                let text = value.to_text();
                $(if [$word $(, $synonym)*].iter().any(|word| word.eq_ignore_ascii_case(&text)) {
                    return Ok(Self::$variant);
                })+
                Err($crate::TypeError::new(format!("expected {}", <Self as $crate::FromValue>::EXPECTED)))
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::list;

    choice! { enum Mode { Insert = "insert", Delete = "delete" | "remove" } }

    #[test]
    fn scalars_convert_leniently() {
        assert_eq!(Value::from(8080).parse::<String>().unwrap(), "8080");
        assert_eq!(Value::from(" 12").parse::<u16>().unwrap(), 12);
        assert_eq!(Value::from("Remove").parse::<Mode>().unwrap(), Mode::Delete);
        assert_eq!(Value::from("a").parse::<OneOrMany<String>>().unwrap().0, ["a"]);
    }

    #[test]
    fn errors_name_the_place_and_not_the_value() {
        let error = Value::from(list![1, "hunter2"]).parse::<Vec<i64>>().unwrap_err();
        assert_eq!(error.to_string(), "item 2: expected an integer, found text");
    }
}
