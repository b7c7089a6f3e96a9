//! States and functions that edit part of a file.

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[];
