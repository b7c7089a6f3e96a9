//! States that only hold data.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "stateconf",
    doc: "States that only hold data.",
    functions: &[],
    states: &[SET],
};

/// Does nothing. It takes any argument, so that other states can `use` them.
#[state(alias = "context")]
fn set(
    /// Any data.
    #[arg(extra, name = "kwargs")]
    _kwargs: Map,
) -> Plan {
    Plan::unchanged("")
}
