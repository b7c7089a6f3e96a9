//! Reactions to events, on a master or a minion.
//!
//! One thread reads the bus and never waits. A second renders reactions and publishes jobs, in the events' order.
//! Whatever runs in this process goes to a pool. A minion's reactor is the same, over a loopback [`Client`].

mod causes;
mod etcd;
mod manage;
mod outcome;
mod perform;
mod pool;
mod reaction;
mod rules;
mod settings;
mod turns;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use brine_client::Client;
use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_function::services::{Events, Fleet};
use brine_pillar::EtcdWatcher;
use brine_value::Map;

use causes::{Cause, Causes};
pub use manage::Request;
use pool::Pool;
use rules::Rules;
use settings::Settings;

/// The `user` of the reactor's own runners and events. As in Salt, no event with it gets a reaction.
const USER: &str = "Reactor";
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

/// All that a daemon does in answer to events and to changes in etcd.
pub struct Reflexes {
    reactor: Option<Reactor>,
    etcd: Option<(Vec<EtcdWatcher>, Client)>,
}

impl Reflexes {
    /// Checks the daemon's settings, and starts nothing. `client` is called only if there is something to do.
    pub fn configured(config: &Config, client: impl Fn() -> Result<Client>) -> Result<Self> {
        let compiles_pillar = config.is_master() || config.masterless;
        let watchers = if compiles_pillar { EtcdWatcher::configured(config)? } else { Vec::new() };
        let etcd = if watchers.is_empty() { None } else { Some((watchers, client()?)) };
        Ok(Self { reactor: Reactor::configured(config, client)?, etcd })
    }

    /// The daemon's bus must be open. No later event is missed.
    pub fn start(self) {
        if let Some(Err(problem)) = self.reactor.map(Reactor::start) {
            tracing::error!("The reactor has not started: {problem}");
        }
        if let Some(Err(problem)) =
            self.etcd.map(|(watchers, client)| etcd::follow(watchers, client))
        {
            tracing::error!("etcd is not watched: {problem}");
        }
    }
}

struct Reactor {
    client: Client,
    rules: Mutex<Rules>,
    causes: Arc<Causes>,
    is_leader: AtomicBool,
    renderer: Pool,
    workers: Pool,
}

/// An event that has reaction files.
struct Trigger {
    tag: String,
    data: Map,
    /// The reactions that led to it.
    cause: Cause,
}

impl Reactor {
    fn configured(
        config: &Config,
        client: impl FnOnce() -> Result<Client>,
    ) -> Result<Option<Self>> {
        let Some(Settings { threads, backlog }) = Settings::read(config)? else {
            if config.flag("reactor") {
                tracing::warn!(
                    "The setting `reactor` is ignored: a minion also needs `engines: [reactor]`"
                );
            }
            return Ok(None);
        };
        if config.flag("reactor_niceness") {
            tracing::warn!(
                "The setting `reactor_niceness` is ignored: the reactor is no process of its own"
            );
        }
        Ok(Some(Self {
            rules: Mutex::new(Rules::read(config)?),
            client: client()?,
            causes: Arc::default(),
            is_leader: AtomicBool::new(true),
            renderer: Pool::new(1, backlog),
            workers: Pool::new(threads, backlog),
        }))
    }

    fn start(self) -> Result<()> {
        let (events, reactor) = (self.client.listen()?, Arc::new(self));
        let thread =
            std::thread::Builder::new().name("reactor".into()).stack_size(pool::STACK_BYTES);
        thread.spawn(move || reactor.serve(events)).map(drop).explain(|| "cannot start a thread")
    }

    fn serve(self: Arc<Self>, mut events: Box<dyn Events>) {
        loop {
            match events.next(None) {
                Ok(event) => event.into_iter().for_each(|(tag, data)| self.hear(tag, data)),
                Err(problem) => {
                    // The bus also closes when the daemon stops, and then never opens again.
                    std::thread::sleep(RECONNECT_PAUSE);
                    if let Ok(fresh) = self.client.listen() {
                        tracing::error!("The reactor may have missed events: {problem}");
                        events = fresh;
                    }
                }
            }
        }
    }

    fn hear(self: &Arc<Self>, tag: String, data: Map) {
        let traced = self.causes.trace(&tag, &data);
        self.follow_jobs(&tag, &data);
        if self.obey(&tag, &data)
            || data.get_str("user") == Some(USER)
            || !self.is_leader.load(Ordering::Relaxed)
        {
            return;
        }
        let files = locked(&self.rules).files_for(&tag);
        if files.is_empty() {
            return;
        }
        let cause = traced.or_else(|| self.causes.suspect(&tag, &data)).unwrap_or_default();
        let (reactor, trigger) = (Arc::clone(self), Trigger { tag: tag.clone(), data, cause });
        let heard = Instant::now();
        let react = move || {
            if turns::falls_to_us(&reactor.client, &trigger, heard) {
                reactor.react(&trigger, &files);
            }
        };
        if let Err(problem) = self.renderer.run(react) {
            tracing::error!("The event {tag} gets no reaction: {problem}");
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
