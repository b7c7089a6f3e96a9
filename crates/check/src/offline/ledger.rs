//! What one offline session guessed, found and read.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_diagnostic::{Result, bail};
use brine_function::Context;
use brine_function::services::SourceFile;

use crate::Finding;

#[derive(Default)]
pub struct Ledger(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    unknown: Unknown,
    findings: Vec<Finding>,
    doubts: u64,
    /// The templates being rendered, outermost first.
    renders: Vec<Attempt>,
    /// The paths of those whose result rests on a guess.
    doubtful: HashSet<String>,
    read: HashMap<String, Arc<SourceFile>>,
}

/// What the session has only a part of.
#[derive(Clone, Copy, Default)]
pub struct Unknown {
    pub pillar: bool,
    pub grains: bool,
    pub files: bool,
    /// The minion is another machine than this one, or states would have changed it by then.
    pub machine: bool,
}

/// A function is not told where it was called from, but an error is. So a template's first guess of each kind
/// fails, which gives the line, and the template is rendered again.
#[derive(Default)]
pub(super) struct Attempt {
    pub located: HashSet<String>,
    pub stopped_by: Option<String>,
}

impl Ledger {
    pub fn of(cx: &Context) -> Arc<Self> {
        cx.session().services.get_or_default()
    }

    pub fn add(&self, finding: Finding) {
        self.entries().findings.push(finding);
    }

    pub fn take_findings(&self) -> Vec<Finding> {
        std::mem::take(&mut self.entries().findings)
    }

    /// Reads or changes what is unknown.
    pub fn unknown<T>(&self, with: impl FnOnce(&mut Unknown) -> T) -> T {
        with(&mut self.entries().unknown)
    }

    /// Does some work, and tells whether it rests on a guess.
    pub fn watching<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let before = self.entries().doubts;
        let result = work();
        (result, self.entries().doubts > before)
    }

    pub fn is_doubtful(&self, file: &str) -> bool {
        self.entries().doubtful.contains(file)
    }

    /// The files of the state tree that were read, by path.
    pub fn files_read(&self) -> Vec<Arc<SourceFile>> {
        self.entries().read.values().cloned().collect()
    }

    /// Whether a file that was read has `text` as it stands, and not just through a template.
    pub fn spells_out(&self, file: &str, text: &str) -> bool {
        self.entries()
            .read
            .get(file)
            .is_some_and(|file| String::from_utf8_lossy(&file.content).contains(text))
    }

    pub(super) fn note_read(&self, file: &Arc<SourceFile>) {
        self.entries().read.insert(file.path.to_string_lossy().into_owned(), Arc::clone(file));
    }

    pub(super) fn doubt(&self) {
        self.entries().doubts += 1;
    }

    pub(super) fn doubt_file(&self, file: &str) {
        self.entries().doubtful.insert(file.to_owned());
    }

    /// Asks leave to guess. The caller must pass an error on.
    pub(super) fn guess(&self, reason: String) -> Result<()> {
        let mut entries = self.entries();
        entries.doubts += 1;
        match entries.renders.last_mut() {
            Some(attempt) if !attempt.located.contains(&reason) => {
                attempt.stopped_by.get_or_insert(reason);
                bail!("not evaluated")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_rendering(&self) -> bool {
        !self.entries().renders.is_empty()
    }

    pub(super) fn attempt<T>(&self, attempt: &mut Attempt, render: impl FnOnce() -> T) -> T {
        self.entries().renders.push(std::mem::take(attempt));
        let result = render();
        *attempt = self.entries().renders.pop().unwrap_or_default();
        result
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
