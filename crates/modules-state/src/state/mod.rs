//! The `state.*` functions.

mod apply;
mod control;
mod options;
mod request;
mod run;
mod show;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "state",
    doc: "Applying states, showing what they compile to, and controlling runs.",
    functions: &[
        apply::APPLY,
        apply::HIGH,
        apply::HIGHSTATE,
        apply::LOW,
        apply::SINGLE,
        apply::SLS,
        apply::SLS_ID,
        apply::TEMPLATE,
        apply::TEMPLATE_STR,
        apply::TEST,
        apply::TOP,
        control::CLEAR_CACHE,
        control::DISABLE,
        control::ENABLE,
        control::GET_PAUSES,
        control::LIST_DISABLED,
        control::PAUSE,
        control::RESUME,
        control::RUNNING,
        control::SOFT_KILL,
        request::CHECK_REQUEST,
        request::CLEAR_REQUEST,
        request::REQUEST,
        request::RUN_REQUEST,
        show::GRAPH,
        show::GRAPH_HIGHSTATE,
        show::ID_EXISTS,
        show::SHOW_HIGHSTATE,
        show::SHOW_LOW_SLS,
        show::SHOW_LOWSTATE,
        show::SHOW_SLS,
        show::SHOW_STATE_USAGE,
        show::SHOW_STATES,
        show::SHOW_TOP,
        show::SLS_EXISTS,
    ],
    states: &[],
};
