//! Talking to a machine's minion, and its key on the master.

use std::thread;
use std::time::{Duration, Instant};

use brine_client::keys::Standing;
use brine_diagnostic::{Result, bail};
use brine_function::Arguments;
use brine_function::services::{Fleet, FleetJob, FleetTarget, MinionReturn};
use brine_names::MinionId;
use brine_value::Value;

use crate::Cloud;

const PING_TIMEOUT: Duration = Duration::from_secs(3);
const PING_PAUSE: Duration = Duration::from_millis(300);

/// For a master that has only just been started.
const MASTER_PATIENCE: Duration = Duration::from_secs(2);

impl Cloud {
    pub(crate) fn require_master(&self) -> Result<()> {
        let start = Instant::now();
        let ask = || loop {
            match self.master.presence() {
                Err(_) if start.elapsed() < MASTER_PATIENCE => thread::sleep(PING_PAUSE),
                outcome => return outcome.map(drop),
            }
        };
        self.master_is_running.get_or_init(ask).clone()
    }

    pub(crate) fn answers(&self, id: &str) -> Result<bool> {
        let job = FleetJob {
            timeout: Some(PING_TIMEOUT),
            gather_job_timeout: Some(Duration::from_secs(1)),
            ..job_for(id, "test.ping", Arguments::new())
        };
        Ok(self
            .master
            .gather(&job)?
            .returns
            .get(id)
            .is_some_and(|ping| ping.value == Value::Bool(true)))
    }

    /// Outlasts a restart of the master.
    pub(crate) fn wait_for_minion(&self, id: &str, limit: Duration) -> Result<()> {
        let start = Instant::now();
        loop {
            match self.answers(id) {
                Ok(true) => return Ok(()),
                _ if start.elapsed() < limit => thread::sleep(PING_PAUSE),
                Ok(false) => bail!(
                    "{id} did not answer a ping in {} s (`wait_for_minion_timeout`); see /var/log/salt/minion there",
                    limit.as_secs()
                ),
                Err(problem) => return Err(problem),
            }
        }
    }

    pub(crate) fn ask(
        &self,
        id: &str,
        function: &str,
        arguments: Arguments,
    ) -> Result<MinionReturn> {
        match self.master.gather(&job_for(id, function, arguments))?.returns.remove(id) {
            Some(returned) => Ok(returned),
            None => bail!("{id} did not answer `{function}`"),
        }
    }

    /// Like [`Cloud::ask`], but a function that fails is an error.
    pub(crate) fn call(&self, id: &str, function: &str, arguments: Arguments) -> Result<Value> {
        match self.ask(id, function, arguments)? {
            MinionReturn { value, retcode: 0, .. } => Ok(value),
            MinionReturn { value, .. } => bail!("`{function}` failed on {id}: {value}"),
        }
    }

    pub(crate) fn key_of(&self, id: &MinionId, standing: Standing) -> Result<Option<String>> {
        self.master.keys().read(standing, id)
    }

    pub(crate) fn delete_keys(&self, id: &MinionId) -> Result<()> {
        for standing in [Standing::Accepted, Standing::Pending, Standing::Denied] {
            if self.key_of(id, standing)?.is_some() {
                self.master.delete_key(standing, id)?;
            }
        }
        Ok(())
    }

    /// Puts a key in the place of whichever was accepted. Nothing that the master knows of the minion is lost.
    pub(crate) fn accept(&self, id: &MinionId, pem: &str) -> Result<()> {
        let keys = self.master.keys();
        keys.prepare()?;
        keys.remove(Standing::Pending, id)?;
        keys.write(Standing::Accepted, id, pem)
    }
}

fn job_for(id: &str, function: &str, arguments: Arguments) -> FleetJob {
    FleetJob::new(FleetTarget::new(vec![id], "list"), function, arguments)
}
