//! What a minion does with its master and its own daemon.

use brine_function::Module;

pub static MODULES: &[Module] = &[];
