//! `salt-api`: the HTTP front of this machine's master.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use brine_api::Api;
use brine_config::Config;
use brine_diagnostic::{Diagnostic, Result};
use clap::Parser;

use crate::commands::master::shared;
use crate::daemon::{DaemonOptions, PidFile};
use crate::exit::{Ending, Status};
use crate::{identity, logging, options};

/// The master's setting, the one that salt-api has in its place, and that one's default.
const OWN_FILES: [(&str, &str, &str); 2] = [
    ("log_file", "api_logfile", "/var/log/salt/api"),
    ("pidfile", "api_pidfile", "/var/run/salt-api.pid"),
];

/// Serves this master's jobs, runners, keys and events over HTTP
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let Options { daemon } = options::parse("salt-api", words)?;
    let usage = |problem: Diagnostic| Status::USAGE.because(problem);
    let config = Arc::new(configuration(&daemon).map_err(usage)?);
    let api = Api::new(Arc::clone(&config), shared::client(&config)?).map_err(usage)?;
    if daemon.hands_over()? {
        return Ok(Status::SUCCESS);
    }
    identity::assume(&config.raw)?;
    logging::start(&config.raw, &config.warnings).map_err(usage)?;

    let mut pid_file = None;
    let served = api.run(|| {
        pid_file = Some(PidFile::write(&config));
        crate::rest::when_idle();
        tracing::info!("salt-api is ready");
    });
    served.inspect_err(|problem| tracing::error!("{problem}")).map_err(|_| Status::FAILURE)?;
    Ok(Status::SUCCESS)
}

fn configuration(daemon: &DaemonOptions) -> Result<Config> {
    let (folder, mut overrides) = (daemon.common.config_dir(), daemon.settings()?);
    let masters = Config::load_master(&folder, overrides.clone())?;
    for (name, own_name, default) in OWN_FILES {
        if !overrides.contains_key(name) {
            overrides.insert(name, masters.setting(own_name)?.unwrap_or(PathBuf::from(default)));
        }
    }
    Config::load_master(&folder, overrides)
}
