//! Finding the minions that differ.

use std::collections::BTreeMap;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget};

pub const MODULE: Module = Module {
    name: "survey",
    doc: "Grouping minions by what they return.",
    functions: &[HASH],
    states: &[],
};

choice! {
    pub enum Order {
        LargestFirst = "down",
        SmallestFirst = "up",
    }
}

/// Runs a function on minions, and returns each distinct `result`, as text, with the `pool` that gave it.
#[function]
pub fn hash(
    cx: &Context,
    /// The minions.
    tgt: Value,
    /// The function.
    fun: String,
    /// Its arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// The kind of target.
    #[arg(keyword, default = "compound")]
    tgt_type: String,
    /// `down` for the largest pool first, or `up`.
    #[arg(keyword, default = Order::LargestFirst)]
    survey_sort: Order,
    /// The function's named arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<List> {
    let job = FleetJob::new(
        FleetTarget::new(tgt, &tgt_type),
        &fun,
        Arguments { positional: args, named: kwargs },
    );
    let mut pools = BTreeMap::<String, List>::new();
    for (minion, value) in crate::fleet(cx)?.gather(&job)?.values() {
        pools.entry(value.to_string()).or_default().push(minion);
    }
    let mut pools: Vec<_> = pools.into_iter().collect();
    pools.sort_by_key(|(_, pool)| pool.len());
    if survey_sort == Order::LargestFirst {
        pools.reverse();
    }
    Ok(pools
        .into_iter()
        .map(|(result, pool)| map! { "pool" => pool, "result" => result })
        .collect())
}
