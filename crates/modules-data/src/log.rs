//! Writing to the log from a template.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "log",
    doc: "Messages for the minion's log. Each function returns true.",
    functions: &[DEBUG, ERROR, INFO, WARNING],
    states: &[],
};

/// Logs a message for debugging.
#[function]
pub fn debug(
    /// The message.
    message: Value,
) -> bool {
    tracing::debug!("{message}");
    true
}

/// Logs a message for information.
#[function]
pub fn info(
    /// The message.
    message: Value,
) -> bool {
    tracing::info!("{message}");
    true
}

/// Logs a warning.
#[function]
pub fn warning(
    /// The message.
    message: Value,
) -> bool {
    tracing::warn!("{message}");
    true
}

/// Logs an error, which is Brine's highest level.
#[function(alias = "critical", alias = "exception")]
pub fn error(
    /// The message.
    message: Value,
) -> bool {
    tracing::error!("{message}");
    true
}
