//! PostgreSQL and MySQL.

use brine_function::Module;

pub static MODULES: &[Module] = &[];
