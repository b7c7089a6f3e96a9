//! Making what became of each reaction visible: in the log, as an event, and among the jobs.

use std::fmt;

use brine_diagnostic::Diagnostic;
use brine_function::Reply;
use brine_function::services::Fleet;
use brine_names::Jid;
use brine_value::{Map, Value, map};

use crate::reaction::{Action, Reaction};
use crate::{Reactor, USER};

/// One reaction to one event, or a file that gave none.
pub struct Subject {
    /// The id of its job, its runner or its record.
    pub jid: Jid,
    tag: String,
    pub file: String,
    pub id: Option<String>,
    function: Option<String>,
}

pub enum Outcome {
    /// It did not run, or ended in an error.
    Refused(Diagnostic),
    Published(Vec<String>),
    Returned {
        minion: String,
        has_succeeded: bool,
    },
    /// It ran in this process. A runner has a record of its own.
    Finished {
        reply: Reply,
        is_kept: bool,
    },
}

impl Subject {
    pub fn file(tag: &str, file: &str) -> Self {
        Self { jid: Jid::generate(), tag: tag.into(), file: file.into(), id: None, function: None }
    }

    pub fn reaction(tag: &str, file: &str, reaction: &Reaction) -> Self {
        let chosen = match &reaction.action {
            Action::Local(job) => job.jid.as_deref().and_then(|jid| Jid::new(jid).ok()),
            _ => None,
        };
        Self {
            jid: chosen.unwrap_or_else(Jid::generate),
            id: Some(reaction.id.clone()),
            function: Some(reaction.full_name()),
            ..Self::file(tag, file)
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id.as_ref().zip(self.function.as_ref()) {
            Some((id, function)) => write!(f, "The reaction `{id}` ({function}) of {}", self.file),
            None => write!(f, "The reaction file {}", self.file),
        }?;
        write!(f, " for the event {}", self.tag)
    }
}

impl Reactor {
    /// Arguments and results stay out of the log and the event.
    pub(crate) fn report(&self, subject: &Subject, outcome: Outcome) {
        let jid = &subject.jid;
        let verdict = |has_succeeded| if has_succeeded { "succeeded" } else { "failed" };
        let (status, detail, mut event, result) = match outcome {
            Outcome::Refused(problem) => {
                let problem = problem.to_string();
                (
                    "failed",
                    format!(": {problem}"),
                    map! { "error" => &problem },
                    Some(problem.into()),
                )
            }
            Outcome::Published(minions) => (
                "started",
                format!(" on {} minions", minions.len()),
                map! { "minions" => minions },
                None,
            ),
            Outcome::Returned { minion, has_succeeded } => {
                (verdict(has_succeeded), format!(" on {minion}"), map! { "minion" => minion }, None)
            }
            Outcome::Finished { reply, is_kept } => {
                let result = (!is_kept).then_some(reply.value);
                (verdict(reply.retcode == 0), String::new(), Map::new(), result)
            }
        };
        match status {
            "failed" => tracing::error!("Job {jid}: {subject} {status}{detail}"),
            _ => tracing::info!("Job {jid}: {subject} {status}{detail}"),
        }
        event.extend(map! {
            "jid" => jid, "user" => USER, "status" => status, "event" => &subject.tag,
            "sls" => &subject.file, "reaction" => subject.id.as_ref(), "fun" => subject.function.as_ref(),
        });
        if let Some(result) = result {
            self.keep(subject, &event, result, status != "failed");
        }
        if let Err(problem) = self.client.fire(&format!("salt/reactors/outcome/{jid}"), event) {
            tracing::debug!("The outcome of job {jid} is not announced: {problem}");
        }
    }

    fn keep(&self, subject: &Subject, event: &Map, result: Value, has_succeeded: bool) {
        let function = subject.function.as_deref().unwrap_or("render");
        let name = function.split_once('.').map_or(function, |(_, name)| name);
        let result =
            Some(result).filter(|_| !has_succeeded || brine_client::is_worth_repeating(name));
        let mut record = event.clone();
        record.extend(map! {
            "fun" => format!("reactor.{function}"), "return" => result, "success" => has_succeeded,
        });
        if self.client.daemon_config().flag("job_cache") || self.client.loopback_id().is_some() {
            let kept = self.client.keep(&subject.jid, &record);
            kept.unwrap_or_else(|problem| {
                tracing::warn!("Job {} is not stored: {problem}", subject.jid)
            });
        }
    }

    /// Reports each return of a job that a reaction published.
    pub(crate) fn follow_jobs(&self, tag: &str, data: &Map) {
        let ["salt", "job", jid, "ret", minion] = tag.split('/').collect::<Vec<_>>()[..] else {
            return;
        };
        let Some(subject) = self.causes.publisher_of(jid) else { return };
        // A Salt minion gives a run of no states a failure's code.
        let is_empty_run = data.get("return").and_then(Value::as_map).is_some_and(Map::is_empty);
        let has_succeeded = is_empty_run || !data.get("retcode").is_some_and(Value::is_truthy);
        self.report(&subject, Outcome::Returned { minion: minion.into(), has_succeeded });
    }
}
