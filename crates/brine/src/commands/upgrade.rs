//! What an upgrade runs: its guard, and the probes that one release sends another.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use brine_api::Api;
use brine_config::Config;
use brine_diagnostic::{Result, error};
use brine_function::services::Daemon;
use brine_install::probe::Reach;
use brine_install::upgrade::Journal;
use brine_install::{CONFIG_FOLDER, Layout};
use brine_minion::LocalDaemon;
use brine_value::{Map, map};

use crate::commands::master::shared;
use crate::exit::{Ending, Status};
use crate::printer::print_line;
use crate::{identity, logging};

pub fn guard(_words: Vec<OsString>) -> Ending {
    brine_install::upgrade::guard(&Layout::standard(), |journal| {
        print_line(journal.comment()).ok();
        if let Err(problem) = announce(journal) {
            print_line(format!("No event tells the master: {problem}")).ok();
        }
    })?;
    Ok(Status::SUCCESS)
}

pub fn probe(words: Vec<OsString>) -> Ending {
    let words: Vec<_> = words.iter().filter_map(|word| word.to_str()).collect();
    let folder = Path::new(CONFIG_FOLDER);
    // With an id given, loading does not detect one and store it.
    let overrides = map! { "id" => "unused" };
    let config = match words[..] {
        ["minion"] => return print_line(reach()?.to_string()).map(|()| Status::SUCCESS),
        ["configuration", "minion"] => {
            let config = Arc::new(Config::load(folder, overrides)?);
            brine_minion::daemon::check(&config).map(|()| config)?
        }
        ["configuration", "api"] => {
            let config = Arc::new(Config::load_master(folder, overrides)?);
            Api::new(Arc::clone(&config), shared::client(&config)?).map(|_| config)?
        }
        ["configuration", "master"] => {
            let config = Arc::new(Config::load_master(folder, overrides)?);
            brine_master::check(&config).map(|()| config)?
        }
        _ => return Err(Status::USAGE.because(error!("brine probe: unknown question"))),
    };
    logging::check(&config.raw)?;
    identity::check(&config.raw)?;
    Ok(Status::SUCCESS)
}

fn reach() -> Result<Reach> {
    let minion = minion()?;
    Ok(match minion.connected_masters()?[..] {
        [_, ..] => Reach::Connected,
        [] if minion.is_running() => Reach::Running,
        [] => Reach::Stopped,
    })
}

/// The daemon keeps the event until a master takes it.
fn announce(journal: &Journal) -> Result<()> {
    let tag = format!("brine/upgrade/{}", journal.step);
    minion()?.fire("fire_master", map! { "tag" => tag, "data" => journal.report() }).map(drop)
}

fn minion() -> Result<LocalDaemon> {
    Ok(LocalDaemon(Arc::new(Config::load(Path::new(CONFIG_FOLDER), Map::new())?)))
}
