//! Values as JSON. What JSON lacks is an object whose one key is a tag; `guest/brine/codec.py` is the other side.

use brine_formats::json::{self, DumpOptions};
use brine_function::Result;
use brine_value::{List, ListKind, Map, Value, list, map};

const BYTES: &str = "\0bytes";
const TUPLE: &str = "\0tuple";
/// A mapping with a key that is not text, or that could be taken for a tag.
const PAIRS: &str = "\0pairs";

pub fn encode(message: Map) -> String {
    json::dump(&tagged(&message.into()), &DumpOptions::compact())
}

pub fn decode(line: &[u8]) -> Result<Map> {
    Ok(untagged(&json::load(str::from_utf8(line)?)?)?.parse()?)
}

fn tagged(value: &Value) -> Value {
    let is_plain = |key: &Value| key.as_str().is_some_and(|key| !key.starts_with('\0'));
    match value {
        Value::Bytes(bytes) => map! { BYTES => hex::encode(bytes) }.into(),
        Value::List(items) => {
            let inner: List = items.iter().map(tagged).collect();
            if items.kind() == ListKind::Tuple {
                map! { TUPLE => inner }.into()
            } else {
                inner.into()
            }
        }
        Value::Map(map) if map.keys().all(is_plain) => {
            map.iter().map(|(key, value)| (key, tagged(value))).collect::<Map>().into()
        }
        Value::Map(map) => {
            let pairs = map.iter().map(|(key, value)| list![tagged(key), tagged(value)]);
            map! { PAIRS => pairs.collect::<List>() }.into()
        }
        scalar => scalar.clone(),
    }
}

fn untagged(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::List(items) => items.iter().map(untagged).collect::<Result<List>>()?.into(),
        Value::Map(map) => {
            if let Some(digits) = map.get_str(BYTES) {
                Value::Bytes(hex::decode(digits)?.into())
            } else if let Some(items) = map.get(TUPLE) {
                untagged(items)?.parse::<List>()?.with_kind(ListKind::Tuple).into()
            } else if let Some(pairs) = map.get(PAIRS) {
                let pairs: Vec<Vec<Value>> = untagged(pairs)?.parse()?;
                pairs.iter().map(|pair| (pair.first(), pair.get(1))).collect::<Map>().into()
            } else {
                let entries = map.iter().map(|(key, value)| Ok((key, untagged(value)?)));
                entries.collect::<Result<Map>>()?.into()
            }
        }
        scalar => scalar.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_json_lacks_survives() {
        let message = map! {
            "bytes" => Value::Bytes([0, 255].into()),
            "tuple" => list![1, list![2.0]].with_kind(ListKind::Tuple),
            "keys" => map! { 1 => "one", () => "none", "\0bytes" => "00" },
            "text" => "two\nlines",
        };
        let line = encode(message.clone());
        assert!(!line.contains('\n'));
        assert_eq!(format!("{:?}", decode(line.as_bytes()).unwrap()), format!("{message:?}"));
    }
}
