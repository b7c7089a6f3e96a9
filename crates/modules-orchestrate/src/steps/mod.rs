//! The `salt` states: the steps of an orchestration.

mod event;
mod function;
mod master;
mod minions;
mod state;

use brine_function::services::Fleet;
use brine_function::{Context, Module};
use brine_value::Map;

use crate::orchestrate::Orchestration;

pub const MODULE: Module = Module {
    name: "salt",
    doc: "The steps of an orchestration.",
    functions: &[],
    states: &[
        function::RUN_FUNCTION,
        master::PARALLEL_RUNNERS,
        master::RUNNER,
        state::RUN_STATES,
        event::WAIT_FOR_EVENT,
        master::WHEEL,
    ],
};

/// Tells listeners what a step is about to do. The step goes ahead even if there is no bus.
fn announce(cx: &Context, fleet: &dyn Fleet, step: Map) {
    let run = cx.session().services.get::<Orchestration>();
    let Some(jid) = run.as_ref().and_then(|run| run.jid.as_ref()) else { return };
    if let Err(problem) = fleet.fire(&format!("salt/run/{jid}/args"), step) {
        tracing::debug!("A step of {jid} is not announced: {problem}");
    }
}
