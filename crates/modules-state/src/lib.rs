//! The state, test and module functions.

use brine_function::Module;
use brine_function::prelude::*;

/// Answers true, to show that the minion is there.
#[function]
pub fn ping() -> bool {
    true
}

/// Changes nothing.
#[state]
pub fn nop(
    _cx: &Context,
    /// Any name.
    #[arg(default = "x")]
    name: String,
) -> Result<Plan> {
    Ok(Plan::unchanged(name))
}

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] =
    &[Module { name: "test", doc: "Tests.", functions: &[PING], states: &[NOP] }];
