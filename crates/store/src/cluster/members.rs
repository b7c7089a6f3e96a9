//! Which masters are running, and which minions each one has.

use std::collections::HashSet;
use std::net::IpAddr;

use brine_diagnostic::Result;
use brine_names::{Jid, MinionId};

use super::{Cluster, Message, this_process};
use crate::sql::{Row, params};
use crate::{Batch, now};

/// A master that has not been heard from for this long is taken for dead.
const SILENCE_SECONDS: i64 = 20;

pub struct Member {
    pub id: String,
    pub version: String,
    pub silent_seconds: i64,
    pub brine_minions: i64,
    /// The addresses on its publish port.
    pub subscribers: i64,
    pub leads: bool,
}

impl Cluster {
    pub fn join(&self, id: &str, version: &str) -> Result<()> {
        const JOIN: &str = "INSERT INTO masters VALUES (?1, ?2, ?3, now()) ON CONFLICT (process) DO UPDATE SET seen_at = now()";
        self.store.execute(JOIN, params![this_process()?, id, version]).map(drop)
    }

    /// False if the others have taken this master for dead, and dropped its links.
    pub fn show_life(&self) -> Result<bool> {
        const SEEN: &str = "UPDATE masters SET seen_at = now() WHERE process = ?1";
        Ok(self.store.execute(SEEN, params![this_process()?])? > 0)
    }

    pub fn leave(&self) -> Result<()> {
        self.store.execute("DELETE FROM masters WHERE process = ?1", params![this_process()?])?;
        self.give_up_lead()?;
        self.drop_the_dead()
    }

    /// Drops the masters that have gone silent, and their links.
    pub fn drop_the_dead(&self) -> Result<()> {
        const DEAD: &str = "DELETE FROM masters WHERE seen_at < now() - ?1 * interval '1 second'";
        const ANY_ORPHAN: &str =
            "SELECT FROM links WHERE process NOT IN (SELECT process FROM masters) LIMIT 1";
        const ORPHANS: &str = "
            WITH dropped AS (DELETE FROM links WHERE process NOT IN (SELECT process FROM masters) RETURNING minion)
            UPDATE minions SET last_seen = ?1
            WHERE id IN (SELECT minion FROM dropped) AND id NOT IN (SELECT minion FROM links JOIN masters USING (process))
            RETURNING id, address";
        self.store.execute(DEAD, params![SILENCE_SECONDS])?;
        if self.store.query(ANY_ORPHAN, &[])?.is_empty() {
            return Ok(());
        }
        let since = now();
        self.store.write(|batch| {
            batch.query(ORPHANS, params![since])?.into_iter().try_for_each(|row| {
                let (minion, address) = (row.minion(0)?, row.text(1).ok().map(String::from));
                let record =
                    crate::Minion { program: crate::Program::Brine, last_seen: since, address };
                batch.tell(|| Message::Seen(minion.clone(), record))?;
                batch.tell(|| Message::Disconnected { minion, since })
            })
        })
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        const MEMBERS: &str = "
            SELECT process, id, version, extract(epoch FROM now() - seen_at)::bigint,
                (SELECT count(*) FROM links WHERE links.process = masters.process), cardinality(subscribers)::bigint
            FROM masters ORDER BY id, seen_at";
        let leader = self.leader()?;
        let read = |row: Row| {
            Ok(Member {
                leads: leader.as_deref() == Some(row.text(0)?),
                id: row.text(1)?.into(),
                version: row.text(2)?.into(),
                silent_seconds: row.integer(3)?,
                brine_minions: row.integer(4)?,
                subscribers: row.integer(5)?,
            })
        };
        self.store.query(MEMBERS, &[])?.into_iter().map(read).collect()
    }

    /// The Brine minions that have a link to any master.
    pub fn linked(&self) -> Result<HashSet<MinionId>> {
        self.store.query("SELECT minion FROM links", &[])?.iter().map(|row| row.minion(0)).collect()
    }

    pub fn set_subscribers(&self, addresses: &HashSet<IpAddr>) -> Result<()> {
        let addresses: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        let addresses: Vec<_> = addresses.iter().map(String::as_str).collect();
        const SET: &str = "UPDATE masters SET subscribers = ?2 WHERE process = ?1";
        self.store.execute(SET, params![this_process()?, &*addresses]).map(drop)
    }

    /// The addresses connected to the other masters' publish ports.
    pub fn subscribers_elsewhere(&self) -> Result<Vec<IpAddr>> {
        const OTHERS: &str = "SELECT unnest(subscribers) FROM masters WHERE process <> ?1";
        let rows = self.store.query(OTHERS, params![this_process()?])?;
        rows.iter().map(|row| Ok(row.text(0)?.parse()?)).collect()
    }
}

impl Batch<'_> {
    pub fn add_link(&self, minion: &MinionId, owed: &[Jid]) -> Result<()> {
        self.run(
            "INSERT INTO links VALUES (?1, ?2) ON CONFLICT DO NOTHING",
            params![minion, this_process()?],
        )?;
        self.tell(|| Message::Connected { minion: minion.clone(), owed: owed.into() })
    }

    pub fn drop_link(&self, minion: &MinionId, since: i64) -> Result<()> {
        self.run(
            "DELETE FROM links WHERE minion = ?1 AND process = ?2",
            params![minion, this_process()?],
        )?;
        if self.query("SELECT FROM links WHERE minion = ?1", params![minion])?.is_empty() {
            self.tell(|| Message::Disconnected { minion: minion.clone(), since })?;
        }
        Ok(())
    }
}
