//! The thread that writes the job store. Whatever has queued up shares one transaction, and so one flush.

use std::num::NonZero;
use std::thread;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_store::{Batch, Store};
use tokio::sync::{mpsc, oneshot};

const QUEUE: usize = 1024;
/// A transaction this large means that a large fleet is answering, and that more is on its way.
const CROWD: usize = 32;
/// How long the next one then waits to fill. A flush costs as much CPU as dozens of returns.
const LINGER: Duration = Duration::from_millis(4);

type Entries = Vec<Box<dyn Entry>>;
type Outcomes = Vec<(Box<dyn Entry>, Result<()>)>;

pub struct Journal(mpsc::Sender<Box<dyn Entry>>);

trait Entry: Send {
    fn apply(&mut self, batch: &Batch<'_>) -> Result<()>;

    fn finish(self: Box<Self>, committed: Result<()>);
}

struct Change<F, T> {
    change: F,
    outcome: Option<T>,
    asker: oneshot::Sender<Result<T>>,
}

impl Journal {
    pub fn start(store: Store) -> Result<Self> {
        let ((sender, queue), (transactions, mut due)) = (mpsc::channel(QUEUE), mpsc::channel(1));
        tokio::spawn(gather(queue, transactions));
        thread::Builder::new().name("journal".into()).spawn(move || {
            while let Some((entries, gatherer)) = due.blocking_recv() {
                let _ = gatherer.send(commit(&store, entries));
            }
        })?;
        Ok(Self(sender))
    }

    /// Ends once the change is on the disk. `change` runs again if a neighbour spoils their transaction.
    pub async fn write<T: Send + 'static>(
        &self,
        change: impl Fn(&Batch<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (asker, answer) = oneshot::channel();
        self.0
            .send(Box::new(Change { change, outcome: None, asker }))
            .await
            .ok()
            .explain(|| "the job store has closed")?;
        answer.await.explain(|| "the job store has closed")?
    }
}

/// Runs on the sockets' thread. Waking each asker from the journal's own would cost a system call apiece.
async fn gather(
    mut queue: mpsc::Receiver<Box<dyn Entry>>,
    transactions: mpsc::Sender<(Entries, oneshot::Sender<Outcomes>)>,
) -> Option<()> {
    loop {
        let (mut entries, (done, outcomes)) = (Vec::new(), oneshot::channel());
        let count = NonZero::new(queue.recv_many(&mut entries, QUEUE).await)?.get();
        transactions.send((entries, done)).await.ok()?;
        outcomes.await.ok()?.into_iter().for_each(|(entry, committed)| entry.finish(committed));
        if (CROWD..QUEUE).contains(&count) {
            tokio::time::sleep(LINGER).await;
        }
    }
}

fn commit(store: &Store, mut entries: Entries) -> Outcomes {
    let committed =
        store.write(|batch| entries.iter_mut().try_for_each(|entry| entry.apply(batch)));
    // A commit whose connection broke may have been made, and must not be made twice.
    if committed.is_err() && entries.len() > 1 && store.is_connected() {
        // One return that does not fit on the disk must not fail the small ones beside it.
        return entries.into_iter().flat_map(|entry| commit(store, vec![entry])).collect();
    }
    entries.into_iter().map(|entry| (entry, committed.clone())).collect()
}

impl<T: Send, F: Fn(&Batch<'_>) -> Result<T> + Send> Entry for Change<F, T> {
    fn apply(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.outcome = Some((self.change)(batch)?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        // The asker may have gone; the change stands all the same.
        let _ = self.asker.send(committed.and(self.outcome.explain(|| "the change did not run")));
    }
}
