//! Copying jobs and minion data from one store to another, in small steps that can be repeated.

use brine_diagnostic::Result;
use brine_names::{Jid, MinionId};

use crate::Store;

pub struct Copied {
    pub jobs: usize,
    pub returns: usize,
}

impl Store {
    /// Jobs keep their age. What the other store has already stays as it is.
    pub fn copy_jobs_to(&self, other: &Self) -> Result<Copied> {
        let mut copied = Copied { jobs: 0, returns: 0 };
        for row in self.query("SELECT jid, active_at FROM jobs ORDER BY jid", &[])? {
            let (jid, active_at) = (Jid::new(row.text(0)?)?, row.integer(1)?);
            let Some(job) = self.job(&jid)? else { continue };
            let returns = self.returns(&jid)?;
            other.write(|batch| {
                batch.add_job_active_at(&job, active_at)?;
                returns.iter().try_for_each(|returned| batch.add_welcome_return(returned).map(drop))
            })?;
            copied.jobs += 1;
            copied.returns += returns.len();
        }
        Ok(copied)
    }

    /// Replaces what the other store knows of these minions.
    pub fn copy_minions_to(&self, other: &Self, ids: &[MinionId]) -> Result<()> {
        let known = self.minions()?;
        for part in ids.chunks(100) {
            let read = |id| Ok((id, self.grains(id)?, self.pillar(id)?, self.mine_of(id)?));
            let minions = part.iter().map(read).collect::<Result<Vec<_>>>()?;
            other.write(|batch| {
                minions.iter().try_for_each(|(id, grains, pillar, mine)| {
                    batch.forget_minion(id)?;
                    known.get(*id).map_or(Ok(()), |minion| batch.set_minion(id, minion))?;
                    batch.set_grains(id, grains.as_ref())?;
                    batch.set_pillar(id, pillar.as_ref())?;
                    batch.add_to_mine(id, mine)
                })
            })?;
        }
        Ok(())
    }
}
