//! Commanding the master of this machine: its jobs, keys, runners and events.
//!
//! Jobs go through the daemon's control socket. Keys and the job store are read and written directly, so they
//! need no running daemon.

mod batch;
mod calls;
pub mod copy;
mod jobs;
pub mod keys;
mod loopback;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_function::services::{
    Events, Fleet, FleetJob, FleetTarget, Grains, JobUpdate, MasterCall, Published,
};
use brine_function::{Context, Registry, Reply, Session};
use brine_names::{Jid, MinionId};
use brine_store::{Cluster, Keys, Standing, Store, targeting};
use brine_value::Map;
use brine_wire::bus::{Event, Listener, Sockets};
pub use brine_wire::control::{Login, Presence};
pub use calls::{Kind, is_worth_repeating};
pub use jobs::is_refusal;
pub use loopback::Loopback;

/// The functions that a master runs, which this crate does not know itself.
#[derive(Clone, Copy)]
pub struct Library {
    pub runners: Registry,
    pub wheel: Registry,
    /// A session with the minion functions, and this machine's own files, pillar and grains.
    pub own_session: fn(Arc<Config>) -> Result<Session>,
    /// The same, with another minion's grains.
    pub session_for: fn(Arc<Config>, Arc<dyn Grains>) -> Session,
}

/// Is told beforehand of each job and event that a client causes.
pub trait Witness: Send + Sync {
    fn publishing(&self, jid: &str);

    fn firing(&self, tag: &str);
}

/// The [`Fleet`] of the master that a configuration describes.
#[derive(Clone)]
pub struct Client {
    config: Arc<Config>,
    library: Library,
    sock_dir: PathBuf,
    pki_dir: PathBuf,
    cluster: Option<Cluster>,
    login: Option<Login>,
    loopback: Option<Arc<Loopback>>,
    witness: Option<Arc<dyn Witness>>,
    /// How many runners are running around this client's user.
    depth: u32,
}

impl Client {
    pub fn new(config: Arc<Config>, library: Library) -> Result<Self> {
        let folder =
            |name: &str| config.setting(name)?.explain(|| format!("the setting `{name}` is empty"));
        let (sock_dir, pki_dir) = (folder("sock_dir")?, folder("pki_dir")?);
        Ok(Self {
            sock_dir,
            pki_dir,
            cluster: Cluster::configured(&config)?,
            config,
            library,
            login: None,
            loopback: None,
            witness: None,
            depth: 0,
        })
    }

    /// A client whose jobs the master records under a user's name, and holds to that user's permissions.
    #[must_use]
    pub fn acting_for(&self, login: Login) -> Self {
        Self { login: Some(login), ..self.clone() }
    }

    /// A client that needs no master: its jobs and events are those of one minion on this machine.
    #[must_use]
    pub fn looping_back(self, loopback: Loopback) -> Self {
        Self { loopback: Some(Arc::new(loopback)), ..self }
    }

    /// The witness also hears of what the client's runners do.
    #[must_use]
    pub fn witnessed_by(&self, witness: Arc<dyn Witness>) -> Self {
        Self { witness: Some(witness), ..self.clone() }
    }

    /// The only minion, if this client loops back.
    pub fn loopback_id(&self) -> Option<&str> {
        self.loopback.as_ref().map(|loopback| loopback.config.id.as_str())
    }

    /// The settings of the daemon whose bus this client uses.
    pub fn daemon_config(&self) -> &Arc<Config> {
        self.loopback.as_ref().map_or(&self.config, |loopback| &loopback.config)
    }

    /// A fresh context with that daemon's settings, and this machine's own files and pillar.
    pub fn daemon_context(&self) -> Result<Context> {
        let session = (self.library.own_session)(Arc::clone(self.daemon_config()))?;
        Ok(Context::new(self.plug_into(session)))
    }

    /// Whether the master is running, or has minions and is only down.
    pub fn is_in_use(&self) -> bool {
        self.is_master_running()
            || self.cluster.is_some()
            || self.keys().list(Standing::Accepted).is_ok_and(|ids| !ids.is_empty())
    }

    /// The one that runners and wheel functions find in their context.
    pub fn of(cx: &Context) -> Result<Arc<Self>> {
        cx.session().services.get().explain(|| "this function runs only on a master")
    }

    /// Lets a session's functions command this master.
    pub fn plug_into(&self, session: Session) -> Session {
        let client = Arc::new(self.clone());
        session.services.put::<dyn Fleet>(client.clone());
        session.services.put(client);
        session
    }

    /// The context in which the master compiles a minion's pillar.
    pub fn context_for(&self, minion: &str, grains: Map) -> Context {
        let config = Arc::new(self.config.on_behalf_of(minion));
        Context::new(self.plug_into((self.library.session_for)(config, Arc::new(grains))))
    }

    /// `None` for a master that stands alone.
    pub fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()
    }

    pub fn keys(&self) -> Keys {
        Keys::new(&self.pki_dir).shared_in(self.cluster.clone())
    }

    pub fn store(&self) -> Result<Store> {
        if let Some(cluster) = &self.cluster {
            return Ok(cluster.store().clone());
        }
        brine_host::fs::makedirs(&self.config.cachedir)?;
        Store::open(&self.config.cachedir)
    }

    /// The accepted minions that a target names by the data in `store`, with no help from the daemon.
    pub fn select(&self, store: &Store, target: &FleetTarget) -> Result<Vec<MinionId>> {
        let keys = self.keys();
        let fleet = targeting::Fleet { keys: &keys, store, nodegroups: &self.config.nodegroups };
        let selector =
            fleet.parse(&target.kind, &target.expression, target.delimiter.as_deref())?;
        Ok(fleet.select(&selector.target)?.matched)
    }

    /// Gives the job its id beforehand, if a witness is to know it.
    fn witnessed(&self, job: &FleetJob) -> FleetJob {
        let mut job = job.clone();
        if let Some(witness) = &self.witness {
            witness.publishing(job.jid.get_or_insert_with(|| Jid::generate().to_string()));
        }
        job
    }

    fn bus(&self) -> Result<Sockets> {
        self.loopback
            .as_ref()
            .map_or_else(|| Ok(Sockets::of_master(&self.sock_dir)), |loopback| loopback.bus())
    }

    /// For events about work that goes ahead whether or not the daemon is running.
    fn announce(&self, tag: &str, data: Map) {
        if let Err(problem) = self.fire(tag, data) {
            tracing::debug!("The event {tag} is not fired: {problem}");
        }
    }
}

impl Fleet for Client {
    fn matching(&self, target: &FleetTarget) -> Result<Vec<String>> {
        match &self.loopback {
            Some(loopback) => Ok(loopback.select(self, target)?.minions),
            None => self.ask_who_matches(target),
        }
    }

    fn publish(&self, job: &FleetJob) -> Result<Published> {
        match &self.loopback {
            Some(_) => Ok(self.gather(job)?.published),
            None => batch::publish(self, &self.witnessed(job)),
        }
    }

    fn follow(&self, job: &FleetJob, hear: &mut dyn FnMut(JobUpdate)) -> Result<()> {
        let job = &self.witnessed(job);
        match &self.loopback {
            Some(loopback) => loopback.follow(self, job, hear),
            None => batch::follow(self, job, hear),
        }
    }

    fn run_runner(&self, call: &MasterCall) -> Result<Reply> {
        self.run(Kind::Runner, call)
    }

    fn run_wheel(&self, call: &MasterCall) -> Result<Reply> {
        self.run(Kind::Wheel, call)
    }

    fn fire(&self, tag: &str, data: Map) -> Result<()> {
        self.witness.iter().for_each(|witness| witness.firing(tag));
        self.bus()?.fire(&Event::new(tag, data))
    }

    fn listen(&self) -> Result<Box<dyn Events>> {
        Ok(Box::new(BusEvents(self.bus()?.listen()?)))
    }
}

/// Listens to the master whose sockets are in a folder.
pub fn listen_in(sock_dir: &std::path::Path) -> Result<Box<dyn Events>> {
    Ok(Box::new(BusEvents(Sockets::of_master(sock_dir).listen()?)))
}

struct BusEvents(Listener);

impl Events for BusEvents {
    fn next(&mut self, deadline: Option<Instant>) -> Result<Option<(String, Map)>> {
        Ok(self.0.wait(deadline)?.map(|event| (event.tag, event.data)))
    }
}

/// Whoever ran this command through sudo.
fn sudo_user() -> Option<String> {
    std::env::var("SUDO_USER").ok().filter(|user| !user.is_empty())
}
