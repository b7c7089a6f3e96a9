//! Refusing a restart after which one of Salt's daemons would stay down.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use brine_config::Layers;
use brine_diagnostic::{Diagnostic, Explain, Result};
use brine_value::{List, map};

use super::Daemon;
use crate::Context;

const MASTER_FILE: &str = "/etc/salt/master";
const PATIENCE: Duration = Duration::from_secs(60);

impl Context {
    /// Fails if `service` is the minion, the master or the API, and could not start from its files as they are now.
    pub fn check_before_restart(&self, service: &str) -> Result<()> {
        let name = service.trim_end_matches('/').rsplit('/').next().unwrap_or(service);
        let Some(role) = name.trim_end_matches(".service").strip_prefix("salt-") else {
            return Ok(());
        };
        let checked = match (role, self.session().services.get::<dyn Daemon>()) {
            ("minion", Some(daemon)) => daemon.check_configuration(),
            ("master" | "api", _) => self.check_master_files(role),
            _ => Ok(()),
        };
        checked
            .explain(|| format!("the {role} was not restarted, because it could not start again"))
    }

    /// Brine's daemon is asked itself. Salt's accepts settings that Brine refuses, so its files are only parsed.
    fn check_master_files(&self, role: &str) -> Result<()> {
        let is_denied = |problem: std::io::Error| problem.kind() != std::io::ErrorKind::NotFound;
        let program = self.which(format!("salt-{role}")).and_then(|link| link.canonicalize().ok());
        if File::open(MASTER_FILE).is_err_and(is_denied) {
            return Ok(());
        }
        if let Some(brine) = program.filter(|program| program.ends_with("brine")) {
            let probe = self.command(brine).args(["probe", "configuration", role]);
            let answer = probe.timeout(PATIENCE).run()?;
            return match answer.error_text() {
                _ if answer.success() => Ok(()),
                complaint if complaint.is_empty() => Err(answer.failure()),
                complaint => Err(Diagnostic::new(complaint)),
            };
        }
        let defaults = map! { "default_include" => "master.d/*.conf", "include" => List::new() };
        Layers::read(Path::new(MASTER_FILE), defaults).map(drop)
    }
}
