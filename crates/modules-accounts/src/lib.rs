//! Users, groups and passwords.

mod arguments;
mod database;
mod group;
mod hash;
mod shadow;
mod tools;
mod user;

use brine_function::{Module, Reply, Result};

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[group::MODULE, shadow::MODULE, user::MODULE];

/// Salt's account functions answer a failure with `False`, which templates test, and log the reason.
fn true_or_false(attempt: Result<()>) -> Reply {
    if let Err(problem) = &attempt {
        tracing::error!("{problem}");
    }
    Reply::new(attempt.is_ok()).with_retcode(attempt.is_err().into())
}
