//! Running programs from a call.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use brine_host::process::{Command, which};

use crate::Context;

impl Context {
    /// A program with this call's environment, umask and user, whose output is in the C locale and so
    /// can be parsed. Running it leaves the facts alone: see [`Context::machine_changed`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::within(self.surroundings(), program).env("LC_ALL", "C").env("LANGUAGE", "C")
    }

    /// Finds a program in this call's `PATH`, or in the system's usual folders.
    pub fn which(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        let environment = self.surroundings().environment;
        which(program, environment.get(OsStr::new("PATH")).map(OsString::as_os_str))
    }
}
