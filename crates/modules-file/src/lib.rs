//! States and functions that manage whole files and folders.
//!
//! Other modules can plan a file with `states::MANAGED.plan(cx, &arguments)`, or use the parts below.

pub mod accumulators;
pub mod backup;
mod check;
mod content;
pub mod diff;
mod flags;
mod functions;
mod nodes;
pub mod owners;
pub mod paths;
pub mod patterns;
pub mod permissions;
mod prune;
mod selinux;
pub mod signature;
pub mod source;
pub mod states;
pub mod template;
pub mod transfer;
pub mod walk;
mod wanted;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[Module {
    name: "file",
    doc: "Files, folders and links.",
    functions: functions::ALL,
    states: states::ALL,
}];
