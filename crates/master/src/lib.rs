//! The master daemon.
//!
//! One thread owns the sockets. RSA, pillar and files run on a small pool, and one more thread writes the job store.

pub mod access;
mod admission;
mod bus;
mod census;
mod cluster;
mod control;
mod housekeeping;
mod identity;
mod jobs;
mod journal;
mod metrics;
mod net;
mod presence;
mod queues;
mod relay;
mod requests;
mod roster;
mod salt_files;
mod schedule;
mod sessions;
mod settings;
mod stamp;
mod targeting;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::Result;
use brine_function::services::Grains;
use brine_function::{Arguments, Context, Session};
use brine_host::fs::{Mode, NewFolders};
use brine_store::{Cluster, Keys, RotationMarker, Store};
use brine_value::{Map, Value};
use brine_wire::server::Identity;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

pub use cluster::transfer;
use cluster::{HeldReturns, Membership};
use settings::Settings;

/// As for the main thread: templates are rendered on the pool.
const STACK_BYTES: usize = 64 << 20;
const PEER_RUNNERS: usize = 4;
/// Kept free of slow work, so that files and returns are served while pillar compiles.
const SPARE_THREADS: usize = 2;

/// What the master needs from the function library, which it does not know itself.
pub trait Library: Send + Sync {
    /// A session with the master's own files and pillar, as seen by whoever `config` and `grains` describe.
    fn session(&self, config: Arc<Config>, grains: Arc<dyn Grains>) -> Session;

    /// Runs a runner function for the schedule, or for a minion that `peer_run` allows to.
    fn run_runner(&self, name: &str, arguments: &Arguments) -> Result<Value>;
}

struct Master {
    config: Arc<Config>,
    settings: Settings,
    library: Box<dyn Library>,
    /// The master's own context, for serving files.
    cx: Context,
    identity: Identity,
    keys: Keys,
    store: Store,
    /// `None` for a master that stands alone.
    cluster: Option<Arc<Membership>>,
    journal: journal::Journal,
    bus: bus::Bus,
    sessions: sessions::Sessions,
    roster: roster::Roster,
    broadcaster: jobs::Broadcaster,
    followers: jobs::Followers,
    counters: metrics::Counters,
    hashes: requests::Hashes,
    publish_keys: salt_files::PublishKeys,
    /// Held while a key's standing is decided, so that two sign-ins cannot both claim an id.
    admitting: Mutex<admission::Places>,
    queues: queues::Queues,
    peer_runners: Semaphore,
}

/// Fails on what would keep a master from starting with this configuration, short of its ports.
pub fn check(config: &Config) -> Result<()> {
    let settings = Settings::new(config)?;
    Cluster::configured(config)?;
    brine_wire::tls::Tls::from_setting(settings.ssl.as_ref())?
        .map(|tls| tls.server())
        .transpose()?;
    settings.address().map(drop)
}

/// Serves until told to stop by a signal. `started` is called once both ports are open.
pub fn run(config: Arc<Config>, library: Box<dyn Library>, started: impl FnOnce()) -> Result<()> {
    let (settings, database) = (Settings::new(&config)?, Cluster::configured(&config)?);
    database.iter().try_for_each(cluster::await_database)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        // Pillars and sign-ins each have threads of their own.
        .max_blocking_threads(2 * settings.worker_threads() + PEER_RUNNERS + SPARE_THREADS)
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let ended = runtime.block_on(serve(config, settings, database, library, started));
    // A pillar that hangs must not hold up a restart. Nothing is confirmed before it is stored, so nothing is lost.
    runtime.shutdown_timeout(Duration::from_secs(1));
    ended
}

async fn serve(
    config: Arc<Config>,
    settings: Settings,
    database: Option<Cluster>,
    library: Box<dyn Library>,
    started: impl FnOnce(),
) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // The ports come first: a second master must fail before it touches the first one's sockets or keys.
    let ports = net::Ports::bind(&settings)?;
    let master = Arc::new(Master::new(config, settings, database, library)?);
    bus::serve(&master)?;
    cluster::start(&master)?;
    control::serve(&master)?;
    metrics::serve(&master)?;
    ports.serve(&master);
    schedule::start(&master)?;
    tokio::spawn(housekeeping::run(Arc::clone(&master)));
    if master.settings.presence_events {
        tokio::spawn(presence::announce(Arc::clone(&master)));
    }
    started();
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("The master is stopping");
    match &master.cluster {
        Some(membership) => cluster::leave(&master, membership).await,
        None => master.journal.write(|_| Ok(())).await?,
    }
    Ok(())
}

impl Master {
    fn new(
        config: Arc<Config>,
        settings: Settings,
        database: Option<Cluster>,
        library: Box<dyn Library>,
    ) -> Result<Self> {
        for folder in [&config.cachedir, &settings.sock_dir] {
            NewFolders::default().mode(Mode::new(0o755)).create(folder)?;
        }
        let keys = Keys::new(&settings.pki_dir).shared_in(database.clone());
        keys.prepare()?;
        let store = match &database {
            Some(database) => {
                transfer::refuse_to_orphan_minions(database, &settings)?;
                database.store().clone()
            }
            None => {
                // Each start makes a new publish key anyway.
                RotationMarker::in_cache(&config.cachedir).take()?;
                let store = Store::open(&config.cachedir)?;
                salt_files::import_minion_data(&config.cachedir, &keys, &store)?;
                store
            }
        };
        let identity = identity::load(&settings, database.as_ref())?;
        let publish_key = match &database {
            Some(database) => identity.endorse(database.publish_key()?)?,
            None => identity.new_publish_key()?,
        };
        let held = HeldReturns::in_cache(&config.cachedir, settings.retention().bytes);
        let cluster = database.map(|database| Arc::new(Membership::new(database, held)));
        Ok(Self {
            cx: Context::new(library.session(Arc::clone(&config), Arc::new(Map::new()))),
            journal: journal::Journal::start(Store::of(&config)?)?,
            bus: bus::Bus::new(settings.event_framing, cluster.clone()),
            sessions: sessions::Sessions::default(),
            roster: roster::Roster::new(store.minions()?),
            broadcaster: jobs::Broadcaster::new(publish_key),
            followers: jobs::Followers::default(),
            counters: metrics::Counters::default(),
            hashes: requests::Hashes::default(),
            publish_keys: salt_files::PublishKeys::write(&config.cachedir, &settings)?,
            admitting: Mutex::default(),
            queues: queues::Queues::new(settings.worker_threads()),
            peer_runners: Semaphore::new(PEER_RUNNERS),
            config,
            settings,
            library,
            identity,
            keys,
            store,
            cluster,
        })
    }

    /// Runs work that touches the disk off the sockets' thread.
    async fn offload<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let master = Arc::clone(self);
        tokio::task::spawn_blocking(move || work(&master)).await?
    }

    /// Work goes on after its asker has left, so the work itself gives the turn back.
    async fn offload_in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        turn: queues::Turn,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload(move |master| {
            let _turn = turn;
            work(master)
        })
        .await
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Those of the named entries that the map has.
fn picked(map: &Map, keys: &[&str]) -> Map {
    keys.iter().filter_map(|key| Some((key, map.get(*key)?))).collect()
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
