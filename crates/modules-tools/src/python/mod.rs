//! Python packages and virtual environments.

mod functions;
mod install;
mod pip;
mod requirement;
mod staging;
mod states;
mod virtualenv;

use brine_function::Module;

pub const PIP: Module = Module {
    name: "pip",
    doc: "Python packages.",
    functions: &[
        functions::FREEZE,
        functions::INSTALL,
        functions::IS_INSTALLED,
        functions::LIST_ALL_VERSIONS,
        functions::LIST_PACKAGES,
        functions::LIST_UPGRADES,
        functions::NORMALIZE,
        functions::UNINSTALL,
        functions::UPGRADE,
        functions::UPGRADE_AVAILABLE,
        functions::VERSION,
    ],
    states: &[states::INSTALLED, states::REMOVED, states::UPTODATE],
};

pub const VIRTUALENV: Module = Module {
    name: "virtualenv",
    doc: "Python's virtual environments.",
    functions: &[virtualenv::CREATE, virtualenv::GET_SITE_PACKAGES],
    states: &[virtualenv::MANAGED],
};
