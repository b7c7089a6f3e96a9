//! The value that a node stands for, by its tag or, without one, by its form.

use brine_value::{List, ListKind, Map, MapKind, Str, Value};

use super::libyaml::Properties;
use super::scalar::{self, Kind};
use crate::{SyntaxError, text};

const CORE_TAGS: &str = "tag:yaml.org,2002:";

type Result<T> = std::result::Result<T, SyntaxError>;

pub fn typed(text: Str, plain: bool, properties: &Properties, line: u32) -> Result<Value> {
    let kind = match tag(properties) {
        None if plain => scalar::kind_of(&text),
        None | Some("str" | "python/unicode" | "timestamp") => Kind::Text,
        Some("null") => Kind::Null,
        Some("bool") => Kind::Bool,
        Some("int") => Kind::Int,
        Some("float") => Kind::Float,
        Some("binary") => {
            let bytes = text::from_base64(text.as_bytes()).map(|bytes| Value::Bytes(bytes.into()));
            return bytes.map_err(|_| SyntaxError::new("the `!!binary` value is not base64", line));
        }
        Some(tag) => return Err(unsupported_tag(tag, "text", line)),
    };
    let (value, problem) = match kind {
        Kind::Text | Kind::Timestamp => return Ok(Value::Str(text)),
        Kind::Null => return Ok(Value::Null),
        Kind::Bool => (scalar::boolean(&text), "the value is not a valid boolean"),
        Kind::Int => (scalar::integer(&text), "the value is not a valid integer"),
        Kind::Float => (scalar::float(&text), "the value is not a valid number"),
        Kind::Merge | Kind::Default => (None, "a bare `=` or `<<` has a meaning in YAML; quote it"),
    };
    value.ok_or_else(|| SyntaxError::new(problem, line))
}

pub fn typed_list(items: List, maps: MapKind, properties: &Properties, line: u32) -> Result<Value> {
    match tag(properties) {
        None | Some("seq") => Ok(items.into()),
        Some("omap") if maps == MapKind::Plain => pairs(&items, line),
        Some("pairs") => pairs(&items, line),
        Some(tag) => Err(unsupported_tag(tag, "a list", line)),
    }
}

pub fn typed_map(map: Map, properties: &Properties, line: u32) -> Result<Value> {
    match tag(properties) {
        None | Some("map" | "omap") => Ok(map.into()),
        Some("set") => Ok(map.keys().collect::<List>().into()),
        Some(tag) => Err(unsupported_tag(tag, "a mapping", line)),
    }
}

fn pairs(items: &List, line: u32) -> Result<Value> {
    let pair = |item: &Value| {
        let (key, value) = item.as_map().filter(|map| map.len() == 1)?.get_index(0)?;
        Some(List::from_iter([key, value]).with_kind(ListKind::Tuple))
    };
    let pairs: Option<List> = items.iter().map(pair).collect();
    pairs
        .map(Value::List)
        .ok_or_else(|| SyntaxError::new("each item must be a mapping with one entry", line))
}

fn tag(properties: &Properties) -> Option<&str> {
    let tag = properties.tag.as_deref().filter(|tag| *tag != "!")?;
    Some(tag.strip_prefix(CORE_TAGS).unwrap_or(tag))
}

fn unsupported_tag(tag: &str, on: &str, line: u32) -> SyntaxError {
    // An unquoted password that starts with `!` parses as a tag, so only standard ones are named.
    let message = if tag.starts_with('!') {
        "unknown YAML tag; quote text that starts with `!`".into()
    } else {
        format!("the YAML tag `!!{tag}` is not supported on {on}")
    };
    SyntaxError::new(message, line)
}
