//! Running programs.
//!
//! ```text
//! let output = cx.command("dpkg").args(["--status", name]).run()?;      // any exit status
//! let version = cx.command("git").arg("--version").succeed()?.text();   // an error unless it is zero
//! ```

pub mod ban;
mod child;
mod command;
mod login;
mod output;
mod supervise;
mod which;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

pub use command::Command;
pub(crate) use command::commands_run;
pub use output::Output;
pub use which::{is_executable, which};

/// Environment variables. Clones share them until one is changed.
pub type Environment = Arc<BTreeMap<OsString, OsString>>;

/// What a program inherits from the call that starts it, in place of this process's own settings.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub environment: Environment,
    pub umask: Option<u32>,
    pub runas: Option<String>,
}

impl Surroundings {
    /// Those of this process, for code that runs outside any call.
    pub fn inherited() -> Self {
        Self { environment: Arc::new(std::env::vars_os().collect()), ..Self::default() }
    }
}
