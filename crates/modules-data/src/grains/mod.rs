//! Reading grains.

mod states;
mod writing;

use brine_function::Module;
use brine_function::prelude::*;

use crate::lookup::{self, Refinement};

pub const MODULE: Module = Module {
    name: "grains",
    doc: "Facts about the minion, and those that its administrator adds in the `grains` file.",
    functions: &[
        writing::APPEND,
        writing::DELKEY,
        writing::DELVAL,
        EQUALS,
        FILTER_BY,
        GET,
        HAS_VALUE,
        ITEM,
        ITEMS,
        LS,
        writing::REMOVE,
        writing::SET,
        writing::SETVAL,
        writing::SETVALS,
    ],
    states: &[
        states::ABSENT,
        states::APPEND,
        states::EXISTS,
        states::LIST_ABSENT,
        states::LIST_PRESENT,
        states::PRESENT,
    ],
};

/// Returns the grain at a path such as `ip4_interfaces:eth0:0`.
#[function(alias = "fetch")]
pub fn get(
    cx: &Context,
    /// The path.
    key: Option<Str>,
    /// What a missing grain gives.
    #[arg(default = "")]
    default: Value,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
    /// Has no effect: mappings always keep their order.
    #[arg(name = "ordered", default = true)]
    _ordered: bool,
) -> Value {
    key.and_then(|key| cx.grains().traverse(&key, &delimiter)).unwrap_or(default)
}

/// Tells whether there is a grain at a path, even an empty one.
#[function]
pub fn has_value(
    cx: &Context,
    /// The path.
    key: Str,
) -> bool {
    cx.grains().traverse(&key, ":").is_some()
}

/// Tells whether a grain and a value are the same as text.
#[function]
pub fn equals(
    cx: &Context,
    /// The grain's path.
    key: Str,
    /// The value.
    value: Value,
) -> bool {
    cx.grains().traverse(&key, ":").unwrap_or("".into()).to_text() == value.to_text()
}

/// Returns all grains.
#[function]
pub fn items(
    cx: &Context,
    /// Whether to hide what identifies the machine.
    sanitize: bool,
) -> Map {
    let grains = cx.grains().all();
    if sanitize { sanitized(grains) } else { grains }
}

/// Returns the grains at several paths, by path.
#[function(lenient)]
pub fn item(
    cx: &Context,
    /// The paths.
    #[arg(rest)]
    keys: Vec<Str>,
    /// What a missing grain gives.
    #[arg(default = "")]
    default: Value,
    /// What separates the keys of a path.
    #[arg(default = ":")]
    delimiter: Str,
    /// Whether to hide what identifies the machine.
    sanitize: bool,
) -> Map {
    let entry = |key: &Str| {
        (key.clone(), cx.grains().traverse(key, &delimiter).unwrap_or_else(|| default.clone()))
    };
    let grains = keys.iter().map(entry).collect();
    if sanitize { sanitized(grains) } else { grains }
}

/// Returns the names of all grains, sorted.
#[function]
pub fn ls(cx: &Context) -> List {
    let mut grains = cx.grains().all();
    grains.sort_keys();
    grains.keys().collect()
}

/// Returns the entry of a table whose key matches a grain.
#[function]
pub fn filter_by(
    cx: &Context,
    /// The table, whose keys are globs.
    lookup_dict: Map,
    /// The grain's path.
    #[arg(default = "os_family")]
    grain: Value,
    #[arg(flatten)] refinement: Refinement,
) -> Result<Value> {
    lookup::filter_by(
        &lookup_dict,
        cx.grains().traverse(&grain.to_text(), ":").as_ref(),
        &refinement,
    )
}

fn sanitized(mut grains: Map) -> Map {
    for (name, value) in grains.iter_mut() {
        *value = match name.as_str().unwrap_or_default() {
            "fqdn" | "id" => "MINION.DOMAINNAME".into(),
            "host" | "localhost" | "nodename" => "MINION".into(),
            "domain" => "DOMAINNAME".into(),
            "serialnumber" => {
                let serial = value.to_text();
                let length = serial.chars().count();
                let start: String = serial.chars().take(length * 3 / 4).collect();
                format!("{start:X<length$}").into()
            }
            _ => continue,
        };
    }
    grains
}
