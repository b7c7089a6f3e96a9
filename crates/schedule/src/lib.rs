//! The scheduler: when jobs are due. It runs nothing, and is told the time.
//!
//! The minion and the master each drive a [`Scheduler`]. Functions reach the minion's through [`Tables`].

mod cron;
mod entry;
mod moment;
mod scheduler;
mod tables;
#[cfg(test)]
mod tests;

use brine_diagnostic::{Explain, Result};
use brine_value::{FromValue, Map, Value};
pub use entry::{Entry, Reporting, Task};
pub use moment::{TIME_FORMAT, parse_exactly};
pub use scheduler::{SETTINGS, Scheduler};
pub use tables::{Edit, Entries, Table, Tables};

/// Null and missing are both `None`.
fn field<T: FromValue>(map: &Map, name: &str) -> Result<Option<T>> {
    map.get(name).unwrap_or(&Value::Null).parse().explain(|| format!("`{name}`"))
}
