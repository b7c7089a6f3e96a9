//! Running programs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

/// Environment variables. Clones share them until one is changed.
pub type Environment = Arc<BTreeMap<OsString, OsString>>;

/// What a program inherits from the call that starts it, in place of this process's own settings.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub environment: Environment,
    pub umask: Option<u32>,
    pub runas: Option<String>,
}
