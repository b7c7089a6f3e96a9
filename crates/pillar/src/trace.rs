//! Where each part of a pillar came from, and what it overrode.

use std::fmt;
use std::sync::Arc;

use brine_function::Location;
use brine_function::services::{Origins, Pillar};
use brine_value::{Map, Str, Value, map};

use crate::Merging;

/// How one key came by its value. It holds the pillar's real values.
pub struct Explanation {
    pub pillar: Pillar,
    /// The key's value in the finished pillar, decrypted.
    pub value: Option<Value>,
    /// Each source that set the key or did away with it, in the order of merging.
    pub steps: Vec<Step>,
}

pub struct Step {
    pub origin: Origin,
    /// What the source gave for the key. `None` if it replaced something above the key.
    pub given: Option<Value>,
    /// What the key held until then: this was overridden or, if both are mappings, merged into.
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The `pillar` setting.
    Configuration,
    CommandLine,
    File(Location),
    Etcd {
        profile: Str,
        key: String,
    },
    /// Any other external pillar, by its name.
    External(Str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Configuration => f.write_str("the `pillar` setting"),
            Self::CommandLine => f.write_str("the command line"),
            Self::File(location) => location.fmt(f),
            Self::Etcd { profile, key } if profile.is_empty() => write!(f, "etcd key {key}"),
            Self::Etcd { profile, key } => write!(f, "etcd key {key} (profile {profile})"),
            Self::External(name) => write!(f, "external pillar `{name}`"),
        }
    }
}

/// Merged data, with the parts that it was merged from.
#[derive(Clone, Default)]
pub(crate) struct Layer {
    pub data: Map,
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    data: Map,
    source: Source,
    /// How many keys an `include` has put above the source's own.
    nesting: usize,
}

#[derive(Clone)]
pub(crate) enum Source {
    Whole(Origin),
    File {
        lines: Arc<dyn Origins>,
        start: Location,
    },
    /// `folder` holds the top-level keys.
    Etcd {
        profile: Str,
        folder: String,
    },
}

impl Layer {
    pub fn new(data: Map, source: Source) -> Self {
        Self { parts: vec![Part { data: data.clone(), source, nesting: 0 }], data }
    }

    /// Data whose origin is recorded elsewhere.
    pub fn untraced(data: Map) -> Self {
        Self { data, parts: Vec::new() }
    }

    pub fn merge(&mut self, merging: Merging, later: Self) {
        merging.merge(&mut self.data, &later.data);
        self.parts.extend(later.parts);
    }

    pub fn nested_under(mut self, key: &str) -> Self {
        for part in &mut self.parts {
            (part.data, part.nesting) = (map! { key => &part.data }, part.nesting + 1);
        }
        Self { data: map! { key => self.data }, ..self }
    }

    /// Merges the parts again, watching one key.
    pub fn history(&self, merging: Merging, key: &str, delimiter: &str) -> Vec<Step> {
        let (mut merged, mut steps) = (Map::new(), Vec::new());
        for part in &self.parts {
            let before = merged.traverse(key, delimiter).cloned();
            merging.merge(&mut merged, &part.data);
            let after = merged.traverse(key, delimiter).cloned();
            let given = part.data.traverse(key, delimiter).cloned();
            if given.is_some() || before != after {
                steps.push(Step { origin: part.origin(key, delimiter), given, before, after });
            }
        }
        steps
    }
}

impl Part {
    fn origin(&self, key: &str, delimiter: &str) -> Origin {
        let path = existing_path(&self.data, key.split(delimiter));
        let path = path.get(self.nesting..).unwrap_or_default();
        match &self.source {
            Source::Whole(origin) => origin.clone(),
            Source::File { lines, start } => {
                Origin::File(lines.locate(path).unwrap_or(start.clone()))
            }
            Source::Etcd { profile, folder } => {
                let key = path.iter().fold(folder.clone(), |key, name| format!("{key}/{name}"));
                Origin::Etcd { profile: profile.clone(), key }
            }
        }
    }
}

/// The keys and indexes that `names` stand for, as far as `data` has them.
fn existing_path<'a>(data: &Map, names: impl Iterator<Item = &'a str>) -> Vec<Value> {
    let top = Value::from(data);
    let (mut value, mut path) = (&top, Vec::new());
    for name in names {
        let Some(inner) = value.step(name) else { break };
        let number = name.parse::<i64>().ok().filter(|_| value.get(name).is_none());
        path.push(number.map_or_else(|| name.into(), Value::from));
        value = inner;
    }
    path
}
