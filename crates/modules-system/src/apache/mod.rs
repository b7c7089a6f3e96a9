//! The Apache web server.

mod config;
mod parts;
mod server;

use brine_function::{Function, Module, State};

pub const CONFIG: Module = part(config::FUNCTIONS, config::STATES);
pub const PARTS: Module = part(parts::FUNCTIONS, &[]);
pub const SERVER: Module = part(server::FUNCTIONS, &[]);
pub use parts::{CONF_STATES, MODULE_STATES, SITE_STATES};

const fn part(functions: &'static [Function], states: &'static [State]) -> Module {
    Module { name: "apache", doc: "The Apache web server.", functions, states }
}
