//! Deciding which master does what only one should. Leases run on the database's clock.

use std::time::Duration;

use brine_diagnostic::Result;

use super::{Cluster, this_process};
use crate::sql::{first_text, params};

const LEAD: &str = "lead";
/// How long a leader that has died is waited for.
const LEAD_LASTS: Duration = Duration::from_secs(10);
/// Longer than the log is kept, so a master that reads an event late finds it claimed.
const CLAIM_LASTS: Duration = Duration::from_hours(1);
/// Minions that a master has turned away are back by then.
const RECOVERY_LASTS: Duration = Duration::from_secs(12);

/// One attempt to get something that every master hears of. It can be made again if its answer is lost.
pub struct Claim {
    what: String,
    claimant: String,
}

impl Claim {
    pub fn new(what: String) -> Result<Self> {
        Ok(Self { what, claimant: brine_wire::crypto::nonce()? })
    }
}

impl Cluster {
    /// Whether this process now holds the lease for at least that long. Its holder can always extend it.
    pub fn lease(&self, name: &str, lasts: Duration) -> Result<bool> {
        self.lease_to(this_process()?, name, lasts)
    }

    /// Whether this claim is the first of its subject.
    pub fn grants(&self, claim: &Claim) -> Result<bool> {
        self.lease_to(&claim.claimant, &claim.what, CLAIM_LASTS)
    }

    /// Notes that this master has no minions yet, after an outage.
    pub fn begin_recovery(&self) -> Result<()> {
        self.lease(&recovery()?, RECOVERY_LASTS).map(drop)
    }

    pub fn is_recovering(&self) -> Result<bool> {
        Ok(self.holder(&recovery()?)?.is_some())
    }

    /// Whether this process is the one that does the cluster's chores, and is the first to react.
    pub fn leads(&self) -> Result<bool> {
        self.lease(LEAD, LEAD_LASTS)
    }

    /// The process that leads, if any does.
    pub(super) fn leader(&self) -> Result<Option<String>> {
        self.holder(LEAD)
    }

    fn holder(&self, name: &str) -> Result<Option<String>> {
        let rows = self.store.query(
            "SELECT holder FROM leases WHERE name = ?1 AND ends_at > now()",
            params![name],
        )?;
        first_text(&rows)
    }

    fn lease_to(&self, holder: &str, name: &str, lasts: Duration) -> Result<bool> {
        const TAKE: &str = "
            INSERT INTO leases VALUES (?1, ?2, now() + ?3 * interval '1 millisecond')
            ON CONFLICT (name) DO UPDATE SET holder = ?2, ends_at = greatest(leases.ends_at, excluded.ends_at)
            WHERE leases.holder = ?2 OR leases.ends_at <= now()";
        let lasts = i64::try_from(lasts.min(Duration::from_hours(24 * 365)).as_millis())?;
        Ok(self.store.execute(TAKE, params![name, holder, lasts])? > 0)
    }

    pub(super) fn give_up_lead(&self) -> Result<()> {
        const GIVE_UP: &str = "DELETE FROM leases WHERE name = ?1 AND holder = ?2";
        self.store.execute(GIVE_UP, params![LEAD, this_process()?]).map(drop)
    }

    pub(super) fn prune_leases(&self) -> Result<()> {
        self.store.execute("DELETE FROM leases WHERE ends_at < now()", &[]).map(drop)
    }
}

fn recovery() -> Result<String> {
    Ok(format!("recovery {}", this_process()?))
}
