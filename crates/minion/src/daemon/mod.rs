//! `salt-minion`: a few blocking threads around one [`Minion`].
//!
//! Each group of masters has a thread that receives jobs and one that sends returns and events. Whatever
//! happens by the clock is a [`Routine`].

mod beacons;
mod courier;
mod jobs;
mod outbox;
mod routines;
mod schedule;
mod sockets;
mod tables;
mod uplink;

use std::fs::File;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::Refresh;
use brine_value::Map;
use brine_wire::bus::Event;
pub use routines::Routine;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::seen::Seen;
use crate::settings::{self, Settings};
use crate::spool::Spool;
use crate::{Library, locked};
use outbox::Message;
use uplink::Uplink;

/// Enough for the deepest data that the wire lets in. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 8 << 20;
/// How long a stop waits for work that is under way, and a start for the daemon before it.
const HANDOVER: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(20);

/// Reads the configuration files again, as a restart would.
pub type Reload = Box<dyn Fn() -> Result<Config> + Send + Sync>;

pub struct Minion {
    library: Library,
    config: Arc<Config>,
    reload: Reload,
    settings: Settings,
    spool: Spool,
    grains: Mutex<Map>,
    /// Only where no master gives one.
    local_pillar: Mutex<Option<Map>>,
    uplinks: Vec<Arc<Uplink>>,
    jobs: jobs::Jobs,
    bus: sockets::Bus,
    alarm: routines::Alarm,
    tables: tables::OwnTables,
    schedule: Mutex<schedule::Schedule>,
    /// Since the beacons were last asked. A state run can be over between two looks at the running jobs.
    state_run_ended: AtomicBool,
    /// Held for one refresh at a time, so that an older one never overwrites a newer.
    refreshing: Mutex<()>,
    /// Shared by steps that a stop should not cut in two.
    midway: RwLock<()>,
}

/// Fails on what would keep the daemon from starting with this configuration.
pub fn check(config: &Config) -> Result<()> {
    Settings::read(config)?;
    tables::OwnTables::read(config).map(drop)
}

/// Serves until a signal ends it. `ready` is called once the sockets listen.
pub fn run(
    library: Library,
    config: Arc<Config>,
    reload: Reload,
    ready: impl FnOnce(),
) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let (settings, spool) = (Settings::read(&config)?, Spool::in_cache(&config.cachedir));
    settings::warn_of_ignored(&config);
    let _only_daemon = claim(&spool, &config)?;
    let grains = (library.grains)(&config)?.all();
    let uplink = |group: &Vec<String>| Uplink::new(group, &config, &grains).map(Arc::new);
    let minion = Arc::new(Minion {
        uplinks: settings.groups().iter().map(uplink).collect::<Result<_>>()?,
        grains: Mutex::new(grains),
        local_pillar: Mutex::default(),
        jobs: jobs::Jobs::new(Seen::open(spool.seen_file(), settings.minion_jid_queue_hwm)),
        bus: sockets::Bus::default(),
        alarm: routines::Alarm::default(),
        tables: tables::OwnTables::read(&config)?,
        schedule: Mutex::default(),
        state_run_ended: AtomicBool::default(),
        refreshing: Mutex::default(),
        midway: RwLock::default(),
        library,
        config,
        reload,
        settings,
        spool,
    });
    let _sockets = sockets::serve(&minion)?;
    ready();
    notify_systemd();

    minion.compile_local_pillar();
    minion.check_pillar_tables();
    minion.adopt_jobs()?;
    for uplink in &minion.uplinks {
        let (receiving, sending) = (Arc::clone(uplink), Arc::clone(uplink));
        minion.keep_running("uplink", move |minion| receiving.serve(minion))?;
        minion.keep_running("courier", move |minion| courier::serve(minion, &sending))?;
    }
    minion.keep_running("routines", routines::serve)?;
    minion.keep_running("beacons", routines::serve_beacons)?;

    // The log file is opened again whenever it has been rotated, so a hang-up asks for nothing.
    signals.forever().find(|signal| *signal != SIGHUP);
    tracing::info!("The minion stops; running jobs go on");
    let mut stopping = None;
    wait_until(|| {
        stopping = minion.midway.try_write().ok();
        stopping.is_some()
    });
    // No step may begin between now and the end of the process.
    std::mem::forget(stopping);
    Ok(())
}

impl Minion {
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn grains(&self) -> Map {
        locked(&self.grains).clone()
    }

    /// The pillar that a job started on this machine gets. `None` until there is one.
    pub fn pillar(&self) -> Option<Map> {
        self.pillar_from(self.uplink_of(None))
    }

    /// Whether a master is connected, or none is wanted.
    pub fn is_ready(&self) -> bool {
        self.uplinks.is_empty() || self.uplinks.iter().any(|uplink| uplink.is_connected())
    }

    /// Fires an event on this minion's own bus.
    pub fn fire(&self, tag: &str, data: Map) {
        self.bus.publish(&Event::new(tag, data), self.settings.event_framing);
    }

    /// Queues an event for every master. `event` holds `tag` and `data`, or `events`.
    pub fn fire_master(&self, event: &Map) {
        self.uplinks.iter().for_each(|uplink| uplink.outbox.post(Message::Event(event.clone())));
    }

    /// What cannot be had afresh stays as it was.
    pub fn refresh(&self, what: Refresh) -> Result<()> {
        let _alone = locked(&self.refreshing);
        if what.grains {
            let fresh = (self.library.grains)(&self.config)?.all();
            *locked(&self.grains) = fresh;
        }
        if !what.pillar {
            return Ok(());
        }
        self.compile_local_pillar();
        let fetched: Vec<_> =
            self.uplinks.iter().map(|uplink| uplink.refresh_pillar(self)).collect();
        self.fire(
            "/salt/minion/minion_pillar_refresh_complete",
            brine_value::map! { "complete" => true },
        );
        self.check_pillar_tables();
        self.alarm.ring();
        fetched.into_iter().collect()
    }

    fn compile_local_pillar(&self) {
        if self.config.masterless {
            let session = (self.library.session)(Arc::clone(&self.config), Arc::new(self.grains()));
            let pillar = brine_function::Context::new(session).pillar();
            *locked(&self.local_pillar) = Some(pillar.data.clone());
        }
    }

    fn pillar_from(&self, uplink: Option<&Arc<Uplink>>) -> Option<Map> {
        let local = locked(&self.local_pillar).clone();
        local.or_else(|| uplink?.pillar())
    }

    /// The uplink to a master, or else one that is connected, or else the first.
    fn uplink_of(&self, master: Option<&str>) -> Option<&Arc<Uplink>> {
        let uplinks = || self.uplinks.iter();
        uplinks()
            .find(|uplink| master.is_some_and(|master| uplink.includes(master)))
            .or_else(|| uplinks().find(|uplink| uplink.is_connected()))
            .or(self.uplinks.first())
    }

    fn wake_couriers(&self) {
        self.uplinks.iter().for_each(|uplink| uplink.outbox.look_at_spool());
    }

    /// Runs a step whole: a stop waits for it, and none begins after a stop.
    fn uninterrupted<T>(&self, step: impl FnOnce() -> T) -> T {
        let _midway = self.midway.read().unwrap_or_else(PoisonError::into_inner);
        step()
    }

    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> Result<()> {
        let minion = Arc::clone(self);
        let builder = thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
        builder.spawn(move || work(&minion)).map(drop).explain(|| "cannot start a thread")
    }

    /// Starts `work` again after a panic: a minion that is deaf for good needs a visit.
    fn keep_running(
        self: &Arc<Self>,
        name: &'static str,
        work: impl Fn(&Arc<Self>) + Send + 'static,
    ) -> Result<()> {
        self.spawn(name, move |minion| {
            while std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(minion))).is_err() {
                tracing::error!("The minion's {name} thread failed, and starts again");
                thread::sleep(HANDOVER);
            }
        })
    }
}

fn claim(spool: &Spool, config: &Config) -> Result<File> {
    let lock = spool.daemon_lock()?;
    if !wait_until(|| lock.try_lock().is_ok()) {
        bail!("another salt-minion is running with the cache folder {}", config.cachedir.display());
    }
    Ok(lock)
}

fn wait_until(mut is_done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_done() {
        if started.elapsed() > HANDOVER {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

/// For units with `Type=notify`. Being ready does not depend on a master.
fn notify_systemd() {
    let Some(socket) = std::env::var_os("NOTIFY_SOCKET") else { return };
    let address = match socket.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name),
        None => SocketAddr::from_pathname(&socket),
    };
    let sent =
        address.and_then(|address| UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address));
    if let Err(problem) = sent {
        tracing::warn!("Cannot tell systemd that the minion is ready: {problem}");
    }
}
