//! salt-api's tokens, by their digests.

use brine_diagnostic::Result;

use super::Cluster;
use crate::now;
use crate::sql::params;

impl Cluster {
    pub fn add_token(&self, digest: &str, record: &[u8], expires_at: i64) -> Result<()> {
        self.store
            .execute("INSERT INTO tokens VALUES (?1, ?2, ?3)", params![digest, record, expires_at])
            .map(drop)
    }

    /// It may have expired.
    pub fn token(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let rows =
            self.store.query("SELECT record FROM tokens WHERE digest = ?1", params![digest])?;
        rows.first().map(|row| row.bytes(0).map(Vec::from)).transpose()
    }

    pub fn remove_token(&self, digest: &str) -> Result<()> {
        self.store.execute("DELETE FROM tokens WHERE digest = ?1", params![digest]).map(drop)
    }

    pub(super) fn prune_tokens(&self) -> Result<()> {
        self.store.execute("DELETE FROM tokens WHERE expires_at < ?1", params![now()]).map(drop)
    }
}
