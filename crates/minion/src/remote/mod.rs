//! What a job gets from its master: requests, files and pillar.

mod file_order;
mod files;
mod pillar;
mod progress;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_function::Context;
use brine_function::services::{Grains, MasterLink};
use brine_value::{Map, OneOrMany, Value, map};
use brine_wire::client::{self, Channel, Credentials, Failure};
pub use files::RemoteFiles;
pub use pillar::{RemotePillar, pillar_from, pillar_request};
pub use progress::Reporter;

use crate::Origin;

/// How long a job waits for a master that is away, as one that the job has just restarted is.
pub const PATIENCE: Duration = Duration::from_mins(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Room for the envelope around a return.
const ENVELOPE_BYTES: usize = 8 << 10;

#[derive(Clone)]
pub struct Master {
    /// As the configuration has it.
    pub name: String,
    pub channel: Arc<Channel>,
}

impl Master {
    pub fn new(
        name: &str,
        config: &Config,
        grains: &dyn Grains,
        credentials: Option<Credentials>,
    ) -> Result<Self> {
        let mut settings = client::Settings::new(name, &config.raw)?;
        let named = config.setting::<OneOrMany<String>>("autosign_grains")?.unwrap_or_default();
        settings.autosign_grains = named.iter().map(|grain| (grain, grains.get(grain))).collect();
        Ok(Self { name: name.into(), channel: Arc::new(Channel::new(settings, credentials)) })
    }
}

/// A master's name, and another process's sign-in to it.
pub type Contact = (String, Option<Credentials>);

/// The job's own master, and all that are in use.
#[derive(Clone)]
pub struct Link {
    /// The job's own, followed by those that it fails over to.
    group: Arc<[Master]>,
    /// Which of these is asked.
    turn: Arc<AtomicUsize>,
    all: Arc<[Master]>,
}

impl Link {
    /// The first of `masters` is the job's own.
    pub fn to(
        config: &Config,
        grains: &dyn Grains,
        masters: Vec<Contact>,
        stand_ins: Vec<Contact>,
    ) -> Result<Option<Self>> {
        let master = |(name, credentials): Contact| Master::new(&name, config, grains, credentials);
        let all: Arc<[Master]> = masters.into_iter().map(master).collect::<Result<_>>()?;
        let Some(own) = all.first().cloned() else { return Ok(None) };
        let group = [Ok(own)].into_iter().chain(stand_ins.into_iter().map(master));
        Ok(Some(Self { group: group.collect::<Result<_>>()?, turn: Arc::default(), all }))
    }

    pub fn name(&self) -> &str {
        &self.current().name
    }

    pub fn channel(&self) -> &Channel {
        &self.current().channel
    }

    fn current(&self) -> &Master {
        &self.group[self.turn.load(Ordering::Relaxed)]
    }

    pub fn is_brine(&self) -> Result<bool> {
        self.patiently(|channel| Ok(channel.credentials()?.is_brine()))
    }

    /// If the master is away or shuts this minion out, the next request goes to its stand-in.
    pub fn once<T>(&self, ask: impl FnOnce(&Channel) -> Result<T, Failure>) -> Result<T, Failure> {
        let turn = self.turn.load(Ordering::Relaxed);
        ask(&self.group[turn].channel).inspect_err(|failure| {
            if !matches!(failure, Failure::Failed(_)) {
                self.turn.store((turn + 1) % self.group.len(), Ordering::Relaxed);
            }
        })
    }

    /// For what does no harm if it arrives twice.
    pub fn patiently<T>(&self, ask: impl Fn(&Channel) -> Result<T, Failure>) -> Result<T> {
        let mut first_failure = None;
        loop {
            let is_stand_in = self.turn.load(Ordering::Relaxed) != 0;
            let may_pass = |failure: &Failure| match failure {
                Failure::Unreachable(_) => true,
                Failure::Failed(_) => false,
                _ => is_stand_in,
            };
            match self.once(&ask) {
                Err(failure)
                    if may_pass(&failure)
                        && first_failure.get_or_insert_with(Instant::now).elapsed() < PATIENCE =>
                {
                    tracing::debug!("Waiting for the master: {failure}");
                    std::thread::sleep(RETRY_PAUSE);
                }
                answer => return Ok(answer?),
            }
        }
    }
}

impl MasterLink for Link {
    fn request(&self, command: &str, fields: Map) -> Result<Value> {
        Ok(self.once(|channel| channel.request(command, fields))?)
    }

    fn query(&self, command: &str, fields: Map) -> Result<Value> {
        self.patiently(|channel| channel.request(command, fields.clone()))
    }

    fn tell_all(&self, command: &str, fields: Map) -> Result<()> {
        let mut told = self.request(command, fields.clone()).map(drop);
        for other in self.all.iter().filter(|other| other.name != self.group[0].name) {
            match other.channel.request(command, fields.clone()) {
                Ok(_) => told = Ok(()),
                Err(failure) => tracing::warn!("{} did not get `{command}`: {failure}", other.name),
            }
        }
        told
    }

    fn via(&self, master: &str) -> Result<Arc<dyn MasterLink>> {
        let is_meant = |one: &&Master| one.name == master || one.channel.settings().host == master;
        let own = self.all.iter().find(is_meant);
        let own = own.explain(|| format!("`{master}` is not one of this minion's masters"))?;
        Ok(Arc::new(Self {
            group: [own.clone()].into(),
            turn: Arc::default(),
            all: Arc::clone(&self.all),
        }))
    }

    fn external_tops(&self, cx: &Context) -> Result<Map> {
        if self.is_brine()? {
            return Ok(Map::new());
        }
        let (grains, mut opts) = (cx.grains().all(), cx.config().raw.clone());
        opts.extend(map! { "grains" => &grains, "pillar" => &cx.pillar().data });
        let tops = self.query("_master_tops", map! { "grains" => grains, "opts" => opts })?;
        Ok(tops.as_map().cloned().unwrap_or_default())
    }
}

/// Sends a job's return. Success means that the master has it.
pub fn deliver(channel: &Channel, origin: Origin, mut load: Map) -> Result<(), Failure> {
    // Salt lists a job that it did not publish only if it names the job itself. Brine needs the id to spot a repeat.
    if origin != Origin::Published && !channel.credentials()?.is_brine() {
        load.insert("jid", "req");
    }
    let (size, limit) = (brine_wire::pack(&(&load).into())?.len(), channel.max_message_size()?);
    if size.saturating_add(ENVELOPE_BYTES) > limit {
        let reason = format!("The return has {size} bytes, and `max_message_size` is {limit}");
        load.extend(
            map! { "return" => reason, "retcode" => 1, "success" => false, "out" => "nested" },
        );
    }
    channel.request("_return", load).map(drop)
}
