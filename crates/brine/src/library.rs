//! Every built-in function, state and runner.

use brine_function::{Module, Registry};

pub static MINION: Registry = Registry::new(MINION_TABLES).extended_by(&brine_python::MINION);
pub static RUNNERS: Registry = Registry::new(RUNNER_TABLES).extended_by(&brine_python::RUNNERS);
pub static WHEEL: Registry = Registry::new(WHEEL_TABLES);

static MINION_TABLES: &[&[Module]] = &[
    brine_modules_accounts::MODULES,
    brine_modules_archive::MODULES,
    brine_modules_cmd::MODULES,
    brine_modules_data::MODULES,
    brine_modules_edit::MODULES,
    brine_modules_file::MODULES,
    brine_modules_inspect::MODULES,
    brine_modules_pkg::MODULES,
    brine_modules_service::MODULES,
    brine_modules_state::MODULES,
    brine_modules_orchestrate::MODULES,
    brine_modules_fleet::MODULES,
    brine_modules_schedule::MODULES,
    brine_modules_database::MODULES,
    brine_modules_security::MODULES,
    brine_modules_tools::MODULES,
    brine_modules_system::MODULES,
    brine_modules_sources::MODULES,
    brine_modules_upgrade::MODULES,
    brine_cloud::MODULES,
    brine_python::MODULES,
];

static RUNNER_TABLES: &[&[Module]] = &[
    brine_modules_runners::RUNNERS,
    brine_modules_orchestrate::RUNNERS,
    brine_modules_sources::RUNNERS,
    brine_cloud::RUNNERS,
    crate::commands::ssh::runner::RUNNERS,
    brine_python::RUNNER_MODULES,
];
static WHEEL_TABLES: &[&[Module]] = &[brine_modules_runners::WHEEL];
