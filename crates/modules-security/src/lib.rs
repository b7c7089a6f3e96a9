//! Firewalls and certificates.

use brine_function::Module;

pub static MODULES: &[Module] = &[];
