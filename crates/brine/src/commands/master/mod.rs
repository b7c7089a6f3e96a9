//! `salt-master`: the daemon that minions connect to.

pub mod fleets;
pub mod shared;

use std::ffi::OsString;
use std::sync::Arc;

use brine_client::Client;
use brine_config::Config;
use brine_diagnostic::{Diagnostic, Result};
use brine_function::services::{Fleet, Grains, MasterCall};
use brine_function::{Arguments, Session};
use brine_master::Library;
use brine_reactor::Reflexes;
use brine_value::Value;
use clap::Parser;

use crate::daemon::{DaemonOptions, PidFile};
use crate::exit::{Ending, Status};
use crate::{identity, logging, options, session};

/// Serves jobs, files and pillar to minions
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let Options { daemon } = options::parse("salt-master", words)?;
    let usage = |problem: Diagnostic| Status::USAGE.because(problem);
    let config = Arc::new(
        Config::load_master(&daemon.common.config_dir(), daemon.settings()?).map_err(usage)?,
    );
    if daemon.hands_over()? {
        return Ok(Status::SUCCESS);
    }
    identity::assume(&config.raw)?;
    logging::start(&config.raw, &config.warnings).map_err(usage)?;

    brine_files::git::keep_fresh(&config).map_err(usage)?;
    let library = Box::new(BuiltIn(shared::client(&config)?));
    let reflexes = Reflexes::configured(&config, || shared::client(&config)).map_err(usage)?;
    let mut pid_file = None;
    let served = brine_master::run(Arc::clone(&config), library, || {
        pid_file = Some(PidFile::write(&config));
        crate::rest::when_idle();
        reflexes.start();
        tracing::info!("The master is ready");
    });
    served.inspect_err(|problem| tracing::error!("{problem}")).map_err(|_| Status::FAILURE)?;
    Ok(Status::SUCCESS)
}

struct BuiltIn(Client);

impl Library for BuiltIn {
    fn session(&self, config: Arc<Config>, grains: Arc<dyn Grains>) -> Session {
        self.0.plug_into(session::local(config, grains))
    }

    fn run_runner(&self, name: &str, arguments: &Arguments) -> Result<Value> {
        Ok(self.0.run_runner(&MasterCall::new(name, arguments.clone()))?.value)
    }
}
