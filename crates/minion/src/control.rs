//! The socket on which jobs and commands reach the daemon, and their side of it.
//!
//! Each request has a connection of its own, so it finds whichever daemon is running. A message is a version byte
//! and msgpack.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_function::services::{Daemon, Refresh};
use brine_host::digest::Algorithm;
use brine_schedule::{Edit, Entries, Table, Tables};
use brine_value::{Map, Value};
use brine_wire::bus::{Event, Sockets};
use brine_wire::client::{self, Channel};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Job;
use crate::spool::Spool;

const VERSION: u8 = 1;
/// Long enough for a slow pillar.
const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Refresh {
        grains: bool,
        pillar: bool,
    },
    ConnectedMasters,
    /// Whether the daemon could start again from the files as they are now.
    CheckConfiguration,
    Entries(Table),
    Edit(Table, Edit),
    RunScheduled(String),
    StateRunEnded,
}

pub type Answer = Result<Value, String>;

pub fn socket_path(sock_dir: &Path, id: &str) -> PathBuf {
    let mut hash = Algorithm::Sha256.hex(id);
    hash.truncate(10);
    sock_dir.join(format!("minion_control_{hash}.ipc"))
}

pub fn send(mut stream: &UnixStream, message: &impl Serialize) -> Result<()> {
    Ok(stream.write_all(&[vec![VERSION], rmp_serde::to_vec_named(message)?].concat())?)
}

pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> Result<T> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let (mut stream, mut version) = (std::io::BufReader::new(stream), [0]);
    stream.read_exact(&mut version)?;
    if version != [VERSION] {
        bail!("the other side is a release of Brine that speaks another protocol");
    }
    Ok(rmp_serde::from_read(stream)?)
}

/// Whether a load's `fun` is, or includes, a function of the `state` module.
pub fn is_state_run(function: &Value) -> bool {
    function.as_items().iter().any(|name| name.to_text().starts_with("state."))
}

/// The daemon that has this configuration, if one is running.
pub struct LocalDaemon(pub Arc<Config>);

impl LocalDaemon {
    pub fn is_running(&self) -> bool {
        self.connect().is_some()
    }

    /// Lets the beacons know of a job that may have changed what they watch, or their code.
    pub fn announce_end(&self, job: &Job) {
        let told = match job.load.get("fun") {
            Some(function) if is_state_run(function) => self.ask(&Request::StateRunEnded).map(drop),
            Some(function) if function.to_text().contains("saltutil.sync_") => {
                self.fire("beacons_refresh", Map::new()).map(drop)
            }
            _ => Ok(()),
        };
        if let Err(problem) = told {
            tracing::debug!("The daemon does not know that job {} has ended: {problem}", job.jid);
        }
    }

    fn order(&self, request: &Request) -> Result<()> {
        self.ask(request)?.is_truthy().then_some(()).explain(|| "salt-minion is not running")
    }

    fn folder(&self, setting: &str) -> Result<PathBuf> {
        self.0.setting(setting)?.explain(|| format!("the setting `{setting}` is empty"))
    }

    fn connect(&self) -> Option<UnixStream> {
        UnixStream::connect(socket_path(&self.folder("sock_dir").ok()?, &self.0.id)).ok()
    }

    /// Null if there is no daemon.
    fn ask(&self, request: &Request) -> Result<Value> {
        let Some(stream) = self.connect() else { return Ok(Value::Null) };
        let answer = send(&stream, request).and_then(|()| receive::<Answer>(&stream));
        answer.explain(|| "the minion's daemon did not answer")?.map_err(Diagnostic::new)
    }
}

impl Tables for LocalDaemon {
    fn entries(&self, table: Table) -> Result<Option<Entries>> {
        let parts: Option<Vec<Map>> = self.ask(&Request::Entries(table))?.parse()?;
        let parts = parts.and_then(|parts| <[Map; 3]>::try_from(parts).ok());
        Ok(parts.map(|[own, pillar, status]| Entries { own, pillar, status }))
    }

    fn edit(&self, table: Table, edit: Edit) -> Result<()> {
        self.order(&Request::Edit(table, edit))
    }

    fn run_job(&self, name: &str) -> Result<()> {
        self.order(&Request::RunScheduled(name.into()))
    }
}

impl Daemon for LocalDaemon {
    fn refresh(&self, Refresh { grains, pillar }: Refresh) -> Result<()> {
        self.ask(&Request::Refresh { grains, pillar }).map(drop)
    }

    fn running_jobs(&self) -> Result<Vec<Map>> {
        let (mut jobs, own) =
            (Spool::in_cache(&self.0.cachedir).running(), std::process::id().into());
        jobs.retain(|job| job.get("pid") != Some(&own));
        Ok(jobs)
    }

    fn connected_masters(&self) -> Result<Vec<String>> {
        Ok(self.ask(&Request::ConnectedMasters)?.parse::<Option<_>>()?.unwrap_or_default())
    }

    fn check_configuration(&self) -> Result<()> {
        self.ask(&Request::CheckConfiguration).map(drop)
    }

    fn fire(&self, tag: &str, data: Map) -> Result<bool> {
        let bus = Sockets::of_minion(&self.folder("sock_dir")?, &self.0.id);
        Ok(bus.fire(&Event::new(tag, data)).is_ok())
    }

    fn reaches(&self, master: &str) -> bool {
        client::Settings::new(master, &self.0.raw)
            .is_ok_and(|settings| Channel::new(settings, None).is_reachable())
    }

    fn key_fingerprint(&self, file: &str, algorithm: Algorithm) -> Result<Option<String>> {
        let pem = brine_host::fs::read_if_exists(self.folder("pki_dir")?.join(file))?;
        Ok(pem
            .map(|pem| brine_wire::crypto::fingerprint(&String::from_utf8_lossy(&pem), algorithm)))
    }
}
