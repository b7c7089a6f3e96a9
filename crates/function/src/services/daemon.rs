//! The minion of this machine, as a job or a command sees it.

use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_value::Map;

/// An optional service. Every method also works while `salt-minion` is not running.
pub trait Daemon: Send + Sync {
    /// Returns once the daemon gives later jobs the new data.
    fn refresh(&self, what: Refresh) -> Result<()>;

    /// Each job's publish load with its `pid`, leaving out the caller's own.
    fn running_jobs(&self) -> Result<Vec<Map>>;

    /// The hosts from which jobs can arrive right now.
    fn connected_masters(&self) -> Result<Vec<String>>;

    /// Fires an event on the minion's own bus. False if there is no daemon to hear it.
    fn fire(&self, tag: &str, data: Map) -> Result<bool>;

    /// Whether any master answers at `HOST` or `HOST:PORT`.
    fn reaches(&self, master: &str) -> bool;

    /// The fingerprint of a public key in `pki_dir`, if that file exists.
    fn key_fingerprint(&self, file: &str, algorithm: Algorithm) -> Result<Option<String>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refresh {
    pub grains: bool,
    pub pillar: bool,
}
