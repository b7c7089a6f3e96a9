//! States and functions that manage whole files and folders.

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[];
