//! Telling who is connected, when asked and by events.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::Result;
use brine_store::Standing;
use brine_value::{List, map};
use brine_wire::control::Presence;

use crate::{Master, now};

impl Master {
    pub(crate) fn presence(&self) -> Result<Vec<Presence>> {
        let (accepted, mut subscribers) =
            (self.keys.list(Standing::Accepted)?, self.broadcaster.addresses());
        let mut linked = HashSet::new();
        if let Some(membership) = &self.cluster {
            subscribers.extend(membership.database.subscribers_elsewhere()?);
            linked = membership.database.linked()?;
        }
        let presence = |id| match self.roster.presence(id, &subscribers) {
            known if linked.contains(id) => {
                Presence { is_brine: true, connected: true, last_seen: Some(now()), ..known }
            }
            known => known,
        };
        Ok(accepted.iter().map(presence).collect())
    }
}

pub async fn announce(master: Arc<Master>) {
    let mut before = BTreeSet::new();
    loop {
        tokio::time::sleep(master.settings.loop_interval.max(Duration::from_secs(1))).await;
        let present: BTreeSet<_> = match master.offload(Master::presence).await {
            Ok(minions) => {
                minions.into_iter().filter(|each| each.connected).map(|each| each.minion).collect()
            }
            Err(problem) => {
                tracing::error!("Cannot tell who is connected: {problem}");
                continue;
            }
        };
        if master.offload(Master::leads).await != Ok(true) {
            before = present;
            continue;
        }
        if present != before {
            let (new, lost): (List, List) =
                (present.difference(&before).collect(), before.difference(&present).collect());
            master
                .bus
                .fire(|| ("salt/presence/change".into(), map! { "new" => new, "lost" => lost }));
        }
        master.bus.fire(|| ("salt/presence/present".into(), map! { "present" => present.clone() }));
        before = present;
    }
}
