//! The manuals of what a master can run.

use brine_client::{Client, Kind};
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget};

pub const MODULE: Module = Module {
    name: "doc",
    doc: "The manuals of all functions.",
    functions: &[EXECUTION, RUNNER, WHEEL],
    states: &[],
};

/// Returns the manual of each runner.
#[function]
pub fn runner(cx: &Context) -> Result<Map> {
    Client::of(cx)?.manuals(Kind::Runner, "*")
}

/// Returns the manual of each wheel function.
#[function]
pub fn wheel(cx: &Context) -> Result<Map> {
    Client::of(cx)?.manuals(Kind::Wheel, "*")
}

/// Returns the manual of each function that any minion has.
#[function]
pub fn execution(cx: &Context) -> Result<Map> {
    let job = FleetJob::new(FleetTarget::new("*", "glob"), "sys.doc", Arguments::new());
    let returns = crate::fleet(cx)?.gather(&job)?.returns;
    Ok(returns.values().filter_map(|returned| returned.value.as_map()).flatten().collect())
}
