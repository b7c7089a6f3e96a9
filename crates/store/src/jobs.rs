//! Jobs and their returns.

use std::time::Duration;

use brine_diagnostic::Result;
use brine_names::{Jid, MinionId};
use brine_value::{Map, Value, map};

use crate::sql::{Row, params};
use crate::{Batch, Store, now, packed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub jid: Jid,
    /// The publish load: `fun`, `arg`, `tgt`, `tgt_type`, `user`, perhaps `metadata`.
    pub load: Map,
    pub expected: Vec<MinionId>,
    /// Whether other minions may return too, because only they can tell whether they match.
    pub is_open: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Return {
    pub jid: Jid,
    pub minion: MinionId,
    /// The `_return` load: `return`, `retcode`, `success`, `fun`, `fun_args`, perhaps `out`.
    pub load: Map,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Stored,
    /// This minion's return for this job is stored already.
    Duplicate,
    NotTargeted,
}

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// `None` keeps jobs for ever.
    pub age: Option<Duration>,
    pub bytes: u64,
}

impl Batch<'_> {
    /// Adding a job again, as the batches of one run do, adds its expected minions.
    pub fn add_job(&self, job: &Job) -> Result<()> {
        self.add_job_active_at(job, now())
    }

    pub(crate) fn add_job_active_at(&self, job: &Job, time: i64) -> Result<()> {
        self.run(
            "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4) ON CONFLICT (jid) DO UPDATE SET active_at = ?2, is_open = jobs.is_open OR ?3",
            params![&job.jid, time, job.is_open, &*packed(&job.load)?],
        )?;
        if self.is_sqlite() {
            const EXPECT: &str = "INSERT OR IGNORE INTO expected VALUES (?1, ?2)";
            return job
                .expected
                .iter()
                .try_for_each(|minion| self.run(EXPECT, params![&job.jid, minion]));
        }
        let minions: Vec<_> = job.expected.iter().map(MinionId::as_str).collect();
        self.run(
            "INSERT INTO expected SELECT ?1, unnest(?2) ON CONFLICT DO NOTHING",
            params![&job.jid, &*minions],
        )
    }

    /// A return for an unknown job is kept too: the job may have expired, or come from `salt-call` or another master.
    pub fn add_return(&self, returned: &Return) -> Result<Receipt> {
        const WELCOME: &str = "SELECT is_open OR EXISTS (SELECT 1 FROM expected WHERE jid = ?1 AND minion = ?2) FROM jobs WHERE jid = ?1";
        if !self.add_welcome_return(returned)? {
            match self.query(WELCOME, params![&returned.jid, &returned.minion])?.first() {
                Some(is_welcome) if is_welcome.flag(0)? => return Ok(Receipt::Duplicate),
                Some(_) => return Ok(Receipt::NotTargeted),
                None => self.add_job(&implied_job(returned))?,
            }
            self.add_welcome_return(returned)?;
        }
        self.active_jobs.borrow_mut().insert(returned.jid.clone());
        Ok(Receipt::Stored)
    }

    /// False if the job is unknown, has this return already, or did not target the minion.
    pub(crate) fn add_welcome_return(&self, Return { jid, minion, load }: &Return) -> Result<bool> {
        const ADD: &str = "
            INSERT INTO returns SELECT ?1, ?2, ?3 FROM jobs
            WHERE jid = ?1 AND (is_open OR EXISTS (SELECT 1 FROM expected WHERE jid = ?1 AND minion = ?2))
            ON CONFLICT DO NOTHING";
        Ok(self.execute(ADD, params![jid, minion, &*packed(load)?])? > 0)
    }

    pub(crate) fn note_active_jobs(&self) -> Result<()> {
        const NOTE: &str = "UPDATE jobs SET active_at = ?2 WHERE jid = ?1 AND active_at < ?2";
        self.active_jobs.take().iter().try_for_each(|jid| self.run(NOTE, params![jid, now()]))
    }
}

fn implied_job(Return { jid, minion, load }: &Return) -> Job {
    let field = |name, otherwise: Value| load.get(name).cloned().unwrap_or(otherwise);
    let mut job = map! {
        "jid" => jid,
        "fun" => field("fun", Value::Null),
        "arg" => field("fun_args", field("arg", Vec::<Value>::new().into())),
        "tgt" => minion,
        "tgt_type" => "glob",
        "user" => field("user", "root".into()),
    };
    job.extend(load.get("metadata").map(|metadata| ("metadata", metadata)));
    Job { jid: jid.clone(), load: job, expected: vec![minion.clone()], is_open: true }
}

impl Store {
    pub fn job(&self, jid: &Jid) -> Result<Option<Job>> {
        let found = self.query("SELECT load, is_open FROM jobs WHERE jid = ?1", params![jid])?;
        let Some(job) = found.first() else { return Ok(None) };
        let expected =
            self.query("SELECT minion FROM expected WHERE jid = ?1 ORDER BY minion", params![jid])?;
        let expected = expected.iter().map(|row| row.minion(0)).collect::<Result<_>>()?;
        Ok(Some(Job { jid: jid.clone(), load: job.unpacked(0)?, expected, is_open: job.flag(1)? }))
    }

    /// Every job's load, by rising id.
    pub fn jobs(&self) -> Result<Vec<(Jid, Map)>> {
        let rows = self.query("SELECT jid, load FROM jobs ORDER BY jid", &[])?;
        rows.into_iter().map(|row| Ok((Jid::new(row.text(0)?)?, row.unpacked(1)?))).collect()
    }

    pub fn returns(&self, jid: &Jid) -> Result<Vec<Return>> {
        let rows = self.query(
            "SELECT minion, load FROM returns WHERE jid = ?1 ORDER BY minion",
            params![jid],
        )?;
        let read = |row: Row| {
            Ok(Return { jid: jid.clone(), minion: row.minion(0)?, load: row.unpacked(1)? })
        };
        rows.into_iter().map(read).collect()
    }

    /// Drops jobs that are too old, then the least recently active until the rest fit. Returns how many went.
    pub fn prune(&self, retention: Retention) -> Result<usize> {
        /// Small steps, so that returns do not wait long for the database.
        const STEP: &str = "DELETE FROM jobs WHERE jid IN (SELECT jid FROM jobs WHERE active_at < ?1 ORDER BY active_at, jid LIMIT 8)";
        /// Whoever asked for a job this recent is probably still waiting to read it, whatever its size.
        const GRACE_SECONDS: i64 = 60;
        let drop_before = |time: i64| self.write(|batch| batch.execute(STEP, params![time]));
        let expiry =
            retention.age.map_or(i64::MIN, |age| now().saturating_sub_unsigned(age.as_secs()));
        let (mut dropped, mut is_full) = (0, true);
        loop {
            is_full = is_full && self.bytes_used()? > retention.bytes;
            match drop_before(if is_full { expiry.max(now() - GRACE_SECONDS) } else { expiry })? {
                0 => break,
                count => dropped += count,
            }
        }
        if dropped > 0 && self.is_sqlite() {
            self.query("PRAGMA incremental_vacuum", &[])?;
        }
        Ok(dropped.try_into()?)
    }

    /// PostgreSQL's files do not shrink, so there the rows are counted.
    fn bytes_used(&self) -> Result<u64> {
        const PAGES: &str = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        const ROWS: &str = "SELECT (SELECT coalesce(sum(length(load)), 0) FROM jobs) + (SELECT coalesce(sum(length(load)), 0) FROM returns)";
        let used = self.query(if self.is_sqlite() { PAGES } else { ROWS }, &[])?;
        used.first().map_or(Ok(0), |row| Ok(row.integer(0)?.unsigned_abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn returned(jid: &Jid, minion: &str, size: usize) -> Return {
        Return {
            jid: jid.clone(),
            minion: MinionId::new(minion).unwrap(),
            load: map! { "return" => "x".repeat(size) },
        }
    }

    #[test]
    fn a_return_is_stored_once_and_only_from_a_target() {
        let folder = tempfile::tempdir().unwrap();
        let job = Job {
            jid: Jid::generate(),
            load: map! { "fun" => "test.ping" },
            expected: vec![MinionId::new("web").unwrap()],
            is_open: false,
        };
        let receipts = Store::open(folder.path()).unwrap().write(|batch| {
            batch.add_job(&job)?;
            [("web", 1), ("web", 2), ("db", 3)]
                .iter()
                .map(|(minion, size)| batch.add_return(&returned(&job.jid, minion, *size)))
                .collect::<Result<Vec<_>>>()
        });
        assert_eq!(receipts.unwrap(), [Receipt::Stored, Receipt::Duplicate, Receipt::NotTargeted]);
        let reopened = Store::open(folder.path()).unwrap();
        assert_eq!(reopened.returns(&job.jid).unwrap(), [returned(&job.jid, "web", 1)]);
        assert_eq!(reopened.job(&job.jid).unwrap(), Some(job));
    }

    #[test]
    fn the_oldest_jobs_go_first_by_age_and_by_size() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let jids: Vec<_> = (0..40).map(|_| Jid::generate()).collect();
        for (hours, jid) in (1..=40_i64).rev().zip(&jids) {
            store.write(|batch| batch.add_return(&returned(jid, "web", 100_000))).unwrap();
            store
                .execute(
                    "UPDATE jobs SET active_at = ?1 WHERE jid = ?2",
                    params![now() - hours * 3600 + 600, jid],
                )
                .unwrap();
        }
        assert_eq!(
            store
                .prune(Retention { age: Some(Duration::from_secs(30 * 3600)), bytes: u64::MAX })
                .unwrap(),
            10
        );
        store.prune(Retention { age: None, bytes: 1_500_000 }).unwrap();
        let kept: Vec<_> = store.jobs().unwrap().into_iter().map(|(jid, _)| jid).collect();
        assert!((6..=14).contains(&kept.len()) && jids.ends_with(&kept), "{kept:?}");
    }
}
