//! Processes, whole-file writes, accounts and other plumbing of this machine.

pub mod accounts;
pub mod digest;
pub mod fs;
pub mod process;
