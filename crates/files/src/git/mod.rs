//! gitfs and git_pillar, through the machine's own `git`.
//!
//! Each remote has a bare mirror in the cache. A commit's files are written out once, when first asked for, and
//! never change; so a fetch disturbs no reader, and one that fails leaves the last good copy in service.

mod checkout;
mod extract;
mod gitfs;
mod login;
mod mirror;
mod pillar;
mod remote;
mod update;

pub(crate) use gitfs::GitFiles;
pub use pillar::{PillarCheckout, pillar_checkouts};
pub use remote::Remote;
pub use update::{gitfs_remotes, keep_fresh, pillar_remotes};
