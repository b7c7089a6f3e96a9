//! A formula's default settings, and merging others over them.
//!
//! These functions return what they merged. The renderer writes it back to a template's own object.

use brine_formats::{json, text, yaml};
use brine_function::Module;
use brine_function::prelude::*;
use brine_value::merge::Lists;

use crate::lookup::merged;

pub const MODULE: Module = Module {
    name: "defaults",
    doc: "A formula's default settings, and merging others over them.",
    functions: &[DEEPCOPY, GET, MERGE, UPDATE],
    states: &[],
};

/// Returns a value from a formula's `defaults.yaml` or `defaults.json`.
#[function]
pub fn get(
    cx: &Context,
    /// The formula's folder and a path in its file, such as `apache:server:port`.
    key: Str,
    /// What a missing key gives.
    #[arg(default = "")]
    default: Value,
) -> Result<Value> {
    let (formula, path) = key.split_once(':').unwrap_or((&key, ""));
    let mut data = Value::Null;
    for (ending, load) in [("yaml", yaml::load as fn(&str) -> _), ("json", json::load)] {
        if let Some(file) = cx.files().read(cx, "base", &format!("{formula}/defaults.{ending}"))? {
            let parsed = text::decode(&file.content).and_then(|text| load(&text));
            data = parsed.map_err(|problem| problem.in_file(&file.path.to_string_lossy()))?;
            data = if data.is_truthy() { data } else { Map::new().into() };
            break;
        }
    }
    Ok(if path.is_empty() { data } else { data.traverse(path, ":").cloned().unwrap_or(default) })
}

/// Merges one mapping into another at every depth.
#[function]
pub fn merge(
    /// The mapping to merge into.
    dest: Value,
    /// The mapping that wins.
    src: Value,
    /// Whether lists are joined instead of replaced.
    merge_lists: bool,
    #[arg(flatten)] manner: Manner,
) -> Result<Value> {
    merged(manner.destination(dest)?.into(), &manner.source(src), Lists::extend_if(merge_lists))
}

/// Merges each value of a mapping over its own copy of some defaults.
#[function]
pub fn update(
    /// A mapping of mappings.
    dest: Value,
    /// What each of them starts from.
    defaults: Value,
    /// Whether lists are joined instead of replaced.
    #[arg(default = true)]
    merge_lists: bool,
    #[arg(flatten)] manner: Manner,
) -> Result<Map> {
    let defaults = manner.source(defaults);
    let node = |(name, own): (Value, Value)| {
        let node = merged(defaults.clone(), &manner.source(own), Lists::extend_if(merge_lists));
        Ok((name.clone(), node.explain(|| format!("`{name}`"))?))
    };
    manner.destination(dest)?.into_iter().map(node).collect()
}

/// Returns a copy that shares nothing with the original.
#[function]
pub fn deepcopy(
    /// What to copy.
    source: Value,
) -> Value {
    source
}

#[derive(Args)]
pub struct Manner {
    /// Whether a template's own `dest` is changed too.
    #[arg(default = true)]
    in_place: bool,
    /// Whether null counts as an empty mapping.
    #[arg(default = true)]
    convert_none: bool,
}

impl Manner {
    fn destination(&self, dest: Value) -> Result<Map> {
        let dest = if self.in_place { dest } else { self.source(dest) };
        dest.parse().explain(|| "argument `dest`")
    }

    fn source(&self, value: Value) -> Value {
        if value.is_null() && self.convert_none { Map::new().into() } else { value }
    }
}
