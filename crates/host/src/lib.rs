//! Processes, whole-file writes, accounts and other plumbing of this machine.

pub mod accounts;
pub mod digest;
pub mod fs;
pub mod process;

/// Whether systemd has booted this machine, which it may not have done although it is installed.
pub fn runs_systemd() -> bool {
    std::path::Path::new("/run/systemd/system").is_dir()
}
