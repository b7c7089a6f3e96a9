//! A fleet of one: the minion of this machine, whose jobs run in this process.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::{FleetJob, FleetTarget, JobUpdate, Published};
use brine_function::{Context, Shelf};
use brine_names::{Jid, MinionId};
use brine_target::{Kind, Target};
use brine_top::ThisMinion;
use brine_value::{Map, Value, map};
use brine_wire::bus::Sockets;

use crate::{Client, Presence};

/// Jobs may start jobs, each with a context of its own, so only a count can tell that they never end.
const MOST_AT_ONCE: usize = 64;
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Takes a publish load and gives the return load.
pub type RunJob = fn(Arc<Config>, Map, Option<Arc<Shelf>>) -> Result<Map>;

pub struct Loopback {
    /// The minion's settings.
    pub config: Arc<Config>,
    /// That of the state run that asks, whose lock the jobs then share.
    pub memory: Option<Arc<Shelf>>,
    pub run: RunJob,
}

impl Loopback {
    pub(crate) fn bus(&self) -> Result<Sockets> {
        let folder: PathBuf =
            self.config.setting("sock_dir")?.explain(|| "the setting `sock_dir` is empty")?;
        Ok(Sockets::of_minion(&folder, &self.config.id))
    }

    pub(crate) fn presence(&self) -> Result<Presence> {
        let minion = MinionId::new(&self.config.id)?;
        Ok(Presence { minion, is_brine: true, connected: true, address: None, last_seen: None })
    }

    /// The answer has no job id.
    pub(crate) fn select(&self, client: &Client, target: &FleetTarget) -> Result<Published> {
        let kind: Kind = Value::from(&target.kind).parse().explain(|| "the kind of target")?;
        let delimiter = target.delimiter.as_deref().unwrap_or(":");
        let target = Target::parse(kind, &target.expression, delimiter, &client.config.nodegroups)?;
        let cx = Context::new((client.library.own_session)(Arc::clone(&self.config))?);
        let id = self.config.id.as_str();
        Ok(Published {
            jid: None,
            minions: target
                .matches(&ThisMinion::new(&cx))
                .then(|| id.to_owned())
                .into_iter()
                .collect(),
            missing: target
                .listed_ids()
                .into_iter()
                .filter(|listed| *listed != id)
                .map(String::from)
                .collect(),
        })
    }

    /// Any batch or subset of one minion is that minion.
    pub(crate) fn follow(
        &self,
        client: &Client,
        job: &FleetJob,
        hear: &mut dyn FnMut(JobUpdate),
    ) -> Result<()> {
        let mut published = self.select(client, &job.target)?;
        if published.minions.is_empty() {
            hear(JobUpdate::Published(published));
            return Ok(());
        }
        let jid = job.jid.as_deref().map_or_else(|| Ok(Jid::generate()), Jid::new)?;
        published.jid = Some(jid.to_string());
        hear(JobUpdate::Published(published));

        let mut load = job.options.clone();
        load.extend(map! {
            "fun" => &job.function, "arg" => &job.arguments, "jid" => &jid,
            "tgt" => &job.target.expression, "tgt_type" => &job.target.kind,
        });
        let _turn = Turn::take()?;
        let returned = (self.run)(Arc::clone(&self.config), load, self.memory.clone())?;
        hear(JobUpdate::Returned(self.config.id.to_string(), crate::jobs::returned(&returned)));
        Ok(())
    }
}

struct Turn;

impl Turn {
    fn take() -> Result<Self> {
        let (others, turn) = (RUNNING.fetch_add(1, Ordering::Relaxed), Self);
        if others >= MOST_AT_ONCE {
            bail!(
                "{MOST_AT_ONCE} jobs are running on this machine; does an orchestration start itself?"
            );
        }
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}
