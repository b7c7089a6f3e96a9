//! Carrying out an event's reactions.

use std::sync::Arc;

use brine_client::Client;
use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_function::services::{Fleet, FleetJob, FleetTarget, MasterCall};
use brine_function::{Arguments, Context, Reply};
use brine_names::Jid;
use brine_value::Value;

use crate::causes::{Tracer, Verdict};
use crate::outcome::{Outcome, Subject};
use crate::reaction::{self, Action, Reaction};
use crate::{Reactor, Trigger, USER};

impl Reactor {
    pub(crate) fn react(self: &Arc<Self>, trigger: &Trigger, files: &[String]) {
        let refuse = |file: &str, problem: Diagnostic| {
            self.report(
                &Subject::file(&trigger.tag, file),
                Outcome::Refused(problem.without_excerpt()),
            );
        };
        let cx = match self.client.daemon_context() {
            Ok(cx) => cx,
            Err(problem) => return refuse(&files.join(", "), problem),
        };
        let mut reactions = Vec::new();
        for written in files {
            let paths = reaction::locate(&cx, written).map_err(|problem| refuse(written, problem));
            for path in paths.iter().flatten().map(|path| path.to_string_lossy()) {
                let rendered =
                    reaction::render(&cx, &path, trigger).map_err(|problem| refuse(&path, problem));
                let described =
                    |reaction| (Subject::reaction(&trigger.tag, &path, &reaction), reaction);
                reactions.extend(rendered.into_iter().flatten().map(described));
            }
        }
        reactions.sort_by_key(|(_, reaction)| reaction.order);
        for (subject, reaction) in reactions {
            let subject = Arc::new(subject);
            if let Err(problem) = self.begin(trigger, &subject, reaction) {
                self.report(&subject, Outcome::Refused(problem));
            }
        }
    }

    fn begin(
        self: &Arc<Self>,
        trigger: &Trigger,
        subject: &Arc<Subject>,
        reaction: Reaction,
    ) -> Result<()> {
        for key in &reaction.ignored {
            tracing::warn!("{subject} ignores its key `{key}`");
        }
        let cause = match trigger.cause.followed_by(subject, &trigger.tag, &trigger.data) {
            Verdict::Proceed(cause) => cause,
            Verdict::Stop => bail!("it keeps triggering itself, and was stopped"),
            Verdict::StoppedAlready => return Ok(()),
        };
        let tracer = Arc::new(Tracer { causes: Arc::clone(&self.causes), cause });
        let client = self.client.witnessed_by(tracer);
        match &reaction.action {
            Action::Local(job) if client.loopback_id().is_none() => {
                self.publish(&client, subject, job)
            }
            _ => {
                let (reactor, subject) = (Arc::clone(self), Arc::clone(subject));
                self.workers.run(move || {
                    let is_kept = matches!(reaction.action, Action::Runner(_));
                    let outcome = reactor.run_here(&client, &subject.jid, reaction);
                    let finished = |reply| Outcome::Finished { reply, is_kept };
                    reactor.report(&subject, outcome.map_or_else(Outcome::Refused, finished));
                })
            }
        }
    }

    fn publish(&self, client: &Client, subject: &Arc<Subject>, job: &FleetJob) -> Result<()> {
        self.causes.await_returns(subject);
        let published =
            client.publish(&FleetJob { jid: Some(subject.jid.to_string()), ..job.clone() })?;
        if published.jid.is_none() {
            bail!("no minion matches `{}`", job.target.expression);
        }
        self.report(subject, Outcome::Published(published.minions));
        Ok(())
    }

    fn run_here(&self, client: &Client, jid: &Jid, reaction: Reaction) -> Result<Reply> {
        let Reaction { function, action, .. } = reaction;
        let call = |arguments: Arguments| MasterCall {
            jid: Some(jid.to_string()),
            user: Some(USER.into()),
            ..MasterCall::new(&function, arguments)
        };
        let daemon = client.daemon_config();
        match (action, client.loopback_id()) {
            (Action::Caller(arguments), Some(id)) => {
                let job = FleetJob::new(FleetTarget::new(vec![id], "list"), &function, arguments);
                self.run_on_own_minion(client, jid, job)
            }
            (Action::Caller(arguments), None) => {
                invoke(&client.daemon_context()?, &function, &arguments)
            }
            (_, Some(_)) if !daemon.masterless => {
                bail!("a minion that has a master runs only `caller` reactions")
            }
            (Action::Local(job), _) => self.run_on_own_minion(client, jid, *job),
            (Action::Runner(arguments), _) => client.run_runner(&call(arguments)),
            (Action::Wheel(arguments), _) => client.run_wheel(&call(arguments)),
        }
    }

    fn run_on_own_minion(&self, client: &Client, jid: &Jid, job: FleetJob) -> Result<Reply> {
        let job = FleetJob { jid: Some(jid.to_string()), ..job };
        let returned = self
            .causes
            .while_running_here(jid, || client.gather(&job))?
            .returns
            .into_values()
            .next();
        let returned = returned
            .explain(|| format!("this minion does not match `{}`", job.target.expression))?;
        Ok(Reply::new(returned.value).with_retcode(returned.retcode))
    }
}

fn invoke(cx: &Context, function: &str, arguments: &Arguments) -> Result<Reply> {
    let reply = cx.invoke(function, arguments)?;
    let says_failure = reply.value.get("result").and_then(Value::as_bool) == Some(false);
    let retcode = if says_failure { reply.retcode.max(1) } else { reply.retcode };
    Ok(reply.with_retcode(retcode))
}
