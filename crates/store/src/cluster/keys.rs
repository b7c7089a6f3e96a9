//! Minions' public keys, and the keys that the masters have in common.

use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_names::MinionId;
use brine_wire::crypto::SealKey;

use super::{Cluster, Message};
use crate::sql::{first_text, params};
use crate::{Batch, Standing};

const PUBLISH_KEY: &str = "publish key";
const READ_SHARED: &str = "SELECT value FROM shared WHERE name = ?1";

impl Cluster {
    /// The cluster's value of this name, which is `offer` if it had none.
    pub fn share(&self, name: &str, offer: &str) -> Result<String> {
        self.store.execute(
            "INSERT INTO shared VALUES (?1, ?2) ON CONFLICT DO NOTHING",
            params![name, offer],
        )?;
        self.shared(name)?.explain(|| format!("the cluster has lost `{name}`"))
    }

    pub fn shared(&self, name: &str) -> Result<Option<String>> {
        first_text(&self.store.query(READ_SHARED, params![name])?)
    }

    pub fn publish_key(&self) -> Result<SealKey> {
        SealKey::parse(self.share(PUBLISH_KEY, &SealKey::generate()?.text())?.as_bytes())
    }

    pub fn has_publish_key_outlived(&self, lifetime: Duration) -> Result<bool> {
        const OLD: &str =
            "SELECT FROM shared WHERE name = ?1 AND extract(epoch FROM now() - since) > ?2";
        let lifetime = i64::try_from(lifetime.as_secs()).unwrap_or(i64::MAX);
        Ok(!self.store.query(OLD, params![PUBLISH_KEY, lifetime])?.is_empty())
    }

    /// Every master changes over at the same place in the log.
    pub fn replace_publish_key(&self) -> Result<()> {
        const SET: &str = "INSERT INTO shared VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2, since = now()";
        let key = SealKey::generate()?;
        self.store.write(|batch| {
            batch.run(SET, params![PUBLISH_KEY, &*key.text()])?;
            batch.tell(|| Message::PublishKey(key))
        })
    }

    pub(crate) fn list_keys(&self, standing: Standing) -> Result<Vec<MinionId>> {
        let rows = self.store.query(
            "SELECT id FROM keys WHERE standing = ?1 ORDER BY id",
            params![standing.as_str()],
        )?;
        rows.iter().map(|row| row.minion(0)).collect()
    }

    pub(crate) fn read_key(&self, standing: Standing, id: &MinionId) -> Result<Option<String>> {
        let rows = self.store.query(READ_KEY, params![standing.as_str(), id])?;
        first_text(&rows)
    }

    pub(crate) fn add_first_key(&self, standing: Standing, id: &MinionId, pem: &str) -> Result<()> {
        self.store.write(|batch| {
            for held in [Standing::Accepted, Standing::Pending, Standing::Rejected] {
                if batch.key(held, id)?.is_some() {
                    bail!("another master has just filed a key for {id}");
                }
            }
            batch.set_key(standing, id, pem)
        })
    }

    pub(crate) fn move_key(&self, id: &MinionId, from: Standing, to: Standing) -> Result<()> {
        self.store.write(|batch| {
            batch.set_key(to, id, &batch.take_key(from, id)?.explain(|| "it has gone")?)
        })
    }
}

const READ_KEY: &str = "SELECT pem FROM keys WHERE standing = ?1 AND id = ?2";

impl Batch<'_> {
    pub(crate) fn key(&self, standing: Standing, id: &MinionId) -> Result<Option<String>> {
        let rows = self.query(READ_KEY, params![standing.as_str(), id])?;
        first_text(&rows)
    }

    pub(crate) fn set_key(&self, standing: Standing, id: &MinionId, pem: &str) -> Result<()> {
        self.take_key(standing, id)?;
        self.run("INSERT INTO keys VALUES (?1, ?2, ?3)", params![standing.as_str(), id, pem])
    }

    /// A session ends with the accepted key that it was made for.
    pub(crate) fn take_key(&self, standing: Standing, id: &MinionId) -> Result<Option<String>> {
        const TAKE: &str = "DELETE FROM keys WHERE standing = ?1 AND id = ?2 RETURNING pem";
        let rows = self.query(TAKE, params![standing.as_str(), id])?;
        let Some(row) = rows.first() else { return Ok(None) };
        if standing == Standing::Accepted {
            self.end_session(id)?;
        }
        Ok(Some(row.text(0)?.into()))
    }
}
