//! Deciding which master does what only one should. Leases run on the database's clock.

use std::time::Duration;

use brine_diagnostic::Result;

use super::{Cluster, this_process};
use crate::sql::params;

const LEAD: &str = "lead";
/// How long a leader that has died is waited for.
const LEAD_LASTS: Duration = Duration::from_secs(10);
/// Longer than the log is kept, so a master that reads an event late finds it claimed.
const CLAIM_LASTS: Duration = Duration::from_hours(1);

impl Cluster {
    /// Whether this process now holds the lease for at least that long. Its holder can always extend it.
    pub fn lease(&self, name: &str, lasts: Duration) -> Result<bool> {
        const TAKE: &str = "
            INSERT INTO leases VALUES (?1, ?2, now() + ?3 * interval '1 millisecond')
            ON CONFLICT (name) DO UPDATE SET process = ?2, ends_at = greatest(leases.ends_at, excluded.ends_at)
            WHERE leases.process = ?2 OR leases.ends_at <= now()";
        let lasts = i64::try_from(lasts.min(Duration::from_hours(24 * 365)).as_millis())?;
        Ok(self.store.execute(TAKE, params![name, this_process()?, lasts])? > 0)
    }

    /// Whether it falls to this process to act on something that every master hears of.
    pub fn claim(&self, what: &str) -> Result<bool> {
        self.lease(what, CLAIM_LASTS)
    }

    /// Whether this process is the one that does the cluster's chores, and is the first to react.
    pub fn leads(&self) -> Result<bool> {
        self.lease(LEAD, LEAD_LASTS)
    }

    /// The process that leads, if any does.
    pub(super) fn leader(&self) -> Result<Option<String>> {
        let rows = self.store.query(
            "SELECT process FROM leases WHERE name = ?1 AND ends_at > now()",
            params![LEAD],
        )?;
        rows.first().map(|row| row.text(0).map(String::from)).transpose()
    }

    pub(super) fn give_up_lead(&self) -> Result<()> {
        const GIVE_UP: &str = "DELETE FROM leases WHERE name = ?1 AND process = ?2";
        self.store.execute(GIVE_UP, params![LEAD, this_process()?]).map(drop)
    }

    pub(super) fn prune_leases(&self) -> Result<()> {
        self.store.execute("DELETE FROM leases WHERE ends_at < now()", &[]).map(drop)
    }
}
