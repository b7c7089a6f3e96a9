//! The state, test and module functions.

mod module;
mod state;
mod stateconf;
mod test;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[module::MODULE, state::MODULE, stateconf::MODULE, test::MODULE];
