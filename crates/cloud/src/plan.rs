//! Checking machines before any is made, and putting them in order.

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_client::keys::Standing;
use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_names::MinionId;

use crate::catalog::Resolved;
use crate::deploy::Deployment;
use crate::drivers::{self, Driver, Node, State};
use crate::inventory::{Listings, the_one_called};
use crate::record::Record;
use crate::{Cloud, Machine};

#[derive(Default)]
pub struct Plan {
    /// Each group requires only machines of earlier ones.
    pub(crate) groups: Vec<Vec<Order>>,
    /// Machines that need nothing, with their providers.
    pub(crate) existing: Vec<(String, String)>,
    pub(crate) refused: Vec<(String, Diagnostic)>,
}

/// A machine to make, or to finish.
pub struct Order {
    pub machine: Resolved,
    pub driver: Arc<dyn Driver>,
    /// `None` under `deploy: False`.
    pub deployment: Option<Deployment>,
    /// What an earlier run left.
    pub half_made: Option<Node>,
    pub record: Record,
    /// The `launch_id` that was on record when this was planned.
    pub launch_seen: Option<String>,
    pub requires: Vec<String>,
}

enum Verdict {
    Make(Box<Order>),
    Exists { provider: String },
}

impl Plan {
    pub fn to_make(&self) -> Vec<&str> {
        self.groups.iter().flatten().map(|order| order.machine.name.as_str()).collect()
    }

    pub fn existing(&self) -> Vec<&str> {
        self.existing.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The machines that failed a check.
    pub fn refused(&self) -> &[(String, Diagnostic)] {
        &self.refused
    }
}

impl Cloud {
    /// Changes nothing. `known` has every name that `requires` may use, beside the machines' own.
    pub fn plan(&self, machines: &[Machine], known: &[Machine]) -> Result<Plan> {
        let (mut plan, mut listings, mut orders) =
            (Plan::default(), Listings::default(), Vec::new());
        let mut seen = BTreeSet::new();
        for machine in machines.iter().filter(|machine| seen.insert(&machine.name)) {
            match self.judge(machine, &mut listings) {
                Ok(Verdict::Make(order)) => orders.push(*order),
                Ok(Verdict::Exists { provider }) => {
                    plan.existing.push((machine.name.clone(), provider))
                }
                Err(problem) => plan.refused.push((machine.name.clone(), problem)),
            }
        }
        let is_known =
            |name: &String| machines.iter().chain(known).any(|machine| machine.name == *name);
        for order in &orders {
            if let Some(unknown) = order.requires.iter().find(|name| !is_known(name)) {
                bail!("{} requires `{unknown}`, which is not in the map", order.machine.name);
            }
        }
        while !orders.is_empty() {
            let waiting: Vec<_> =
                orders.iter().map(|order| order.machine.name.to_string()).collect();
            let is_ready =
                |order: &Order| !order.requires.iter().any(|name| waiting.contains(name));
            let (ready, later): (Vec<_>, _) = orders.into_iter().partition(is_ready);
            if ready.is_empty() {
                bail!("`requires` goes round in a circle among {}", waiting.join(", "));
            }
            plan.groups.push(ready);
            orders = later;
        }
        Ok(plan)
    }

    fn judge(&self, machine: &Machine, listings: &mut Listings) -> Result<Verdict> {
        let machine = self.catalog.resolve(machine)?;
        let Resolved { name, provider, settings, .. } = &machine;
        let driver = drivers::open(self, provider, settings)?;
        let deploys = settings.flag("deploy", true);
        let deployment = deploys.then(|| Deployment::prepare(self, &machine)).transpose()?;

        let location = settings.text("location")?;
        let record = self.records().read(name)?;
        let launch_seen = record.as_ref().map(|record| record.launch_id.clone());
        let listed = listings.of(self, provider, location.clone())?;
        let found = the_one_called(name, &listed)?;
        let unfinished =
            record.filter(|record| record.provider == provider.full_name() && !record.is_finished);
        let half_made = match found {
            Some(found) if found.node.state == State::Silent => None,
            Some(found) => {
                let is_ours = |record: &Record| {
                    record.machine.as_ref() == Some(&found.node.id)
                        || found.node.launch_id.as_ref() == Some(&record.launch_id)
                };
                if !unfinished.as_ref().is_some_and(is_ours) {
                    return Ok(Verdict::Exists { provider: provider.full_name() });
                }
                Some(found.node.clone())
            }
            None => None,
        };

        let platform = driver.check(self, &machine)?;
        if let Some(deployment) = &deployment {
            platform.map_or(Ok(()), |platform| deployment.check_platform(&platform))?;
            if deployment.waits_for_minion() {
                self.require_master()
                    .explain(|| "the master must be running, to ping the new minion")?;
            }
            let may_replace = half_made.is_some() || settings.flag("force_minion_config", false);
            deployment.minion().map_or(Ok(()), |id| self.check_id_is_free(id, may_replace))?;
        }
        let record = Record {
            provider: provider.full_name(),
            location,
            machine: half_made.as_ref().map(|node| node.id.clone()),
            minion: deployment.as_ref().and_then(Deployment::minion).unwrap_or(name).clone(),
            launch_id: unfinished.map_or_else(crate::unique_word, |record| record.launch_id),
            is_finished: false,
        };
        let requires = settings.list("requires")?;
        Ok(Verdict::Make(Box::new(Order {
            machine,
            driver,
            deployment,
            half_made,
            record,
            launch_seen,
            requires,
        })))
    }

    /// A new key would shut out a minion that is working.
    fn check_id_is_free(&self, id: &MinionId, may_replace: bool) -> Result<()> {
        if self.key_of(id, Standing::Rejected)?.is_some() {
            bail!("the key of {id} is rejected; `salt-key -d {id}` frees the name");
        }
        if !may_replace && self.key_of(id, Standing::Accepted)?.is_some() && self.answers(id)? {
            bail!(
                "a minion called {id} answers already; `force_minion_config: True` replaces its key"
            );
        }
        Ok(())
    }
}
