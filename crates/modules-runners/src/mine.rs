//! The mine, from the master.

use brine_client::Client;
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget};

pub const MODULE: Module = Module {
    name: "mine",
    doc: "The data that minions leave for each other.",
    functions: &[GET, UPDATE],
    states: &[],
};

/// Returns minions' values of a mine entry. Entries with `allow_tgt` are for minions alone.
#[function]
pub fn get(
    cx: &Context,
    /// The minions.
    tgt: Value,
    /// The entry. For several, as a list or with commas, the result is keyed by entry first.
    fun: Value,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: String,
) -> Result<Map> {
    let (names, by_name): (Vec<String>, bool) = match &fun {
        Value::Str(names) => (names.split(',').map(String::from).collect(), names.contains(',')),
        names => (names.parse()?, true),
    };
    let client = Client::of(cx)?;
    if let Some(only) = client.loopback_id() {
        let arguments = Arguments::new().arg(tgt).arg(fun).arg(tgt_type);
        let job = FleetJob::new(FleetTarget::new(vec![only], "list"), "mine.get", arguments);
        let found = crate::fleet(cx)?.gather(&job)?.values().remove(only).unwrap_or_default();
        return found.as_map().cloned().explain(|| found.to_string());
    }
    let store = client.store()?;
    let owners = client.select(&store, &FleetTarget::new(tgt, &tgt_type))?;
    let mut found = Map::new();
    for name in &names {
        let entries = store.mine_named(name)?;
        for owner in &owners {
            if let Some(value) = entries.get(owner.as_str()).and_then(unrestricted) {
                if by_name { found.child(name) } else { &mut found }.insert(owner, value);
            }
        }
    }
    Ok(found)
}

fn unrestricted(entry: &Value) -> Option<&Value> {
    match entry.get("__saltmine_acl__") {
        Some(_) => entry.get("__data__").filter(|_| entry.get("allow_tgt").is_none()),
        None => Some(entry),
    }
}

/// Has minions refresh their entries.
#[function]
pub fn update(
    cx: &Context,
    /// The minions.
    tgt: Value,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: String,
    /// Whether their other entries go.
    clear: bool,
    /// The functions to run, in place of their `mine_functions`.
    mine_functions: Option<Value>,
) -> Result<Map> {
    let arguments = Arguments::new().named("clear", clear).named("mine_functions", mine_functions);
    Ok(crate::fleet(cx)?
        .gather(&FleetJob::new(FleetTarget::new(tgt, &tgt_type), "mine.update", arguments))?
        .values())
}
