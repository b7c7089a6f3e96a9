//! Types of argument that several tools share.

use std::ops::Deref;

use brine_function::prelude::*;

/// A list, or text with commas between the items.
#[derive(Clone, Debug, Default)]
pub struct Commas(pub Vec<String>);

impl FromValue for Commas {
    const EXPECTED: &'static str = "a list, or text with commas";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Null => Ok(Self::default()),
            Value::List(_) => value.parse().map(Self),
            _ => {
                let text: String = value.parse()?;
                let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
                Ok(Self(items.map(String::from).collect()))
            }
        }
    }

    fn when_absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl Deref for Commas {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// A list, or text that is split as a shell would split it.
#[derive(Clone, Debug, Default)]
pub struct Words(pub Vec<String>);

impl FromValue for Words {
    const EXPECTED: &'static str = "a list, or words with spaces between them";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Null => Ok(Self::default()),
            Value::List(_) => value.parse().map(Self),
            _ => shlex::split(&value.parse::<String>()?)
                .map(Self)
                .ok_or_else(|| TypeError::new("a quotation is not closed")),
        }
    }

    fn when_absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// Environment variables: a mapping, or a list of mappings or of `NAME=value`.
#[derive(Clone, Debug, Default)]
pub struct Variables(pub Vec<(String, String)>);

impl FromValue for Variables {
    const EXPECTED: &'static str = "a mapping of variables, or a list of such mappings";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let pairs = match value {
            Value::Null => Vec::new(),
            Value::Map(map) => {
                map.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
            }
            Value::List(_) => value.parse::<Vec<Self>>()?.into_iter().flat_map(|v| v.0).collect(),
            _ => match value.as_str().and_then(|text| text.split_once('=')) {
                Some((name, value)) => vec![(name.to_owned(), value.to_owned())],
                None => return Err(TypeError::expected::<Self>(value)),
            },
        };
        Ok(Self(pairs))
    }

    fn when_absent() -> Option<Self> {
        Some(Self::default())
    }
}

/// Keeps a name from being read as an option by the program that it is passed to.
pub fn refuse_option(what: &str, text: &str) -> Result<()> {
    if text.is_empty() || text.starts_with('-') {
        bail!("`{text}` is not a valid {what}");
    }
    Ok(())
}

/// Templates often leave an argument empty to mean that it is not given.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}
