//! One request to the daemon, and its answers.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_function::services::{Absent, FleetJob, FleetTarget, JobUpdate, MinionReturn, Published};
use brine_names::{Jid, MinionId};
use brine_value::{Map, Value};
use brine_wire::control::{
    self, Absence, Job, Login, Presence, Refusal, Request, Target, Update, Updates, Wait,
};

use crate::Client;

/// Scripts look for Salt's sentence.
const NOT_PERMITTED: &str = "Authorization error occurred";

/// Whether a job failed because its asker may not run it.
pub fn is_refusal(problem: &Diagnostic) -> bool {
    problem.message().starts_with(NOT_PERMITTED)
}

/// A job that is under way.
pub struct Following {
    pub published: Published,
    updates: Updates,
}

impl Client {
    pub fn is_master_running(&self) -> bool {
        UnixStream::connect(control::socket_path(&self.sock_dir)).is_ok()
    }

    /// Every accepted minion, and whether it is connected.
    pub fn presence(&self) -> Result<Vec<Presence>> {
        if let Some(loopback) = &self.loopback {
            return Ok(vec![loopback.presence()?]);
        }
        match self.ask(&Request::Presence)?.0 {
            Update::Presence(minions) => Ok(minions),
            _ => bail!("the master did not say who is connected"),
        }
    }

    pub(crate) fn ask_who_matches(&self, target: &FleetTarget) -> Result<Vec<String>> {
        Ok(published(self.ask(&Request::Match(on_the_wire(target)))?.0)?.minions)
    }

    pub(crate) fn send(&self, job: &FleetJob) -> Result<Published> {
        published(self.ask(&request(job, self.login.clone(), None)?)?.0)
    }

    pub(crate) fn send_and_follow(&self, job: &FleetJob) -> Result<Following> {
        let or_setting = |given: Option<Duration>, name: &str| match given
            .filter(|given| !given.is_zero())
        {
            Some(given) => Ok(given),
            None => self.config.setting(name)?.explain(|| format!("the setting `{name}` is empty")),
        };
        let wait = Wait {
            timeout: or_setting(job.timeout, "timeout")?,
            gather_job_timeout: or_setting(job.gather_job_timeout, "gather_job_timeout")?,
            progress: job.wants_progress,
        };
        let (first, updates) = self.ask(&request(job, self.login.clone(), Some(wait))?)?;
        Ok(Following { published: published(first)?, updates })
    }

    fn ask(&self, request: &Request) -> Result<(Update, Updates)> {
        let mut updates = control::ask(&self.sock_dir, request)?;
        let first = receive(&mut updates)?.explain(|| "the master gave no answer")?;
        Ok((first, updates))
    }
}

impl Following {
    /// `None` once every minion is accounted for.
    pub fn next(&mut self) -> Result<Option<JobUpdate>> {
        let update = receive(&mut self.updates).map_err(|problem| match &self.published.jid {
            Some(jid) => problem.note(format!(
                "the job goes on; `salt-run jobs.lookup_jid {jid}` shows its returns"
            )),
            None => problem,
        })?;
        Ok(Some(match update {
            None => return Ok(None),
            Some(Update::Running(minion)) => JobUpdate::Running(minion.to_string()),
            Some(Update::Progress { minion, done, total }) => {
                JobUpdate::Progress { minion: minion.to_string(), done, total }
            }
            Some(Update::Returned(minion, load)) => {
                JobUpdate::Returned(minion.to_string(), returned(&load))
            }
            Some(Update::Declined(minion)) => JobUpdate::Declined(minion.to_string()),
            Some(Update::Absent(minion, absence)) => {
                let was_sent = !matches!(absence, Absence::Offline { .. });
                JobUpdate::Absent(
                    minion.to_string(),
                    Absent { was_sent, reason: absence.to_string() },
                )
            }
            Some(_) => bail!("the master's answer is not about the job"),
        }))
    }
}

fn receive(updates: &mut Updates) -> Result<Option<Update>> {
    match updates.receive()? {
        Some(Update::Refused(Refusal::NotPermitted(reason))) => {
            bail!("{NOT_PERMITTED}: {reason}")
        }
        Some(Update::Refused(Refusal::Failed(reason))) => bail!("{reason}"),
        update => Ok(update),
    }
}

fn on_the_wire(target: &FleetTarget) -> Target {
    let FleetTarget { expression, kind, delimiter } = target.clone();
    Target { expression, kind, delimiter }
}

fn request(job: &FleetJob, login: Option<Login>, wait: Option<Wait>) -> Result<Request> {
    let job = Job {
        target: on_the_wire(&job.target),
        function: job.function.clone(),
        arguments: job.arguments.clone(),
        jid: job.jid.as_deref().map(Jid::new).transpose()?,
        options: job.options.clone(),
        sudo_user: crate::sudo_user(),
    };
    Ok(match login {
        Some(login) => Request::PublishFor(login, Box::new(job), wait),
        None => Request::Publish(Box::new(job), wait),
    })
}

fn published(update: Update) -> Result<Published> {
    let Update::Targeted { jid, minions, missing } = update else {
        bail!("the master did not say which minions match")
    };
    let minions = minions.iter().map(MinionId::to_string).collect();
    Ok(Published { jid: jid.map(|jid| jid.to_string()), minions, missing })
}

pub(crate) fn returned(load: &Map) -> MinionReturn {
    MinionReturn {
        value: load.get("return").cloned().unwrap_or_default(),
        retcode: load.get("retcode").map_or(0, retcode),
        outputter: load.get_str("out").map(String::from),
    }
}

/// A compound job has a code for each function. One that is not a number is no success.
fn retcode(code: &Value) -> i32 {
    let worst = |codes: Vec<i32>| codes.into_iter().filter(|code| *code != 0).max().unwrap_or(0);
    match code {
        Value::Null => 0,
        Value::Map(codes) => worst(codes.values().map(retcode).collect()),
        Value::List(codes) => worst(codes.iter().map(retcode).collect()),
        code => code.parse().unwrap_or(1),
    }
}
