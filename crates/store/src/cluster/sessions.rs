//! Session keys, which let any master answer a minion that signed in at another.

use std::time::Duration;

use brine_diagnostic::{Result, bail};
use brine_names::MinionId;
use brine_wire::crypto::{self, SealKey};

use super::{Cluster, Message};
use crate::sql::{Row, params};
use crate::{Batch, Standing, now};

/// A request this much older than its minion's newest is refused, so older nonces can be forgotten.
pub const REPLAY_WINDOW_SECONDS: i64 = 120;

const READ: &str = "SELECT id, pem, key, started_at FROM sessions WHERE id = ?1";

pub struct Session {
    pub id: MinionId,
    /// The accepted public key that the session key was sent under.
    pub pem: String,
    pub key: SealKey,
    /// In Unix seconds.
    pub started_at: i64,
}

impl Session {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.minion(0)?,
            pem: row.text(1)?.into(),
            key: SealKey::parse(row.text(2)?.as_bytes())?,
            started_at: row.integer(3)?,
        })
    }
}

/// Whether a session that started then has ended. A lifetime of zero has no end.
pub fn has_outlived(started_at: i64, lifetime: Duration) -> bool {
    !lifetime.is_zero() && now().saturating_sub_unsigned(lifetime.as_secs()) > started_at
}

impl Cluster {
    pub fn session(&self, id: &MinionId) -> Result<Option<Session>> {
        self.store.query(READ, params![id])?.first().map(Session::read).transpose()
    }

    pub fn sessions(&self) -> Result<Vec<Session>> {
        self.store
            .query("SELECT id, pem, key, started_at FROM sessions", &[])?
            .iter()
            .map(Session::read)
            .collect()
    }

    /// Makes sure that the minion has a session, and leaves alone one that it is using.
    pub fn begin_session(&self, id: &MinionId, pem: &str, lifetime: Duration) -> Result<()> {
        let serves =
            |session: Session| session.pem == pem && !has_outlived(session.started_at, lifetime);
        if self.session(id)?.is_some_and(serves) {
            return Ok(());
        }
        self.store.write(|batch| {
            if batch
                .key(Standing::Accepted, id)?
                .is_none_or(|held| crypto::normalised(&held) != pem)
            {
                bail!("the key of {id} is no longer accepted");
            }
            if batch
                .query(READ, params![id])?
                .first()
                .map(Session::read)
                .transpose()?
                .is_some_and(serves)
            {
                return Ok(());
            }
            batch.end_session(id)?;
            batch.run(
                "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4)",
                params![id, pem, &*SealKey::generate()?.text(), now()],
            )
        })
    }

    pub(super) fn prune_nonces(&self) -> Result<()> {
        const PRUNE: &str =
            "DELETE FROM nonces USING sessions WHERE id = minion AND sent_at < newest_request - ?1";
        self.store.write(|batch| batch.run(PRUNE, params![REPLAY_WINDOW_SECONDS]))
    }
}

impl Batch<'_> {
    pub fn end_session(&self, id: &MinionId) -> Result<()> {
        self.run("DELETE FROM sessions WHERE id = ?1", params![id])?;
        self.tell(|| Message::SessionChanged(id.clone()))
    }

    /// False if any master has seen this request, or one that is too much newer.
    pub fn admit_request(&self, id: &MinionId, nonce: &str, time: i64) -> Result<bool> {
        const ADMIT: &str = "
            WITH session AS (
                UPDATE sessions SET newest_request = greatest(newest_request, ?3)
                WHERE id = ?1 AND newest_request - ?4 <= ?3 RETURNING id
            )
            INSERT INTO nonces SELECT id, ?2, ?3 FROM session ON CONFLICT DO NOTHING";
        Ok(self.execute(ADMIT, params![id, nonce, time, REPLAY_WINDOW_SECONDS])? > 0)
    }
}
