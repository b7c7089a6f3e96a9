//! A ban on running programs, for commands that promise to run none.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use brine_diagnostic::{Result, bail};

static IMPOSED: AtomicBool = AtomicBool::new(false);
static REFUSALS: AtomicU64 = AtomicU64::new(0);

/// From now until the process ends, every [`Command`](super::Command) fails to start.
pub fn impose() {
    IMPOSED.store(true, Ordering::SeqCst);
}

pub fn is_imposed() -> bool {
    IMPOSED.load(Ordering::SeqCst)
}

/// Grows with each refusal, so that a caller can tell that an answer was made without some program.
pub fn refusals() -> u64 {
    REFUSALS.load(Ordering::SeqCst)
}

/// Fails under the ban. `attempt` completes "it may not ...".
pub fn enforce<D: Display>(attempt: impl FnOnce() -> D) -> Result<()> {
    if is_imposed() {
        REFUSALS.fetch_add(1, Ordering::SeqCst);
        bail!("this command works offline, and may not {}", attempt());
    }
    Ok(())
}
