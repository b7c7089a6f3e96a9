//! Threads that exist only while there is work, behind a queue with a bound.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use brine_diagnostic::{Explain, Result, bail};

use crate::locked;

/// As for the main thread: reactions render templates.
pub const STACK_BYTES: usize = 64 << 20;

type Work = Box<dyn FnOnce() + Send>;

pub struct Pool {
    threads: usize,
    backlog: usize,
    queue: Arc<Mutex<Queue>>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Work>,
    threads: usize,
}

impl Pool {
    pub fn new(threads: usize, backlog: usize) -> Self {
        Self { threads, backlog, queue: Arc::default() }
    }

    /// Work starts in the order in which it is given.
    pub fn run(&self, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut queue = locked(&self.queue);
        if queue.waiting.len() >= self.backlog {
            bail!("{} others are waiting; see `reactor_worker_hwm`", self.backlog);
        }
        if queue.threads < self.threads {
            let shared = Arc::clone(&self.queue);
            let thread =
                std::thread::Builder::new().name("reaction".into()).stack_size(STACK_BYTES);
            thread.spawn(move || drain(&shared)).explain(|| "cannot start a thread")?;
            queue.threads += 1;
        }
        queue.waiting.push_back(Box::new(work));
        Ok(())
    }
}

fn drain(queue: &Mutex<Queue>) {
    let next = || {
        let mut queue = locked(queue);
        let work = queue.waiting.pop_front();
        queue.threads -= usize::from(work.is_none());
        work
    };
    while let Some(work) = next() {
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            tracing::error!("A reaction crashed");
        }
    }
}
