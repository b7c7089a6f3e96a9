//! Functions that read and shape pillar, grains and configuration.

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[];
