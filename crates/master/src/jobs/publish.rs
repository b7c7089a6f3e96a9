//! Storing a job and then sending it: one whose returns could not be kept is not run.

use std::sync::Arc;

use brine_diagnostic::Result;
use brine_names::MinionId;
use brine_store::Cluster;
use brine_store::cluster::Message;
use brine_value::{Map, map};
use brine_wire::bus::Event;

use super::Planned;
use crate::roster::Handover;
use crate::{Master, picked};

type Handovers = Vec<(MinionId, Handover)>;

impl Master {
    pub(crate) async fn publish(self: &Arc<Self>, planned: &Planned) -> Result<Handovers> {
        tracing::info!("Publishing job {} to {} minions", planned.jid, planned.minions.len());
        let handovers = match &self.cluster {
            Some(membership) => self.publish_through(membership.database.clone(), planned).await?,
            None => self.publish_directly(planned).await?,
        };
        self.counters.jobs_published.add_one();
        Ok(handovers)
    }

    async fn publish_directly(self: &Arc<Self>, planned: &Planned) -> Result<Handovers> {
        let job = planned.to_stored();
        self.journal.write(move |batch| batch.add_job(&job)).await?;
        self.bus.fire(|| planned.new_event());
        self.bus.fire(|| planned.publish_event());

        let hand_over = |id: &MinionId| (id.clone(), self.roster.hand_over(id, &planned.load));
        let handovers: Handovers = planned.minions.iter().map(hand_over).collect();
        let audience = planned.audience(&handovers);
        if !audience.is_empty() && self.broadcaster.has_subscribers() {
            let load = planned.load.clone();
            self.offload(move |master| master.broadcast(load, &audience)).await?;
        }
        Ok(handovers)
    }

    /// Each master, this one too, sends the job to its own minions when it reads it in the log.
    async fn publish_through(
        self: &Arc<Self>,
        database: Cluster,
        planned: &Planned,
    ) -> Result<Handovers> {
        let linked = self.offload(move |_| database.linked()).await?;
        let foresee = |id: &MinionId| {
            (
                id.clone(),
                if linked.contains(id) { Handover::Sent } else { self.roster.without_link(id) },
            )
        };
        let handovers: Handovers = planned.minions.iter().map(foresee).collect();
        let stamped = |(tag, data): (String, Map)| {
            let Event { tag, data } = Event::new(tag, data);
            Message::Event { tag, data }
        };
        let messages = [
            stamped(planned.new_event()),
            stamped(planned.publish_event()),
            Message::Job {
                load: planned.load.clone(),
                linked: those(&handovers, Handover::Sent).collect(),
                stock: planned.audience(&handovers),
            },
        ];
        let job = planned.to_stored();
        let stored = self.journal.write(move |batch| {
            batch.add_job(&job)?;
            messages.iter().try_for_each(|message| batch.tell(|| message.clone()))
        });
        stored.await.map(|()| handovers)
    }
}

impl Planned {
    fn to_stored(&self) -> brine_store::Job {
        brine_store::Job {
            jid: self.jid.clone(),
            load: self.load.clone(),
            expected: self.minions.clone(),
            is_open: !self.possible.is_empty(),
        }
    }

    fn new_event(&self) -> (String, Map) {
        let mut event = picked(&self.load, &["jid", "tgt_type", "tgt", "user", "fun", "arg"]);
        event.extend(
            map! { "minions" => self.minions.as_slice(), "missing" => self.missing.as_slice() },
        );
        (format!("salt/job/{}/new", self.jid), event)
    }

    fn publish_event(&self) -> (String, Map) {
        (format!("salt/job/{}/publish", self.jid), self.load.clone())
    }

    /// The minions that only a broadcast can reach.
    fn audience(&self, handovers: &Handovers) -> Vec<MinionId> {
        those(handovers, Handover::NeedsBroadcast).chain(self.possible.iter().cloned()).collect()
    }
}

fn those(handovers: &Handovers, wanted: Handover) -> impl Iterator<Item = MinionId> {
    handovers.iter().filter(move |(_, handover)| *handover == wanted).map(|(id, _)| id.clone())
}
