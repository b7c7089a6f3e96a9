//! Refreshing the package lists once in a run, and again only if the repositories changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use brine_function::prelude::*;

use crate::options::{Flag, Options};
use crate::provider::{Provider, Refreshed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    Always,
    IfStale,
    Never,
}

/// How the provider's configuration files looked at the run's last refresh.
struct LastRefresh(Vec<Stamp>);

impl Refresh {
    /// What a state's `refresh` argument means.
    pub fn of_state(flag: Option<Flag>) -> Self {
        flag.map_or(Self::IfStale, Self::from)
    }

    /// Refreshes if that is due, and says whether it did.
    pub fn run(self, cx: &Context, provider: &dyn Provider, options: &Options) -> Result<bool> {
        let due = match self {
            Self::Always => true,
            Self::Never => false,
            Self::IfStale => {
                cx.memory().get::<LastRefresh>().is_none_or(|last| last.0 != stamps(provider))
            }
        };
        if due {
            now(cx, provider, options)?;
        }
        Ok(due)
    }
}

impl From<Flag> for Refresh {
    fn from(Flag(wanted): Flag) -> Self {
        if wanted { Self::Always } else { Self::Never }
    }
}

pub fn now(cx: &Context, provider: &dyn Provider, options: &Options) -> Result<Refreshed> {
    let report = provider.refresh(cx, options).explain(|| "cannot refresh the package lists")?;
    cx.memory().put(Arc::new(LastRefresh(stamps(provider))));
    Ok(report)
}

fn stamps(provider: &dyn Provider) -> Vec<Stamp> {
    let mut stamps = Vec::new();
    for path in provider.profile().configuration {
        stamps.extend(Stamp::of(Path::new(path)));
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        stamps.extend(entries.filter_map(|entry| Stamp::of(&entry.path())));
    }
    stamps
}

/// Differs whenever a file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self {
            inode: file.ino(),
            size: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}
