//! `clean: True`: removing from a folder what no state puts there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brine_function::RunningState;
use brine_function::prelude::*;
use brine_host::fs::{normpath, remove_tree};

use super::tree::Selection;
use crate::paths::AbsolutePath;
use crate::patterns::Patterns;
use crate::walk::Entry;

pub struct Cleaning {
    top: PathBuf,
    excluded: Patterns,
    /// Paths to keep, with all the folders around them.
    kept: HashSet<PathBuf>,
    /// Folders to keep with all that is in them.
    kept_whole: Vec<PathBuf>,
}

impl Cleaning {
    /// Starts by keeping whatever the `file` states that the running state requires manage.
    pub fn new(cx: &Context, top: &Path, excluded: &Patterns) -> Self {
        let mut cleaning = Self {
            top: top.to_owned(),
            excluded: excluded.clone(),
            kept: HashSet::new(),
            kept_whole: Vec::new(),
        };
        for low in cx.scope().state.iter().flat_map(|state| required_by(state)) {
            let Some(Ok(AbsolutePath(path))) = low.get("name").map(Value::parse) else { continue };
            if !path.is_dir() {
                cleaning.keep(&path);
            } else if normpath(&path).starts_with(normpath(top)) {
                cleaning.keep_folder(cx, low, &path);
            }
        }
        cleaning
    }

    pub fn keep(&mut self, path: &Path) {
        self.kept.extend(normpath(path).ancestors().map(Path::to_owned));
    }

    /// What has to go, sorted, without what is inside a folder that goes.
    pub fn strays(&self, entries: &[Entry]) -> Result<Vec<PathBuf>> {
        let mut strays = self.unwanted(entries)?;
        strays.sort();
        strays.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(strays)
    }

    /// What `file.directory` predicts. Salt overlooks a path that is the start of a kept one, such as
    /// `app` beside `app.conf`, and removes it only along with others; Brine never removes more.
    pub fn announced(&self, entries: &[Entry]) -> Result<Vec<PathBuf>> {
        let mut kept: Vec<_> =
            self.kept.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        kept.sort_unstable();
        let mut unwanted = self.unwanted(entries)?;
        unwanted.retain(|path| {
            let path = path.as_os_str().as_encoded_bytes();
            !kept
                .get(kept.partition_point(|kept| *kept < path))
                .is_some_and(|kept| kept.starts_with(path))
        });
        Ok(unwanted)
    }

    fn unwanted(&self, entries: &[Entry]) -> Result<Vec<PathBuf>> {
        let mut unwanted = Vec::new();
        for Entry { path, .. } in entries {
            let normal = normpath(path);
            let kept = self.kept.contains(&normal)
                || self.kept_whole.iter().any(|folder| normal.starts_with(folder));
            if !kept && !self.excluded.matches(&path.strip_prefix(&self.top)?.to_string_lossy())? {
                unwanted.push(path.clone());
            }
        }
        Ok(unwanted)
    }

    fn keep_folder(&mut self, cx: &Context, low: &Map, folder: &Path) {
        let tree = (low.get_str("fun") == Some("recurse"))
            .then(|| Selection::from_map(low)?.lay_out(cx, folder));
        if let Some(Ok(tree)) = tree {
            tree.paths().for_each(|path| self.keep(path));
        } else {
            self.keep(folder);
            self.kept_whole.push(normpath(folder));
        }
    }
}

pub fn remove(strays: Vec<PathBuf>, outcome: &mut Outcome) -> Result<()> {
    remove_reporting(strays, "removed", outcome)
}

/// Lists under `key` in the changes each path that it did remove.
pub fn remove_reporting(paths: Vec<PathBuf>, key: &str, outcome: &mut Outcome) -> Result<()> {
    let mut removed = List::new();
    let done =
        paths.into_iter().try_for_each(|path| remove_tree(&path).map(|_| removed.push(path)));
    if !removed.is_empty() {
        outcome.changes.insert(key, removed);
    }
    done
}

/// The states that `state` requires as `file`, whether it says so or they do with `require_in`.
fn required_by(state: &RunningState) -> impl Iterator<Item = &Map> {
    let required: Vec<_> = file_requisites(&state.low, "require").collect();
    let is_called =
        |low: &Map, name: &Value| low.get("name") == Some(name) || low.get("__id__") == Some(name);
    state.lowstate.iter().filter(move |low| {
        required.iter().any(|name| is_called(low, name))
            || (low.get_str("state") == Some("file")
                && file_requisites(low, "require_in").any(|name| is_called(&state.low, name)))
    })
}

/// The IDs or names after `file:` in one of a state's requisite lists.
pub fn file_requisites<'a>(low: &'a Map, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    low.get(kind)
        .and_then(Value::as_list)
        .into_iter()
        .flatten()
        .filter_map(|requisite| requisite.get("file"))
}
