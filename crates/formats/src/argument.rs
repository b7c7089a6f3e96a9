//! Salt's typing of command-line arguments.

use brine_value::{Map, Value};

use crate::yaml;

/// Splits words into positional and `key=value` arguments, and types each. A map marked `__kwarg__`
/// holds keyword arguments, and the keywords in `untyped` keep their text (`--no-parse`).
pub fn parse_input(
    arguments: impl IntoIterator<Item = Value>,
    untyped: &[String],
) -> (Vec<Value>, Map) {
    let (mut positional, mut keywords) = (Vec::new(), Map::new());
    for argument in arguments {
        match argument {
            Value::Str(word) => match split_keyword(&word) {
                Some((key, text)) => {
                    let as_text = untyped.iter().any(|name| name == key);
                    keywords.insert(key, if as_text { text.into() } else { yamlify(text) });
                }
                None => positional.push(yamlify(&word)),
            },
            Value::Map(mut map) => match map.remove("__kwarg__") {
                Some(Value::Bool(true)) => keywords.extend(map),
                _ => positional.push(map.into()),
            },
            other => positional.push(other),
        }
    }
    (positional, keywords)
}

/// The two sides of `key=value`. A word with `==`, or whose value spans lines, is not one.
pub fn split_keyword(word: &str) -> Option<(&str, &str)> {
    let (key, value) = word.split_once('=')?;
    let is_name = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'));
    let line = value.strip_suffix('\n').unwrap_or(value);
    (is_name && !line.starts_with('=') && !line.contains('\n')).then_some((key, line))
}

/// Reads one word as YAML where that was plainly meant; anything else stays text.
pub fn yamlify(word: &str) -> Value {
    let trimmed = word.trim();
    let is_grouped_digits =
        word.contains('_') && trimmed.chars().all(|c| c.is_ascii_digit() || c == '_');
    if matches!(trimmed, "" | "---" | "...")
        || matches!(word, "|" | "!")
        || is_grouped_digits
        || word.contains(['\t', '\r', '\n'])
    {
        return word.into();
    }
    if word == "None" {
        return Value::Null;
    }
    match yaml::load(word) {
        Ok(Value::Null | Value::Str(_)) if word.contains('#') => word.into(),
        Ok(value) if word.contains('#') => value,
        Ok(Value::Map(_)) if !word.starts_with('{') => word.into(),
        Ok(Value::List(_)) if !word.starts_with('[') => word.into(),
        Ok(Value::Bytes(_)) | Err(_) => word.into(),
        Ok(value) => value,
    }
}
