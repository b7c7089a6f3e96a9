//! The thread that writes the job store. Whatever has queued up shares one transaction, and so one flush.

use std::thread;

use brine_diagnostic::{Explain, Result};
use brine_store::{Batch, Store};
use tokio::sync::{mpsc, oneshot};

const QUEUE: usize = 1024;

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
        let (sender, mut queue) = mpsc::channel(QUEUE);
        thread::Builder::new().name("journal".into()).spawn(move || {
            let mut entries = Vec::new();
            while queue.blocking_recv_many(&mut entries, QUEUE) > 0 {
                commit(&store, std::mem::take(&mut entries));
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

fn commit(store: &Store, mut entries: Vec<Box<dyn Entry>>) {
    let committed =
        store.write(|batch| entries.iter_mut().try_for_each(|entry| entry.apply(batch)));
    // A commit whose connection broke may have been made, and must not be made twice.
    if committed.is_err() && entries.len() > 1 && store.is_connected() {
        // One return that does not fit on the disk must not fail the small ones beside it.
        return entries.into_iter().for_each(|entry| commit(store, vec![entry]));
    }
    entries.into_iter().for_each(|entry| entry.finish(committed.clone()));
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
