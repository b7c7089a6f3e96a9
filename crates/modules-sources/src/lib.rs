//! etcd, sdb and git remotes as functions, states and runners.

mod etcd;
mod git;
mod sdb;

use brine_function::Module;

pub use sdb::follow_link;

pub static MODULES: &[Module] = &[etcd::MODULE, sdb::MODULE];

/// For `salt-run`, whose context has the master's configuration.
pub static RUNNERS: &[Module] = &[git::FILESERVER, git::GIT_PILLAR, sdb::MODULE];
