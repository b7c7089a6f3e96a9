//! Users, groups and passwords.

mod arguments;
mod database;
mod group;
mod hash;
mod shadow;
mod tools;
mod user;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[group::MODULE, shadow::MODULE, user::MODULE];
