//! Finding the minions that differ.

use std::collections::BTreeMap;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget};
use brine_host::fs::unified_diff_with_context;

pub const MODULE: Module = Module {
    name: "survey",
    doc: "Grouping minions by what they return.",
    functions: &[DIFF, HASH],
    states: &[],
};

choice! {
    pub enum Order {
        LargestFirst = "down",
        SmallestFirst = "up",
    }
}

#[derive(Args)]
pub struct Survey {
    /// The minions.
    tgt: Value,
    /// The function.
    fun: String,
    /// The kind of target.
    #[arg(keyword, default = "compound")]
    tgt_type: String,
    /// `down` for the largest pool first, or `up`.
    #[arg(keyword, default = Order::LargestFirst)]
    survey_sort: Order,
}

struct Pool {
    result: String,
    /// Never empty.
    minions: Vec<String>,
}

impl Survey {
    fn pools(self, cx: &Context, arguments: Arguments) -> Result<Vec<Pool>> {
        let job = FleetJob::new(FleetTarget::new(self.tgt, &self.tgt_type), &self.fun, arguments);
        let mut by_result = BTreeMap::<String, Vec<String>>::new();
        for (minion, value) in crate::fleet(cx)?.gather(&job)?.values() {
            by_result.entry(value.to_string()).or_default().push(minion.to_string());
        }
        let mut pools: Vec<_> =
            by_result.into_iter().map(|(result, minions)| Pool { result, minions }).collect();
        pools.sort_by_key(|pool| pool.minions.len());
        if self.survey_sort == Order::LargestFirst {
            pools.reverse();
        }
        Ok(pools)
    }
}

impl Pool {
    fn differences_from(&self, first: &Self) -> String {
        let ended =
            |pool: &Self| pool.result.lines().flat_map(|line| [line, "\n"]).collect::<String>();
        let (old, new) = (ended(first), ended(self));
        let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
        let (old_name, new_name) = (&first.minions[0], &self.minions[0]);
        let title = format!("differences from \"{old_name}\" results :");
        let diff = unified_diff_with_context(&lines(&old), &lines(&new), old_name, new_name, 0);
        format!("{title}\n{}\n{diff}", "-".repeat(title.len() - 1))
    }
}

/// Runs a function on minions, and returns each distinct `result`, as text, with the `pool` that gave it.
#[function]
pub fn hash(
    cx: &Context,
    #[arg(flatten)] survey: Survey,
    /// The function's arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Its named arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<List> {
    Ok(listed(survey.pools(cx, Arguments { positional: args, named: kwargs })?))
}

/// The same as `hash`, and prints how each pool's result differs from the first's.
#[function]
pub fn diff(
    cx: &Context,
    #[arg(flatten)] survey: Survey,
    /// The function's arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Its named arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<List> {
    let pools = survey.pools(cx, Arguments { positional: args, named: kwargs })?;
    for (index, pool) in pools.iter().enumerate() {
        let result = match index {
            0 => format!("pool result :\n------------\n    {}", pool.result),
            _ => pool.differences_from(&pools[0]),
        };
        crate::print_line(&format!(
            "minion pool :\n------------\n{}\npool size :\n----------\n    {}\n{result}\n",
            Value::from(pool.minions.as_slice()).repr(),
            pool.minions.len(),
        ));
    }
    Ok(listed(pools))
}

fn listed(pools: Vec<Pool>) -> List {
    pools.into_iter().map(|pool| map! { "pool" => pool.minions, "result" => pool.result }).collect()
}
