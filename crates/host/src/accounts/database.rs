//! Reading one account database, from its file and from `getent`.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::Record;
use crate::process::{Command, commands_run};

/// File times move in ticks, so a file this young may change again and keep its stamp.
const TOO_YOUNG: Duration = Duration::from_millis(20);
/// How long `getent`'s answer is reused, provided that no other program has run.
const ANSWER_LIFE: Duration = Duration::from_secs(1);
const GETENT_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Database<R>(Mutex<Option<(Stamp, Records<R>)>>);

type Records<R> = Arc<[Arc<R>]>;

/// Inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

impl<R: Record> Database<R> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub(super) fn find(&self, key: impl Display, matches: impl Fn(&R) -> bool) -> Option<Arc<R>> {
        if let Some(record) = self.local().iter().find(|record| matches(record)) {
            return Some(Arc::clone(record));
        }
        Self::elsewhere(Some(&key.to_string())).into_iter().find(matches).map(Arc::new)
    }

    pub(super) fn all(&self) -> Vec<Arc<R>> {
        let local = self.local();
        let names: HashSet<_> = local.iter().map(|record| record.name()).collect();
        let others =
            Self::elsewhere(None).into_iter().filter(|other| !names.contains(other.name()));
        local.iter().cloned().chain(others.map(Arc::new)).collect()
    }

    pub(super) fn local(&self) -> Records<R> {
        let path = format!("/etc/{}", R::DATABASE);
        let Ok(metadata) = fs::metadata(&path) else { return Arc::default() };
        let stamp = (metadata.ino(), metadata.size(), metadata.ctime(), metadata.ctime_nsec());
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, records)) = cache.as_ref().filter(|(cached, _)| *cached == stamp) {
            return Arc::clone(records);
        }
        let age = metadata.modified().ok().and_then(|at| SystemTime::now().duration_since(at).ok());
        let Ok(content) = fs::read(&path) else { return Arc::default() };
        let records: Records<R> =
            R::parse_all(&String::from_utf8_lossy(&content)).into_iter().map(Arc::new).collect();
        *cache = age.is_none_or(|age| age > TOO_YOUNG).then(|| (stamp, Arc::clone(&records)));
        records
    }

    fn elsewhere(key: Option<&str>) -> Vec<R> {
        if has_other_sources(R::DATABASE, &[]) {
            R::parse_all(&ask_getent(R::DATABASE, key))
        } else {
            Vec::new()
        }
    }
}

/// Whether `nsswitch.conf` names any source for the database but the file and those `ignored`.
pub(super) fn has_other_sources(database: &str, ignored: &[&str]) -> bool {
    let settings = ["/etc/nsswitch.conf", "/usr/etc/nsswitch.conf"]
        .into_iter()
        .find_map(|path| fs::read_to_string(path).ok())
        .unwrap_or_default();
    settings
        .lines()
        .filter_map(|line| line.split('#').next()?.trim().strip_prefix(database)?.strip_prefix(':'))
        .flat_map(str::split_whitespace)
        .any(|source| source != "files" && !source.starts_with('[') && !ignored.contains(&source))
}

/// What `getent` prints: nothing if it does not know the key.
pub(super) fn ask_getent(database: &'static str, key: Option<&str>) -> Arc<str> {
    struct Answers {
        since: Instant,
        commands_run: u64,
        by_question: BTreeMap<(&'static str, Option<String>), Arc<str>>,
    }
    static ANSWERS: Mutex<Option<Answers>> = Mutex::new(None);

    let mut held = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    held.take_if(|old| old.commands_run != commands_run() || old.since.elapsed() > ANSWER_LIFE);
    let answers = held.get_or_insert_with(|| Answers {
        since: Instant::now(),
        commands_run: commands_run(),
        by_question: BTreeMap::new(),
    });
    let answer =
        answers.by_question.entry((database, key.map(String::from))).or_insert_with(|| {
            answers.commands_run += 1;
            let getent = Command::new("getent").args(["--", database]).args(key);
            getent
                .timeout(GETENT_TIMEOUT)
                .run()
                .map(|output| output.text().into())
                .unwrap_or_default()
        });
    Arc::clone(answer)
}
