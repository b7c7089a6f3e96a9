//! Targets, judged by what the master knows of a minion.

use brine_client::Client;
use brine_function::Module;
use brine_function::prelude::*;
use brine_store::targeting;

pub const MODULE: Module = Module {
    name: "match",
    doc: "Whether a target names a minion.",
    functions: &[COMPOUND_MATCHES],
    states: &[],
};

/// Returns as `res` the minion's id if a compound target names it, and otherwise false.
#[function]
pub fn compound_matches(
    cx: &Context,
    /// The target. Pillar values must match exactly, since minions may be allowed to call this.
    expr: Value,
    /// The minion.
    minion_id: String,
) -> Result<Map> {
    let client = Client::of(cx)?;
    let (keys, store) = (client.keys(), client.store()?);
    let fleet =
        targeting::Fleet { keys: &keys, store: &store, nodegroups: &cx.config().nodegroups };
    let mut target = fleet.parse("compound", &expr, None)?.target;
    target.match_pillar_exactly();
    let matches = fleet.select(&target)?.matched.iter().any(|id| id.as_str() == minion_id);
    Ok(map! { "res" => if matches { Value::from(minion_id) } else { false.into() } })
}
