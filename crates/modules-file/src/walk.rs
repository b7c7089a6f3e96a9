//! Visiting everything below a folder, in the order of Python's `os.walk`.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;

use crate::content::cannot_read;

pub struct Entry {
    pub path: PathBuf,
    /// True for a link to a folder too.
    pub is_folder: bool,
    pub is_link: bool,
    /// 1 for what is directly in the top folder.
    pub depth: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Walk {
    pub max_depth: Option<usize>,
    pub follow_links: bool,
    /// Lists what is in a folder after all that is deeper, instead of before.
    pub deepest_first: bool,
    /// Passes over a folder that cannot be read, instead of failing.
    pub skip_unreadable: bool,
}

enum Step {
    Enter(PathBuf, usize),
    Report(Vec<Entry>),
}

impl Walk {
    /// Each folder's files come before its subfolders, both in the disk's order. Empty if `top` is no folder.
    pub fn below(self, top: &Path) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut entered = HashSet::new();
        let mut steps = vec![Step::Enter(top.to_owned(), 1)];
        while let Some(step) = steps.pop() {
            let (folder, depth) = match step {
                Step::Report(listed) => {
                    entries.extend(listed);
                    continue;
                }
                Step::Enter(folder, depth) => (folder, depth),
            };
            let is_loop = self.follow_links
                && folder.metadata().is_ok_and(|found| !entered.insert((found.dev(), found.ino())));
            if is_loop || self.max_depth.is_some_and(|limit| depth > limit) {
                continue;
            }
            let listed = self.list(&folder, depth)?;
            let inner = listed
                .iter()
                .rev()
                .filter(|entry| entry.is_folder && (self.follow_links || !entry.is_link));
            let inner: Vec<_> =
                inner.map(|entry| Step::Enter(entry.path.clone(), depth + 1)).collect();
            if self.deepest_first {
                steps.push(Step::Report(listed))
            } else {
                entries.extend(listed)
            }
            steps.extend(inner);
        }
        Ok(entries)
    }

    fn list(self, folder: &Path, depth: usize) -> Result<Vec<Entry>> {
        let entry = |found: std::io::Result<fs::DirEntry>| {
            let (path, kind) = found.and_then(|found| Ok((found.path(), found.file_type()?)))?;
            let is_folder = kind.is_dir() || (kind.is_symlink() && path.is_dir());
            Ok(Entry { path, is_folder, is_link: kind.is_symlink(), depth })
        };
        match fs::read_dir(folder)
            .and_then(|listing| listing.map(entry).collect::<Result<Vec<_>, _>>())
        {
            Ok(mut entries) => {
                entries.sort_by_key(|entry| entry.is_folder);
                Ok(entries)
            }
            Err(problem)
                if self.skip_unreadable
                    || matches!(problem.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Vec::new())
            }
            Err(problem) => Err(problem).explain(|| cannot_read(folder)),
        }
    }
}
