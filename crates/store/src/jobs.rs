//! Jobs and their returns.

use std::time::Duration;

use brine_diagnostic::Result;
use brine_names::{Jid, MinionId};
use brine_value::{Map, Value, map};
use rusqlite::{OptionalExtension, params};

use crate::{Batch, Store, now, packed, unpacked};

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
        self.0
            .prepare_cached(
                "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET active_at = ?2, is_open = is_open OR ?3",
            )?
            .execute(params![job.jid.as_str(), now(), job.is_open, packed(&job.load)?])?;
        let mut expect = self.0.prepare_cached("INSERT OR IGNORE INTO expected VALUES (?, ?)")?;
        job.expected
            .iter()
            .try_for_each(|minion| expect.execute([job.jid.as_str(), minion]).map(drop))?;
        Ok(())
    }

    /// A return for an unknown job is kept too: the job may have expired, or come from `salt-call` or another master.
    pub fn add_return(&self, returned: &Return) -> Result<Receipt> {
        let key = [returned.jid.as_str(), returned.minion.as_str()];
        let is_welcome: Option<bool> = self
            .0
            .prepare_cached(
                "SELECT is_open OR EXISTS (SELECT 1 FROM expected WHERE jid = ?1 AND minion = ?2) FROM jobs WHERE jid = ?1",
            )?
            .query_row(key, |row| row.get(0))
            .optional()?;
        match is_welcome {
            Some(false) => return Ok(Receipt::NotTargeted),
            Some(true) => {}
            None => self.add_job(&implied_job(returned))?,
        }
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO returns VALUES (?, ?, ?)")?;
        if insert.execute(params![key[0], key[1], packed(&returned.load)?])? == 0 {
            return Ok(Receipt::Duplicate);
        }
        self.0
            .prepare_cached("UPDATE jobs SET active_at = ?2 WHERE jid = ?1 AND active_at < ?2")?
            .execute(params![key[0], now()])?;
        Ok(Receipt::Stored)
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
        let connection = self.connection();
        let mut select =
            connection.prepare_cached("SELECT load, is_open FROM jobs WHERE jid = ?")?;
        let found = select
            .query_row([jid.as_str()], |row| Ok((row.get::<_, Vec<u8>>(0)?, row.get(1)?)))
            .optional()?;
        let Some((load, is_open)) = found else { return Ok(None) };
        let mut select = connection
            .prepare_cached("SELECT minion FROM expected WHERE jid = ? ORDER BY minion")?;
        let expected = select
            .query_and_then([jid.as_str()], |row| Ok(MinionId::new(row.get_ref(0)?.as_str()?)?))?
            .collect::<Result<_>>()?;
        Ok(Some(Job { jid: jid.clone(), load: unpacked(&load)?, expected, is_open }))
    }

    /// Every job's load, by rising id.
    pub fn jobs(&self) -> Result<Vec<(Jid, Map)>> {
        let connection = self.connection();
        let mut select = connection.prepare_cached("SELECT jid, load FROM jobs ORDER BY jid")?;
        select
            .query_and_then([], |row| {
                Ok((Jid::new(row.get_ref(0)?.as_str()?)?, unpacked(row.get_ref(1)?.as_blob()?)?))
            })?
            .collect()
    }

    pub fn returns(&self, jid: &Jid) -> Result<Vec<Return>> {
        let connection = self.connection();
        let mut select = connection
            .prepare_cached("SELECT minion, load FROM returns WHERE jid = ? ORDER BY minion")?;
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Return {
                jid: jid.clone(),
                minion: MinionId::new(row.get_ref(0)?.as_str()?)?,
                load: unpacked(row.get_ref(1)?.as_blob()?)?,
            })
        };
        select.query_and_then([jid.as_str()], read)?.collect()
    }

    /// Drops jobs that are too old, then the least recently active until the rest fit. Returns how many went.
    pub fn prune(&self, retention: Retention) -> Result<usize> {
        /// Small steps, so that returns do not wait long for the database.
        const STEP: &str = "DELETE FROM jobs WHERE jid IN (SELECT jid FROM jobs WHERE active_at < ? ORDER BY active_at, jid LIMIT 8)";
        /// Whoever asked for a job this recent is probably still waiting to read it, whatever its size.
        const GRACE_SECONDS: i64 = 60;
        let drop_before =
            |time: i64| self.write(|batch| Ok(batch.0.prepare_cached(STEP)?.execute([time])?));
        let expiry =
            retention.age.map_or(i64::MIN, |age| now().saturating_sub_unsigned(age.as_secs()));
        let mut dropped = 0;
        loop {
            let is_full = self.bytes_used()? > retention.bytes;
            match drop_before(if is_full { expiry.max(now() - GRACE_SECONDS) } else { expiry })? {
                0 => break,
                count => dropped += count,
            }
        }
        if dropped > 0 {
            self.connection().pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        }
        Ok(dropped)
    }

    fn bytes_used(&self) -> Result<u64> {
        const USED: &str = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.connection().query_row(USED, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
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
        for (hours, jid) in (1..=40).rev().zip(&jids) {
            store.write(|batch| batch.add_return(&returned(jid, "web", 100_000))).unwrap();
            store
                .connection()
                .execute(
                    "UPDATE jobs SET active_at = ? WHERE jid = ?",
                    params![now() - hours * 3600 + 600, jid.as_str()],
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
