//! Packages and their repositories.

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[];
