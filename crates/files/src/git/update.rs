//! Fetching the configured remotes at intervals, as a master does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use brine_config::Config;
use brine_function::{Explain, Result};
use brine_host::process::Surroundings;

use super::mirror::locked;
use super::remote::{Remote, Role};
use crate::layered::backend_names;

/// The mirrors that a thread of this process has fetched, or has tried to, and will again.
static KEPT_FRESH: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Empty unless `fileserver_backend` names gitfs.
pub fn gitfs_remotes(config: &Config) -> Result<Vec<Remote>> {
    if backend_names(config).iter().any(|name| name.starts_with("git")) {
        super::gitfs::remotes(config).explain(|| "setting `gitfs_remotes`")
    } else {
        Ok(Vec::new())
    }
}

pub fn pillar_remotes(config: &Config) -> Result<Vec<Remote>> {
    let mut remotes = Vec::new();
    for (_, entries) in config.pillar.external.iter().filter(|(name, _)| name == "git") {
        remotes.extend(
            Remote::list(config, Role::Pillar, entries).explain(|| "setting `ext_pillar`")?,
        );
    }
    Ok(remotes)
}

/// Checks the settings, and fetches each remote now and then at its interval, for as long as the process lives.
/// Each has its own thread, so one that hangs delays neither the others nor any request.
pub fn keep_fresh(config: &Config) -> Result<()> {
    let mut remotes = gitfs_remotes(config)?;
    remotes.extend(pillar_remotes(config)?);
    remotes.sort_by_key(Remote::update_interval);
    let mut started = BTreeSet::new();
    for remote in remotes {
        if started.insert(remote.mirror.folder.clone()) {
            let thread = thread::Builder::new().name("git fetch".into());
            thread.spawn(move || fetch_forever(&remote)).explain(|| "cannot start a thread")?;
        }
    }
    Ok(())
}

pub(super) fn is_kept_fresh(mirror: &Path) -> bool {
    locked(&KEPT_FRESH).contains(mirror)
}

fn fetch_forever(remote: &Remote) {
    let mark = || locked(&KEPT_FRESH).insert(remote.mirror.folder.clone());
    // Without a copy, a request that comes before the first fetch is over has to wait for one.
    if remote.mirror.has_copy() {
        mark();
    }
    loop {
        match remote.fetch(&Surroundings::inherited()) {
            Ok(true) => tracing::info!("Fetched new commits from {}", remote.url),
            Ok(false) => {}
            Err(problem) => tracing::error!("{problem}"),
        }
        mark();
        thread::sleep(remote.update_interval());
    }
}
