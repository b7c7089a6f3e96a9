//! Waiting for PostgreSQL's asynchronous client from ordinary threads.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use brine_diagnostic::Result;
use tokio::runtime::{Builder, Handle};

/// One thread drives every connection of the process, so an idle one notices when its server goes.
pub fn runtime() -> Result<Handle> {
    static RUNTIME: OnceLock<Result<Handle>> = OnceLock::new();
    let start = || {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        thread::Builder::new()
            .name("database".into())
            .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(handle)
    };
    RUNTIME.get_or_init(start).clone()
}

/// `None` if it takes too long. Unlike tokio's `block_on`, this may be called on any thread.
pub fn wait<F: Future>(future: F, patience: Duration) -> Option<F::Output> {
    let (mut future, deadline) = (pin!(future), Instant::now() + patience);
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
