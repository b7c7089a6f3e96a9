//! The `pkg` states.

mod downloaded;
mod group;
mod held;
mod installed;
mod latest;
mod removed;

use brine_function::State;

/// The states that `watch` and `listen` may ask again simply plan once more.
pub const STATES: &[State] = &[
    State { watch: Some(&installed::INSTALLED), ..installed::INSTALLED },
    State { watch: Some(&latest::LATEST), ..latest::LATEST },
    State { watch: Some(&removed::REMOVED), ..removed::REMOVED },
    State { watch: Some(&removed::PURGED), ..removed::PURGED },
    latest::UPTODATE,
    held::HELD,
    held::UNHELD,
    downloaded::DOWNLOADED,
    group::GROUP_INSTALLED,
];
