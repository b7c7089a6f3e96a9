//! Threads for states with `parallel: true`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{Builder, Scope};

use brine_function::{Outcome, Verdict};

use super::report::Finished;

/// Templates recurse as deeply here as on the main thread.
const STACK_SIZE: usize = 64 << 20;

/// A node, and what came of it.
type Done = (usize, Finished);

pub(super) struct Workers<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    limit: usize,
    started: usize,
    collected: usize,
    ended: Arc<(Mutex<usize>, Condvar)>,
    results: (Sender<Done>, Receiver<Done>),
}

impl<'scope, 'env> Workers<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, limit: Option<usize>) -> Self {
        let limit = limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        Self { scope, limit, started: 0, collected: 0, ended: Arc::default(), results: channel() }
    }

    /// Returns at once. Past the limit, work starts in turn as earlier work ends.
    pub fn start(&mut self, node: usize, work: impl FnOnce() -> Finished + Send + 'scope) {
        self.started += 1;
        let turn = self.started.saturating_sub(self.limit);
        let (ended, results) = (Arc::clone(&self.ended), self.results.0.clone());
        let spawned = Builder::new().stack_size(STACK_SIZE).spawn_scoped(self.scope, move || {
            let count = ended.0.lock().unwrap_or_else(PoisonError::into_inner);
            drop(ended.1.wait_while(count, |count| *count < turn));
            let finished = catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| failure("the state's thread crashed"));
            end(&ended, &results, node, finished);
        });
        if let Err(problem) = spawned {
            end(
                &self.ended,
                &self.results.0,
                node,
                failure(&format!("cannot start a thread: {problem}")),
            );
        }
    }

    pub fn collected(&self) -> usize {
        self.collected
    }

    /// A result that is there already.
    pub fn poll(&mut self) -> Option<Done> {
        self.results.1.try_recv().ok().inspect(|_| self.collected += 1)
    }

    /// The next result; `None` if nothing is running.
    pub fn wait(&mut self) -> Option<Done> {
        if self.collected == self.started {
            return None;
        }
        self.results.1.recv().ok().inspect(|_| self.collected += 1)
    }
}

fn end(ended: &(Mutex<usize>, Condvar), results: &Sender<Done>, node: usize, finished: Finished) {
    *ended.0.lock().unwrap_or_else(PoisonError::into_inner) += 1;
    ended.1.notify_all();
    // The receiver outlives every thread.
    let _ = results.send((node, finished));
}

fn failure(reason: &str) -> Finished {
    Finished::not_run(Outcome::new(Verdict::Failed, reason))
}
