//! Simulated minions. Each has its own key, address and connections, and all share one thread for their sockets.

mod brine;
mod channel;
mod connection;
mod jobs;
mod sign_in;
mod stock;

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

use brine_diagnostic::{Diagnostic, Result};
use brine_names::Jid;
use brine_value::{Map, Value};
use brine_wire::crypto::PublicKey;
use tokio::sync::oneshot;

use crate::keys::KeyPair;
use crate::site::Site;
use crate::{Options, tree};
use connection::Connection;
use sign_in::Credentials;

/// Every address from here up is this machine's too. With one each, minions do not run out of ports.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Stock,
    Brine,
}

pub struct Fleet {
    peers: Vec<Arc<Peer>>,
    groups: u32,
    common: Arc<Common>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Common {
    kind: Kind,
    request_port: u16,
    publish_port: u16,
    master_key: PublicKey,
    highstate: Map,
    /// Sealed requests that got no answer.
    lost_requests: AtomicUsize,
    mistakes: Mutex<Vec<String>>,
}

struct Peer {
    id: String,
    address: Ipv4Addr,
    key: Arc<KeyPair>,
    common: Arc<Common>,
    /// Its constant signature, `tok`.
    token: OnceLock<Value>,
    credentials: Mutex<Option<Arc<Credentials>>>,
    /// Held for the whole of a request or a sign-in.
    line: tokio::sync::Mutex<Option<Connection>>,
    unfinished: Mutex<Vec<Jid>>,
    /// How often it has been asked whether it is running a job.
    questions: AtomicUsize,
    /// Whether it has the master's current keys and would hear a job.
    is_ready: AtomicBool,
}

impl Fleet {
    /// Has the keys accepted, and connects nothing yet.
    pub fn new(options: &Options, kind: Kind, keys: &[Arc<KeyPair>], site: &Site) -> Result<Self> {
        let common = Arc::new(Common {
            kind,
            request_port: site.request_port,
            publish_port: site.publish_port,
            master_key: site.master_key()?,
            highstate: tree::unchanged_states(options.states),
            lost_requests: AtomicUsize::new(0),
            mistakes: Mutex::default(),
        });
        let groups = options.groups.min(options.minions);
        let peer = |(number, key): (u32, &Arc<KeyPair>)| {
            let id = format!("rack{}-node{number}.example.com", number % groups);
            site.accept(&id, &key.public_pem)?;
            Ok(Arc::new(Peer {
                id,
                address: Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + number),
                key: Arc::clone(key),
                common: Arc::clone(&common),
                token: OnceLock::new(),
                credentials: Mutex::default(),
                line: tokio::sync::Mutex::default(),
                unfinished: Mutex::default(),
                questions: AtomicUsize::new(0),
                is_ready: AtomicBool::new(false),
            }))
        };
        let peers = (0..).zip(keys).map(peer).collect::<Result<_>>()?;
        Ok(Self { peers, groups, common, running: None })
    }

    /// Starts every minion at the same moment.
    pub fn start(&mut self) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(thread::available_parallelism()?.get())
            .build()?;
        for peer in self.peers.iter().cloned() {
            match self.kind() {
                Kind::Stock => runtime.spawn(stock::live(peer)),
                Kind::Brine => runtime.spawn(brine::live(peer)),
            };
        }
        let (stop, stopped) = oneshot::channel();
        let serve = move || drop(runtime.block_on(stopped));
        self.running = Some((stop, thread::Builder::new().name("peers".into()).spawn(serve)?));
        Ok(())
    }

    pub fn kind(&self) -> Kind {
        self.common.kind
    }

    pub fn size(&self) -> usize {
        self.peers.len()
    }

    /// The target of the group whose turn it is, and how many minions it names.
    pub fn group(&self, turn: u32) -> (String, usize) {
        let group = turn % self.groups;
        let size = (group as usize..self.size()).step_by(self.groups as usize).len();
        (format!("rack{group}-*"), size)
    }

    pub fn any_public_key(&self) -> &str {
        self.peers.first().map_or("", |peer| &peer.key.public_pem)
    }

    pub fn ready(&self) -> impl Iterator<Item = &str> {
        let ready = self.peers.iter().filter(|peer| peer.is_ready.load(Ordering::Relaxed));
        ready.map(|peer| peer.id.as_str())
    }

    /// Each counts as ready again once it has signed in anew.
    pub fn forget_readiness(&self) {
        self.peers.iter().for_each(|peer| peer.is_ready.store(false, Ordering::Relaxed));
    }

    pub fn lost_requests(&self) -> usize {
        self.common.lost_requests.load(Ordering::Relaxed)
    }

    pub fn mistakes(&self) -> Vec<String> {
        locked(&self.common.mistakes).clone()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Why a minion did not get what it asked for.
enum Failure {
    /// The connection failed, or the answer came too late. Minions expect that, and try again.
    NoAnswer,
    /// The master said something that it should not have.
    Wrong(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::Wrong(problem)
    }
}

impl Peer {
    /// Keeps a wrong answer for the report.
    fn noting<T>(&self, outcome: Result<T, Failure>) -> Option<T> {
        if let Err(Failure::Wrong(problem)) = &outcome {
            locked(&self.common.mistakes).push(format!("{}: {problem}", self.id));
        }
        outcome.ok()
    }

    fn mark_ready(&self) {
        self.is_ready.store(true, Ordering::Relaxed);
    }

    /// RSA stays off the sockets' thread, or a minion's own delay would count against the master's timeouts.
    async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let peer = Arc::clone(self);
        let done = tokio::task::spawn_blocking(move || work(&peer)).await;
        Ok(done.map_err(|_| Failure::NoAnswer)??)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
