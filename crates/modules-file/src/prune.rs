//! Removing empty folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_function::prelude::*;

use crate::walk::Walk;

#[derive(Clone, Copy)]
pub struct Pruning {
    pub recurse: bool,
    /// In days since the last change.
    pub older_than: Option<u32>,
}

#[derive(Default)]
pub struct Pruned {
    pub deleted: Vec<PathBuf>,
    /// Each a folder and the reason that it stays.
    pub errors: Vec<List>,
    /// Whether nothing failed, and there was something to do.
    pub succeeded: bool,
}

impl Pruning {
    pub fn run(self, top: &Path) -> Result<Pruned> {
        let mut pruned = Pruned::default();
        // As in Salt, a folder that has just lost a subfolder counts as changed.
        for folder in self.candidates(top)?.into_iter().filter(|folder| self.is_old(folder)) {
            match fs::remove_dir(&folder) {
                Ok(()) => pruned.deleted.push(folder),
                Err(problem) => pruned.errors.push(list![folder, problem.to_string()]),
            }
        }
        pruned.succeeded = pruned.errors.is_empty() && (self.recurse || !pruned.deleted.is_empty());
        Ok(pruned)
    }

    /// Whether [`Pruning::run`] would remove anything.
    pub fn finds_work(self, top: &Path) -> Result<bool> {
        let is_empty = |folder: &PathBuf| {
            fs::read_dir(folder).is_ok_and(|mut listing| listing.next().is_none())
        };
        Ok(self.candidates(top)?.iter().any(|folder| self.is_old(folder) && is_empty(folder)))
    }

    fn candidates(self, top: &Path) -> Result<Vec<PathBuf>> {
        let below = if self.recurse {
            Walk { deepest_first: true, ..Walk::default() }.below(top)?
        } else {
            Vec::new()
        };
        let folders = below.into_iter().filter(|entry| entry.is_folder && !entry.is_link);
        Ok(folders.map(|entry| entry.path).chain([top.to_owned()]).collect())
    }

    fn is_old(self, folder: &Path) -> bool {
        let age = || folder.metadata().ok()?.modified().ok()?.elapsed().ok();
        self.older_than
            .filter(|days| *days > 0)
            .is_none_or(|days| age() > Some(Duration::from_secs(u64::from(days) * 86_400)))
    }
}
