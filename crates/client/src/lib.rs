//! Commanding the master of this machine: its jobs, keys, runners and events.
//!
//! Jobs go through the daemon's control socket. Keys and the job store are read and written directly, so they
//! need no running daemon.

mod batch;
mod calls;
pub mod copy;
mod jobs;
pub mod keys;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_function::services::{
    Events, Fleet, FleetJob, FleetTarget, Grains, JobUpdate, MasterCall, Published,
};
use brine_function::{Context, Registry, Reply, Session};
use brine_names::MinionId;
use brine_store::{Keys, Store, targeting};
use brine_value::Map;
use brine_wire::bus::{Event, Listener, Sockets};
pub use brine_wire::control::{Login, Presence};
pub use calls::Kind;
pub use jobs::is_refusal;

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

/// The [`Fleet`] of the master that a configuration describes.
#[derive(Clone)]
pub struct Client {
    config: Arc<Config>,
    library: Library,
    sock_dir: PathBuf,
    pki_dir: PathBuf,
    login: Option<Login>,
}

impl Client {
    pub fn new(config: Arc<Config>, library: Library) -> Result<Self> {
        let folder =
            |name: &str| config.setting(name)?.explain(|| format!("the setting `{name}` is empty"));
        let (sock_dir, pki_dir) = (folder("sock_dir")?, folder("pki_dir")?);
        Ok(Self { sock_dir, pki_dir, config, library, login: None })
    }

    /// A client whose jobs the master records under a user's name, and holds to that user's permissions.
    #[must_use]
    pub fn acting_for(&self, login: Login) -> Self {
        Self { login: Some(login), ..self.clone() }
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

    pub fn store(&self) -> Result<Store> {
        brine_host::fs::makedirs(&self.config.cachedir)?;
        Store::open(&self.config.cachedir)
    }

    /// The accepted minions that a target names by the data in `store`, with no help from the daemon.
    pub fn select(&self, store: &Store, target: &FleetTarget) -> Result<Vec<MinionId>> {
        let keys = Keys::new(&self.pki_dir);
        let fleet = targeting::Fleet { keys: &keys, store, nodegroups: &self.config.nodegroups };
        let selector =
            fleet.parse(&target.kind, &target.expression, target.delimiter.as_deref())?;
        Ok(fleet.select(&selector.target)?.matched)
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
        self.ask_who_matches(target)
    }

    fn publish(&self, job: &FleetJob) -> Result<Published> {
        batch::publish(self, job)
    }

    fn follow(&self, job: &FleetJob, hear: &mut dyn FnMut(JobUpdate)) -> Result<()> {
        batch::follow(self, job, hear)
    }

    fn run_runner(&self, call: &MasterCall) -> Result<Reply> {
        self.run(Kind::Runner, call)
    }

    fn run_wheel(&self, call: &MasterCall) -> Result<Reply> {
        self.run(Kind::Wheel, call)
    }

    fn fire(&self, tag: &str, data: Map) -> Result<()> {
        Sockets::of_master(&self.sock_dir).fire(&Event::new(tag, data))
    }

    fn listen(&self) -> Result<Box<dyn Events>> {
        listen_in(&self.sock_dir)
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
