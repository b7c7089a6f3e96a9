//! The wheel: functions that manage the master itself.

pub mod config;
pub mod key;
pub mod roots;

use brine_client::Client;
use brine_function::Module;
use brine_function::prelude::*;

pub const MINIONS: Module = Module {
    name: "minions",
    doc: "The minions that are connected.",
    functions: &[CONNECTED],
    states: &[],
};

/// Returns the connected minions.
#[function]
pub fn connected(cx: &Context) -> Result<List> {
    Ok(Client::of(cx)?
        .presence()?
        .into_iter()
        .filter(|each| each.connected)
        .map(|each| each.minion)
        .collect())
}
