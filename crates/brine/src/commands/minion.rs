//! `salt-minion`: the daemon that takes jobs from masters, and the workers that it starts.

use std::ffi::OsString;
use std::sync::Arc;

use brine_config::Config;
use brine_diagnostic::Diagnostic;
use brine_minion::daemon;
use brine_minion::worker::Worker;
use brine_reactor::Reflexes;
use brine_value::Map;
use clap::Parser;

use crate::commands::master::fleets;
use crate::daemon::{DaemonOptions, PidFile};
use crate::exit::{Ending, Status};
use crate::{identity, logging, options, session};

/// Runs the jobs that masters send
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn run(words: Vec<OsString>) -> Ending {
    // With huge pages, an idle daemon's few allocations would take three times the memory.
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let Options { daemon: options } = options::parse("salt-minion", words)?;
    let usage = |problem: Diagnostic| Status::USAGE.because(problem);
    let (folder, mut overrides) = (options.common.config_dir(), options.settings()?);
    overrides.insert("__cli", "salt-minion");
    let load = move || Config::load(&folder, overrides.clone());
    let config = Arc::new(load().map_err(usage)?);
    daemon::check(&config).map_err(usage)?;
    if options.hands_over()? {
        return Ok(Status::SUCCESS);
    }
    // Init scripts look for this name, which a start as `brine minion` or with `--daemon` does not give.
    let _ = std::fs::write("/proc/self/comm", "salt-minion");
    identity::assume(&config.raw)?;
    logging::start(&config.raw, &config.warnings).map_err(usage)?;

    let own_fleet = || fleets::loopback(Arc::clone(&config), Map::new(), None);
    let reflexes = Reflexes::configured(&config, own_fleet).map_err(usage)?;
    let mut pid_file = None;
    let served = daemon::run(session::FOR_MINION, Arc::clone(&config), Box::new(load), || {
        pid_file = Some(PidFile::write(&config));
        crate::rest::when_idle();
        reflexes.start();
        tracing::info!("The minion {} has started", config.id);
    });
    served.inspect_err(|problem| tracing::error!("{problem}")).map_err(|_| Status::FAILURE)?;
    Ok(Status::SUCCESS)
}

/// The job's id is on the command line only for process lists to show.
pub fn run_worker(_words: Vec<OsString>) -> Ending {
    let worker = Worker::receive()?;
    logging::start(&worker.config.raw, &[])?;
    let handed_in = worker.run(session::FOR_MINION);
    handed_in.inspect_err(|problem| tracing::error!("{problem}")).map_err(|_| Status::FAILURE)?;
    Ok(Status::SUCCESS)
}
