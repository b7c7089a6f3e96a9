//! `salt-api`: the HTTP front of a master, with the settings and routes of Salt's `rest_cherrypy`.
//!
//! One thread owns the connections, and each request is answered on a pool. Passwords are checked here. Jobs go
//! to the master with their user's permissions, and the master decides; runners and wheel functions run here.

mod auth;
mod body;
mod events;
mod http;
mod lowstate;
mod pages;
mod routes;
mod server;
mod settings;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brine_client::Client;
use brine_config::Config;
use brine_diagnostic::Result;
use tokio::sync::Semaphore;

use auth::Gate;
pub use auth::User;
use settings::Settings;

/// As for the main thread: runners render templates.
const STACK_BYTES: usize = 64 << 20;
const EVENT_STREAMS: usize = 200;

/// A configured service that is not yet listening.
pub struct Api {
    config: Arc<Config>,
    settings: Settings,
    tls: Option<tokio_rustls::TlsAcceptor>,
    client: Client,
    gate: Gate,
    /// Runners and wheel functions outlive their requests, so they are counted apart.
    running_calls: Arc<Semaphore>,
    event_streams: Arc<Semaphore>,
    started: f64,
    requests: AtomicU64,
}

impl Api {
    /// Checks the settings, and reads the certificate.
    pub fn new(config: Arc<Config>, client: Client) -> Result<Self> {
        let settings = Settings::new(&config)?;
        Ok(Self {
            tls: server::tls(&settings)?,
            gate: Gate::new(&config)?,
            running_calls: Arc::new(Semaphore::new(settings.thread_pool())),
            event_streams: Arc::new(Semaphore::new(EVENT_STREAMS)),
            started: now(),
            requests: AtomicU64::new(0),
            config,
            settings,
            client,
        })
    }

    /// Serves until told to stop by a signal. `started` is called once the port is open.
    pub fn run(self, started: impl FnOnce()) -> Result<()> {
        for warning in self.settings.warnings().chain(self.gate.warnings()) {
            tracing::warn!("{warning}");
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(self.settings.thread_pool())
            .thread_stack_size(STACK_BYTES)
            .build()?;
        let ended = runtime.block_on(server::serve(Arc::new(self), started));
        runtime.shutdown_timeout(Duration::from_secs(1));
        ended
    }
}

/// Unix seconds.
fn now() -> f64 {
    jiff::Timestamp::now().as_duration().as_secs_f64()
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
