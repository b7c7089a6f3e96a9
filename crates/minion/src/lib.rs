//! The minion: its daemon, the workers that run its jobs, and the spool between them.
//!
//! The [`daemon`] holds the connections, the grains and the pillar. It gives each job to a [`worker`], a process
//! that outlives it and leaves the return in the spool. A [`Caller`] does a worker's job for `salt-call`.

mod caller;
mod control;
pub mod daemon;
mod job;
mod launch;
mod remote;
mod seen;
mod settings;
mod spool;
mod workbench;
pub mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_config::Config;
use brine_diagnostic::Result;
use brine_function::Session;
use brine_function::services::Grains;
pub use brine_wire::client::Failure;
pub use caller::Caller;
pub use control::LocalDaemon;
pub use job::{Job, Origin, retcode};

/// What the minion needs from the crates that it must not know.
#[derive(Clone, Copy)]
pub struct Library {
    /// This machine's grains, gathered when they are read.
    pub grains: fn(&Arc<Config>) -> Result<Arc<dyn Grains>>,
    /// A session with every function, and this machine's own files and pillar.
    pub session: fn(Arc<Config>, Arc<dyn Grains>) -> Session,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
