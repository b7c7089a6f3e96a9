//! A type of argument that many of Salt's functions take.

use brine_value::{FromValue, OneOrMany, TypeError, Value};

/// Words given as a list, or as one text with commas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommaList(pub Vec<String>);

impl FromValue for CommaList {
    const EXPECTED: &'static str = "a list, or text with commas";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let items = value.parse::<OneOrMany<String>>()?;
        let words = items.iter().flat_map(|item| item.split(',')).map(str::trim);
        Ok(Self(words.filter(|word| !word.is_empty()).map(String::from).collect()))
    }

    fn when_absent() -> Option<Self> {
        Some(Self::default())
    }
}
