//! The `file` states.

mod accumulated;
mod cache;
mod clean;
mod contents;
mod decode;
mod directory;
mod links;
mod managed;
mod moves;
mod nodes;
mod presence;
mod recurse;
mod retention;
mod serialize;
mod tidy;
mod tree;

use brine_function::State;
pub use directory::DIRECTORY;
pub use links::SYMLINK;
pub use managed::MANAGED;
pub(crate) use managed::managed_exactly;
pub use presence::ABSENT;

pub(crate) const ALL: &[State] = &[
    ABSENT,
    accumulated::ACCUMULATED,
    cache::CACHED,
    cache::NOT_CACHED,
    decode::DECODE,
    DIRECTORY,
    links::HARDLINK,
    MANAGED,
    moves::COPY,
    moves::RENAME,
    nodes::MKNOD,
    nodes::TOUCH,
    presence::EXISTS,
    presence::MISSING,
    recurse::RECURSE,
    retention::RETENTION_SCHEDULE,
    serialize::SERIALIZE,
    SYMLINK,
    tidy::PRUNED,
    tidy::TIDIED,
];
