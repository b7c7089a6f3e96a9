//! Following etcd, to learn whose pillar has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_etcd::{Reach, Waited, is_within};
use brine_function::{Explain, Result};

use crate::external::etcd::Entry;

/// How long one connection is trusted while it is silent.
const RECONNECT_AFTER: Duration = Duration::from_secs(15);

/// Follows one `etcd` entry of `ext_pillar`. It blocks, so give each its own thread.
pub struct EtcdWatcher {
    entry: Arc<Entry>,
    /// The first revision that has not been reported.
    next: Option<u64>,
    /// Whether changes may have been missed before `next` was learnt.
    has_gap: bool,
}

/// What has changed. It holds no values.
pub struct PillarChange {
    entry: Arc<Entry>,
    /// Each key, and whether it is a directory. `None` where etcd cannot tell any more.
    keys: Option<Vec<(String, bool)>>,
    pub revision: u64,
}

impl EtcdWatcher {
    /// One for each entry whose profile has `etcd.watch: True`. Nothing is asked of etcd yet.
    pub fn configured(config: &Config) -> Result<Vec<Self>> {
        let mut watchers = Vec::new();
        for (_, written) in config.pillar.external.iter().filter(|(name, _)| name == "etcd") {
            let entry = Entry::read(config, written).explain(|| "external pillar `etcd`")?;
            if entry.profile.watch {
                watchers.push(Self { entry: Arc::new(entry), next: None, has_gap: false });
            }
        }
        Ok(watchers)
    }

    pub fn profile(&self) -> &str {
        &self.entry.name
    }

    /// The next change since the first call, or `None` after `patience`.
    /// After an error, pause and call again: what happened meanwhile is then reported.
    pub fn wait(&mut self, patience: Duration) -> Result<Option<PillarChange>> {
        let found = self.follow(patience);
        self.has_gap |= found.is_err() && self.next.is_none();
        found.explain(|| {
            format!("cannot watch {}/ in etcd", self.entry.common_root().trim_end_matches('/'))
        })
    }

    fn follow(&mut self, patience: Duration) -> Result<Option<PillarChange>> {
        let (started, entry) = (Instant::now(), Arc::clone(&self.entry));
        let (etcd, root) = (brine_etcd::connect(&entry.profile)?, entry.common_root());
        while let Some(left) = patience.checked_sub(started.elapsed()) {
            let latest = etcd.revision(root)?;
            // A cluster that was restored from a backup goes back in time.
            self.has_gap |= self.next.take_if(|next| *next > latest + 1).is_some();
            let from = *self.next.get_or_insert(latest + 1);
            if std::mem::take(&mut self.has_gap) {
                return Ok(Some(PillarChange {
                    entry: Arc::clone(&entry),
                    keys: None,
                    revision: latest,
                }));
            }
            // Long enough for etcd to catch up, since silence is taken to mean that nothing has changed.
            let left = left.clamp(Duration::from_secs(1), RECONNECT_AFTER);
            match etcd.wait(root, Reach::Tree, from, left)? {
                Waited::Forgotten => (self.next, self.has_gap) = (None, true),
                Waited::Seen { changes, next } => {
                    self.next = Some(next);
                    if let Some(revision) = changes.last().map(|last| last.revision) {
                        let keys =
                            changes.into_iter().map(|change| (change.key, change.is_directory));
                        let (entry, keys) = (Arc::clone(&entry), Some(keys.collect()));
                        return Ok(Some(PillarChange { entry, keys, revision }));
                    }
                }
            }
        }
        Ok(None)
    }
}

impl PillarChange {
    /// Empty if etcd has lost track, in which case every minion is affected.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().flatten().map(|(key, _)| key.as_str())
    }

    pub fn affects(&self, minion: &str) -> bool {
        let Ok(root) = self.entry.root_of(minion) else { return false };
        let reaches = |(key, is_directory): &(String, bool)| {
            is_within(key, &root) || *is_directory && is_within(&root, key)
        };
        self.keys.as_ref().is_none_or(|keys| keys.iter().any(reaches))
    }
}
