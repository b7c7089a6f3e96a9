//! Finding the fleet that a command works on: a master's, or this machine alone.

use std::sync::Arc;

use brine_client::{Client, Loopback};
use brine_config::Config;
use brine_diagnostic::Result;
use brine_function::services::{Fleet, Fleets};
use brine_function::{Context, Shelf};
use brine_minion::{Caller, Job};
use brine_value::{Map, map};

use super::shared;
use crate::session;

pub const FLEETS: Fleets = Fleets { nearest, own_machine };

/// For `salt-run`: the master's client, unless this machine is masterless and has no master in use.
pub fn client_for_runners(config: &Arc<Config>, overrides: Map) -> Result<Client> {
    let master = shared::client(config)?;
    if master.is_in_use() {
        return Ok(master);
    }
    // With an id given, a minion's file that turns out not to be masterless leaves no id cached.
    let peek = Config::load(&config.config_dir, map! { "id" => &config.id });
    if !peek.is_ok_and(|minion| minion.masterless) {
        return Ok(master);
    }
    loopback(Arc::new(Config::load(&config.config_dir, Map::new())?), overrides, None)
}

/// A client whose only minion is the one that `minion` describes.
pub fn loopback(minion: Arc<Config>, overrides: Map, memory: Option<Arc<Shelf>>) -> Result<Client> {
    let client = shared::client(&Arc::new(minion.as_own_master(overrides)?))?;
    Ok(client.looping_back(Loopback { config: minion, memory, run: run_job }))
}

/// The context of the master whose files are beside those of `cx`.
pub fn master_context(cx: &Context) -> Result<Context> {
    master_beside(cx)?.daemon_context()
}

fn master_beside(cx: &Context) -> Result<Client> {
    shared::client(&Arc::new(Config::load_master(&cx.config().config_dir, Map::new())?))
}

fn nearest(cx: &Context) -> Result<Arc<dyn Fleet>> {
    let master = master_beside(cx)?;
    if cx.config().masterless && !master.is_in_use() {
        own_machine(cx)
    } else {
        Ok(Arc::new(master))
    }
}

fn own_machine(cx: &Context) -> Result<Arc<dyn Fleet>> {
    let (minion, memory) = (Arc::clone(&cx.session().config), Arc::clone(&cx.scope().memory));
    Ok(Arc::new(loopback(minion, Map::new(), Some(memory))?))
}

fn run_job(config: Arc<Config>, load: Map, memory: Option<Arc<Shelf>>) -> Result<Map> {
    let job = Job { master: None, ..Job::published(load, "")? };
    Caller::run_inside(session::FOR_MINION, config, &job, memory)
}
