//! The minion of this machine, as a job or a command sees it.

use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_value::Map;

use crate::Context;

/// An optional service. Every method also works while `salt-minion` is not running.
pub trait Daemon: Send + Sync {
    /// Returns once the daemon gives later jobs the new data.
    fn refresh(&self, what: Refresh) -> Result<()>;

    /// Each job's publish load with its `pid`, leaving out the caller's own.
    fn running_jobs(&self) -> Result<Vec<Map>>;

    /// The hosts from which jobs can arrive right now.
    fn connected_masters(&self) -> Result<Vec<String>>;

    /// Fails if the daemon is running, and could not start again from its files as they are now.
    fn check_configuration(&self) -> Result<()>;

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

/// An optional service: the running job's `__pub_` arguments.
pub struct JobDetails(pub Map);

impl Context {
    /// Gets grains or pillar afresh, for the rest of this job and for the daemon's later ones.
    pub fn refresh(&self, what: Refresh) {
        if what.grains {
            self.grains().refresh();
        }
        if what.pillar {
            self.scope().pillar.forget();
        }
        let daemon = self.session().services.get::<dyn Daemon>();
        if let Some(Err(problem)) = daemon.map(|daemon| daemon.refresh(what)) {
            tracing::warn!("Later jobs may get old grains or pillar: {problem}");
        }
    }
}
