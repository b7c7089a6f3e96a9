//! What the master does by the clock.

use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::Result;
use brine_names::MinionId;
use brine_store::{Minion, Standing};

use crate::{Master, salt_files};

const INTERVAL: Duration = Duration::from_secs(60);

pub async fn run(master: Arc<Master>) {
    loop {
        if let Err(problem) = master.offload(tidy).await {
            tracing::error!("Housekeeping failed: {problem}");
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

fn tidy(master: &Master) -> Result<()> {
    // First, since it frees the room that the rest may need.
    if master.leads()? {
        let dropped = master.store.prune(master.settings.retention())?;
        tracing::debug!("Dropped {dropped} old jobs");
        master.cluster.iter().try_for_each(|membership| membership.database.tidy())?;
    }
    salt_files::prune_job_files(&master.config.cachedir);
    master.rotate_publish_key_if_due()?;
    let gone = {
        let _no_new_keys_meanwhile = crate::locked(&master.admitting);
        master.roster.keep_only(&master.keys.list(Standing::Accepted)?)
    };
    gone.iter().for_each(|id| master.sessions.end(id));
    if master.cluster.is_some() {
        return Ok(());
    }
    // So that "offline since" is about right after this master is killed.
    let linked = master.roster.linked();
    master
        .store
        .write(|batch| linked.iter().try_for_each(|(id, minion)| batch.set_minion(id, minion)))
}

impl Master {
    /// Stores what has been learnt of a minion, without waiting for the disk.
    pub(crate) fn remember(self: &Arc<Self>, id: &MinionId, minion: Minion) {
        let (master, id) = (Arc::clone(self), id.clone());
        tokio::spawn(async move {
            if let Err(problem) =
                master.journal.write(move |batch| batch.set_minion(&id, &minion)).await
            {
                crate::net::complain(format_args!("Cannot note a minion's presence: {problem}"));
            }
        });
    }
}
