//! Packages and their repositories.
//!
//! States and functions say what is wanted, a [`manager::Manager`] turns that into steps, and a
//! [`provider::Provider`] runs one package manager.

mod alternatives;
mod debconf;
mod functions;
mod holds;
mod inventory;
mod machine;
mod manager;
mod options;
mod provider;
mod refresh;
mod repo;
mod request;
mod states;
mod tool;
mod version;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    Module {
        name: "pkg",
        doc: "Packages, through apt, dnf, yum, zypper, pacman or apk.",
        functions: functions::FUNCTIONS,
        states: states::STATES,
    },
    Module {
        name: "pkgrepo",
        doc: "The repositories that packages come from.",
        functions: &[],
        states: &[repo::states::MANAGED, repo::states::ABSENT],
    },
    functions::lowpkg::MODULE,
    debconf::MODULE,
    alternatives::MODULE,
];
