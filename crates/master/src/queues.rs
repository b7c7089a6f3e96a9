//! Where requests wait when thousands come at once. Each kind has its own queue, so that none starves another.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::Result;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Salt's minions hang up on a sign-in after 5 s, and ask again at once.
const STALE_SIGN_IN: Duration = Duration::from_secs(3);
/// Minions of both kinds give other requests 60 s, and Brine's their sign-ins too.
const STALE_REQUEST: Duration = Duration::from_secs(50);
/// How many kibibytes of returns, as packed, are on their way to the job store at once.
const RETURN_KIBIBYTES: u32 = 4096;

/// Whoever holds it may go on. Dropping the wait for one leaves the queue.
pub type Turn = OwnedSemaphorePermit;

pub struct Queues {
    sign_ins: Arc<Semaphore>,
    pillars: Arc<Semaphore>,
    returns: Arc<Semaphore>,
}

impl Queues {
    pub fn new(worker_threads: usize) -> Self {
        // A sign-in is all arithmetic, so more at once than there are cores would only slow the sockets' thread.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let queue = |width| Arc::new(Semaphore::new(width));
        Self {
            sign_ins: queue(worker_threads.min(cores)),
            pillars: queue(worker_threads),
            returns: queue(RETURN_KIBIBYTES as usize),
        }
    }

    pub async fn sign_in(&self) -> Result<Turn> {
        wait_in(&self.sign_ins, &[STALE_SIGN_IN, STALE_REQUEST]).await
    }

    pub async fn pillar(&self) -> Result<Turn> {
        wait_in(&self.pillars, &[STALE_REQUEST]).await
    }

    /// A return of under a kibibyte never waits.
    pub async fn return_of(&self, bytes: usize) -> Result<Turn> {
        let share = u32::try_from(bytes >> 10).unwrap_or(u32::MAX).min(RETURN_KIBIBYTES);
        Ok(Arc::clone(&self.returns).acquire_many_owned(share).await?)
    }
}

/// Goes to the back after each of these waits. In strict order, a long queue would serve each minion just as it
/// gives up, and none would ever get its answer.
async fn wait_in(queue: &Arc<Semaphore>, waits: &[Duration]) -> Result<Turn> {
    for wait in waits {
        if let Ok(turn) = tokio::time::timeout(*wait, Arc::clone(queue).acquire_owned()).await {
            return Ok(turn?);
        }
    }
    Ok(Arc::clone(queue).acquire_owned().await?)
}
