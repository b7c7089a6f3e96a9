//! YAML as Salt reads and writes it.

mod aggregate;
mod dump;
mod explain;
mod libyaml;
mod load;
mod look_alike;
mod scalar;
mod simple;
mod tags;

use brine_value::{MapKind, Value};
pub use dump::{DumpOptions, Flow, dump};
pub use libyaml::ScalarStyle;
pub use look_alike::look_alike;

use crate::SyntaxError;

/// Reads one document into plain maps, as `salt.utils.yaml.safe_load` does. No document is null.
pub fn load(source: &str) -> Result<Value, SyntaxError> {
    Document::parse(source, MapKind::Plain).map(|document| document.value)
}

/// Reads one document into ordered maps, as the `yaml` renderer does.
pub fn load_ordered(source: &str) -> Result<Value, SyntaxError> {
    Document::parse(source, MapKind::Ordered).map(|document| document.value)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// A repeated key is an error, and `0644` is decimal.
    Salt(MapKind),
    /// YAML 1.1: of repeated keys the last wins, and `0644` is octal.
    Standard,
    /// Salt's, but repeated keys merge as the tags `!aggregate` and `!reset` say.
    Yamlex,
}

/// A value that knows the line of each of its parts.
#[derive(Debug, Default)]
pub struct Document {
    pub value: Value,
    root: Place,
    places: Vec<Place>,
}

/// Where a node starts. Its children's places lie side by side, in the order of its value.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    line: u32,
    first_child: usize,
}

impl Document {
    pub fn parse(source: &str, maps: MapKind) -> Result<Self, SyntaxError> {
        Self::parse_dialect(source, Dialect::Salt(maps))
    }

    pub fn parse_dialect(source: &str, dialect: Dialect) -> Result<Self, SyntaxError> {
        if let Dialect::Salt(maps) = dialect
            && source.len() <= load::MAX_SOURCE_BYTES
            && let Some(document) = simple::document(source, maps)
        {
            return Ok(document);
        }
        load::document(source, dialect)
    }

    /// The line of the entry at `path` (map keys and list indexes), or of the nearest one above it.
    pub fn line_of(&self, path: &[Value]) -> u32 {
        let (mut value, mut place) = (&self.value, self.root);
        for step in path {
            let Some((index, child)) = child(value, step) else { break };
            let Some(inner) = self.places.get(place.first_child + index) else { break };
            (value, place) = (child, *inner);
        }
        place.line.max(1)
    }
}

fn child<'a>(parent: &'a Value, step: &Value) -> Option<(usize, &'a Value)> {
    match parent {
        Value::Map(map) => {
            let index = map.index_of(step)?;
            Some((index, map.get_index(index)?.1))
        }
        Value::List(list) => {
            let index = usize::try_from(step.as_i64()?).ok()?;
            Some((index, list.get(index)?))
        }
        _ => None,
    }
}
