//! The log through which masters tell each other, and themselves, what happens.

use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_names::{Jid, MinionId};
use brine_value::Map;
use brine_wire::crypto::SealKey;
use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::sql::{Connection, Row, params};
use crate::{Batch, Minion};

/// A master that is away for longer misses events, and reads the rest afresh.
const KEPT_SECONDS: i64 = 15 * 60;

/// Masters of several releases read these. Add kinds, and change none.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// For the minions with links, and for a broadcast if there are any that only it can reach.
    Job {
        load: Map,
        linked: Vec<MinionId>,
        stock: Vec<MinionId>,
    },
    Receipt {
        jid: Jid,
        minion: MinionId,
        accepted: bool,
    },
    Progress {
        jid: Jid,
        minion: MinionId,
        done: u64,
        total: u64,
    },
    /// The load is stamped, so it is the same event on every master.
    Returned {
        jid: Jid,
        minion: MinionId,
        load: Map,
    },
    Event {
        tag: String,
        data: Map,
    },
    /// With the jobs that the minion still owes a return for.
    Connected {
        minion: MinionId,
        owed: Vec<Jid>,
    },
    /// It has a link to no master.
    Disconnected {
        minion: MinionId,
        since: i64,
    },
    Seen(MinionId, Minion),
    SessionChanged(MinionId),
    PublishKey(SealKey),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub serial: u64,
    /// In microseconds. A database that has been set back gives the same serials to other entries.
    added_at: i64,
}

impl Place {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self { serial: row.integer(0)?.unsigned_abs(), added_at: row.integer(1)? })
    }
}

pub struct Entry {
    pub place: Place,
    pub age: Duration,
    /// An error for a kind that only a later release knows.
    pub message: Result<Message>,
}

impl Batch<'_> {
    /// Every master hears it if the batch is committed. A master that stands alone has no log.
    pub fn tell(&self, message: impl FnOnce() -> Message) -> Result<()> {
        if !self.is_sqlite() {
            self.messages.borrow_mut().push(rmp_serde::to_vec_named(&message())?);
        }
        Ok(())
    }

    pub(crate) fn add_messages_to_log(&self) -> Result<()> {
        const ADD: &str = "
            WITH counter AS (
                UPDATE cluster SET last_serial = last_serial + cardinality(?1)
                RETURNING last_serial - cardinality(?1) AS before, pg_notify('brine_log', '')::text
            )
            INSERT INTO log (serial, message)
            SELECT before + place, message FROM counter, unnest(?1) WITH ORDINALITY AS added (message, place)";
        let messages = self.messages.take();
        // PostgreSQL takes at most 1 GB in one value.
        let mut room = 0_usize;
        let mut parts = messages.split_inclusive(|message| {
            room += message.len();
            room > 16 << 20 && std::mem::take(&mut room) > 0
        });
        parts.try_for_each(|part| self.run(ADD, params![part]))
    }
}

impl Cluster {
    pub fn end_of_log(&self) -> Result<Place> {
        const END: &str = "
            SELECT last_serial, coalesce((extract(epoch FROM added_at) * 1e6)::bigint, 0)
            FROM cluster LEFT JOIN log ON serial = last_serial";
        Place::read(self.store.query(END, &[])?.first().explain(|| "the table `cluster` is empty")?)
    }

    /// The next entries: up to a thousand, and fewer if they are large. `None` if the log no longer goes on
    /// from that place, because it has been pruned, or the database has been set back.
    pub fn log_after(&self, place: Place) -> Result<Option<Vec<Entry>>> {
        const READ: &str = "
            SELECT serial, (extract(epoch FROM added_at) * 1e6)::bigint, extract(epoch FROM now() - added_at)::bigint, message
            FROM (
                SELECT *, sum(length(message)) OVER (ORDER BY serial) - length(message) AS bytes_before FROM (
                    SELECT serial, added_at, CASE WHEN serial > ?1 THEN message ELSE '' END AS message
                    FROM log WHERE serial >= ?1 ORDER BY serial LIMIT 1000
                ) AS next
            ) AS sized WHERE bytes_before < 8388608 ORDER BY serial";
        let mut rows = self.store.query(READ, params![i64::try_from(place.serial)?])?.into_iter();
        if rows.next().as_ref().map(Place::read).transpose()? != Some(place) {
            return Ok(None);
        }
        let read = |row: Row| {
            Ok(Entry {
                place: Place::read(&row)?,
                age: Duration::from_secs(row.integer(2)?.try_into().unwrap_or(0)),
                message: rmp_serde::from_slice(row.bytes(3)?).map_err(Into::into),
            })
        };
        rows.map(read).collect::<Result<_>>().map(Some)
    }

    /// Ends early when the log may have grown. It holds this connection meanwhile.
    pub fn await_news(&self, longest: Duration) -> Result<()> {
        match &mut *self.store.connection() {
            Connection::Postgres(connection) => connection.await_news(longest),
            Connection::Sqlite(_) => Ok(()),
        }
    }

    pub(super) fn prune_log(&self) -> Result<()> {
        /// The newest of the old entries stays, since it is the place of a master that has read them all.
        const PRUNE: &str = "
            DELETE FROM log WHERE serial < (SELECT max(serial) FROM log WHERE added_at < now() - ?1 * interval '1 second')";
        self.store.execute(PRUNE, params![KEPT_SECONDS]).map(drop)
    }
}
