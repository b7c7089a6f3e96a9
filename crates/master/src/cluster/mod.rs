//! Being one of several masters that share a database.
//!
//! Whatever a single master would tell itself goes into the database's log, and every master acts on it as it
//! reads it there. One that cannot reach the database sends its minions to the others.

mod held;
mod post;
mod reader;
pub mod transfer;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brine_diagnostic::{Result, bail};
use brine_names::Jid;
use brine_store::Cluster;
use brine_store::cluster::Contact;

use crate::jobs::Signal;
use crate::{Master, locked};
pub use held::HeldReturns;
pub use post::{Change, Post};

/// A restart of the database is over sooner, and costs no minion its connection.
const GRACE: Duration = Duration::from_secs(10);
/// More than masters' clocks should differ by.
const JID_LEASE: Duration = Duration::from_mins(5);
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
const LEAVING_PATIENCE: Duration = Duration::from_secs(2);

pub struct Membership {
    pub database: Cluster,
    pub post: Post,
    pub held: HeldReturns,
    last_contact: Mutex<Instant>,
    is_in_touch: AtomicBool,
}

impl Membership {
    pub fn new(database: Cluster, held: HeldReturns) -> Self {
        Self {
            database,
            post: Post::default(),
            held,
            last_contact: Mutex::new(Instant::now()),
            is_in_touch: AtomicBool::new(true),
        }
    }

    pub fn is_in_touch(&self) -> bool {
        self.is_in_touch.load(Ordering::SeqCst)
    }
}

/// A master that starts before its database waits for it, with its ports closed.
pub fn await_database(database: &Cluster) -> Result<()> {
    let mut said = None;
    while let Contact::Away(problem) = database.make_contact()? {
        let text = problem.to_string();
        if said.as_ref() != Some(&text) {
            tracing::error!("The master waits, because {text}");
        }
        said = Some(text);
        std::thread::sleep(Duration::from_secs(1));
    }
    Ok(())
}

pub fn start(master: &Arc<Master>) -> Result<()> {
    let Some(membership) = &master.cluster else { return Ok(()) };
    reader::start(master, membership)?;
    tokio::spawn(post::serve(Arc::clone(master), Arc::clone(membership)));
    tokio::spawn(watch(Arc::clone(master), Arc::clone(membership)));
    tokio::spawn(held::forward(Arc::clone(master), Arc::clone(membership)));
    Ok(())
}

/// Spares the others the wait that follows a death.
pub async fn leave(master: &Arc<Master>, membership: &Membership) {
    let database = membership.database.another_connection();
    let left = async {
        membership.post.flush().await;
        master.offload(move |_| database.leave()).await
    };
    if !matches!(tokio::time::timeout(LEAVING_PATIENCE, left).await, Ok(Ok(()))) {
        tracing::warn!("The other masters are not told that this one stops");
    }
}

async fn watch(master: Arc<Master>, membership: Arc<Membership>) {
    loop {
        tokio::time::sleep(WATCH_INTERVAL).await;
        if locked(&membership.last_contact).elapsed() > GRACE
            && membership.is_in_touch.swap(false, Ordering::SeqCst)
        {
            tracing::error!(
                "This master turns minions away until it reaches the cluster's database again"
            );
            master.followers.tell_all(&Signal::Unfollowable);
            master.send_minions_away();
        }
    }
}

impl Master {
    pub(crate) fn require_cluster_contact(&self) -> Result<()> {
        match &self.cluster {
            Some(membership) if !membership.is_in_touch() => {
                bail!("the cluster's database {} is away", membership.database)
            }
            _ => Ok(()),
        }
    }

    /// An id is the time, which two masters can read in the same microsecond. This may use the database.
    pub(crate) fn new_jid(&self) -> Jid {
        let is_taken = |jid: &Jid| {
            let membership = self.cluster.as_ref().filter(|membership| membership.is_in_touch());
            membership.is_some_and(|membership| {
                membership.database.lease(&format!("job {jid}"), JID_LEASE) == Ok(false)
            })
        };
        loop {
            let jid = Jid::generate();
            if !is_taken(&jid) {
                return jid;
            }
        }
    }

    /// Of several masters, one does the chores.
    pub(crate) fn leads(&self) -> Result<bool> {
        self.cluster.as_ref().map_or(Ok(true), |membership| membership.database.leads())
    }

    fn send_minions_away(&self) {
        self.roster.drop_links();
        self.broadcaster.drop_subscribers();
    }
}
