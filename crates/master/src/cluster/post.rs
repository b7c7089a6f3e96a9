//! The queue of what this master has to tell the cluster. It keeps its order, and outlasts an outage.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brine_diagnostic::Result;
use brine_names::{Jid, MinionId};
use brine_store::Batch;
use brine_store::cluster::Message;
use tokio::sync::{Notify, mpsc};

use super::Membership;
use crate::net::complain;
use crate::{Master, locked};

const QUEUE: usize = 100_000;
const BATCH: usize = 1000;
const RETRY: Duration = Duration::from_millis(500);
/// How often changes may fail while the database takes others.
const STRIKES: u32 = 3;

pub enum Change {
    Tell(Message),
    Linked(MinionId, Vec<Jid>),
    Unlinked(MinionId, i64),
    EndSession(MinionId),
    /// Rung once all that came before is stored.
    Mark(Arc<Notify>),
}

pub struct Post {
    sender: mpsc::Sender<Change>,
    /// Until `serve` takes it.
    queue: Mutex<Option<mpsc::Receiver<Change>>>,
}

impl Default for Post {
    fn default() -> Self {
        let (sender, queue) = mpsc::channel(QUEUE);
        Self { sender, queue: Mutex::new(Some(queue)) }
    }
}

impl Post {
    /// It is dropped if the queue is full.
    pub fn offer(&self, change: Change) {
        if self.sender.try_send(change).is_err() {
            complain("Events are dropped, because too many wait for the cluster's database");
        }
    }

    /// Waits for room.
    pub async fn send(&self, change: Change) {
        // It fails only while the master stops.
        let _ = self.sender.send(change).await;
    }

    /// Minions wait here before they add to the queue, so that none can fill it.
    pub async fn await_room(&self) {
        if self.sender.capacity() < QUEUE / 2 {
            self.flush().await;
        }
    }

    pub async fn flush(&self) {
        let stored = Arc::new(Notify::new());
        self.send(Change::Mark(Arc::clone(&stored))).await;
        stored.notified().await;
    }
}

pub async fn serve(master: Arc<Master>, membership: Arc<Membership>) {
    let Some(mut queue) = locked(&membership.post.queue).take() else { return };
    let mut changes = Vec::new();
    while queue.recv_many(&mut changes, BATCH).await > 0 {
        let changes: Arc<[Change]> = std::mem::take(&mut changes).into();
        store(&master, &changes).await;
        for change in &*changes {
            if let Change::Mark(stored) = change {
                stored.notify_one();
            }
        }
    }
}

async fn store(master: &Master, changes: &Arc<[Change]>) {
    let mut strikes = 0;
    loop {
        let changes = Arc::clone(changes);
        let stored = master
            .journal
            .write(move |batch| changes.iter().try_for_each(|change| change.apply(batch)));
        let Err(problem) = stored.await else { return };
        tokio::time::sleep(RETRY).await;
        strikes += u32::from(master.journal.write(|_| Ok(())).await.is_ok());
        if strikes == STRIKES {
            tracing::error!("Events are lost: {problem}");
            // Links may be among the losses, and new ones are recorded afresh.
            return master.send_minions_away();
        }
    }
}

impl Change {
    fn apply(&self, batch: &Batch<'_>) -> Result<()> {
        match self {
            Self::Tell(message) => batch.tell(|| message.clone()),
            Self::Linked(minion, owed) => batch.add_link(minion, owed),
            Self::Unlinked(minion, since) => batch.drop_link(minion, *since),
            Self::EndSession(minion) => batch.end_session(minion),
            Self::Mark(_) => Ok(()),
        }
    }
}
