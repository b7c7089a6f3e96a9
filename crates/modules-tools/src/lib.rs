//! Git, language package managers, rsync and Docker.

use brine_function::Module;

pub static MODULES: &[Module] = &[];
