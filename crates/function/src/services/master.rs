//! A minion's way to its masters.

use std::sync::Arc;

use brine_diagnostic::Result;
use brine_value::{Map, Value};

use crate::Context;

/// An optional service, which a masterless machine lacks. Commands and their fields are Salt's.
pub trait MasterLink: Send + Sync {
    /// Sends a command once, to the master that the job came from.
    fn request(&self, command: &str, fields: Map) -> Result<Value>;

    /// Sends a command that changes nothing, and keeps trying for a while if the master is away.
    fn query(&self, command: &str, fields: Map) -> Result<Value>;

    /// Sends a command to every master in use. It fails only if none of them took it.
    fn tell_all(&self, command: &str, fields: Map) -> Result<()>;

    /// The link to another of the masters in use.
    fn via(&self, master: &str) -> Result<Arc<dyn MasterLink>>;

    /// The states that the master's `master_tops` give this minion, by environment.
    fn external_tops(&self, cx: &Context) -> Result<Map>;
}
