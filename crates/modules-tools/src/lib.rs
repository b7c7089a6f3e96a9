//! Git, language package managers, rsync and Docker.

mod arguments;
mod gem;
mod git;
mod npm;
mod python;
mod report;
mod rsync;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] =
    &[gem::MODULE, git::MODULE, npm::MODULE, python::PIP, python::VIRTUALENV, rsync::MODULE];
