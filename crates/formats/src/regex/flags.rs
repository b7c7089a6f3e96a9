//! The flags of Python's `re`.

use std::ops::BitOr;

use brine_value::{FromValue, TypeError, Value};

/// As an argument: a number, a name such as `MULTILINE` or `I`, or a list of those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const IGNORECASE: Self = Self(2);
    pub const LOCALE: Self = Self(4);
    pub const MULTILINE: Self = Self(8);
    pub const DOTALL: Self = Self(16);
    pub const UNICODE: Self = Self(32);
    pub const VERBOSE: Self = Self(64);
    pub const ASCII: Self = Self(256);

    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name.to_ascii_uppercase().as_str() {
            "NOFLAG" => Self::NONE,
            "I" | "IGNORECASE" => Self::IGNORECASE,
            "L" | "LOCALE" => Self::LOCALE,
            "M" | "MULTILINE" => Self::MULTILINE,
            "S" | "DOTALL" => Self::DOTALL,
            "U" | "UNICODE" => Self::UNICODE,
            "X" | "VERBOSE" => Self::VERBOSE,
            "A" | "ASCII" => Self::ASCII,
            _ => return None,
        })
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// With `flag` turned on or off.
    #[must_use]
    pub fn with(self, flag: Self, on: bool) -> Self {
        Self(if on { self.0 | flag.0 } else { self.0 & !flag.0 })
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.with(other, true)
    }
}

impl FromValue for Flags {
    const EXPECTED: &'static str = "regular expression flags, by name or number";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Null => Ok(Self::NONE),
            Value::List(flags) => {
                flags.iter().try_fold(Self::NONE, |all, flag| Ok(all | flag.parse()?))
            }
            Value::Str(name) => Self::from_name(name)
                .or_else(|| name.parse().ok().map(Self))
                .ok_or_else(|| TypeError::new(format!("unknown regular expression flag `{name}`"))),
            _ => value.parse().map(Self),
        }
    }
}
