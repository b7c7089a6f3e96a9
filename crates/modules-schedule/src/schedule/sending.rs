//! Giving a job to other minions, as far as the master's `peer` setting allows `schedule.add`.

use brine_function::prelude::*;
use brine_schedule::SETTINGS;

use super::{Keeping, listed};
use crate::Done;

#[derive(Args)]
pub struct Sending {
    /// The job.
    name: String,
    /// A glob of the minions that get it.
    target: String,
    /// Whether only to say what would happen.
    #[arg(keyword)]
    test: bool,
}

/// Adds one of this minion's jobs to the schedule of others.
#[function(lenient)]
pub fn copy(cx: &Context, #[arg(flatten)] sending: Sending) -> Map {
    sending.report(cx, "copied", || Ok(()))
}

/// Adds one of this minion's jobs to the schedule of others, and removes it here once all have it.
#[function(name = "move", lenient)]
pub fn move_job(cx: &Context, #[arg(flatten)] sending: Sending) -> Map {
    if let Err(problem) = Keeping::ONLINE.own_job(cx, &sending.name) {
        return Done::report(|| Err(problem));
    }
    sending.report(cx, "moved", || Keeping::ONLINE.edit(cx, map! { &sending.name => () }))
}

impl Sending {
    /// `verb` is a past participle.
    fn report(&self, cx: &Context, verb: &str, finish: impl FnOnce() -> Result<()>) -> Map {
        let (name, mut minions) = (&self.name, None);
        let mut report = Done::report(|| {
            let job = self.job(cx)?;
            if self.test {
                return Ok(Done::saying(format!("The job {name} would be {verb}")));
            }
            let call = Arguments::new().arg(&self.target).arg("schedule.add").arg(list![name, job]);
            let answers: Map = cx.call("publish.publish", &call)?.parse()?;
            if answers.is_empty() {
                bail!("no minion answered; the master's `peer` setting must allow `schedule.add`");
            }
            let has_job = |answer: &Value| answer.get("result").is_some_and(Value::is_truthy);
            let (takers, others): (Vec<_>, Vec<_>) =
                answers.iter().partition(|(_, answer)| has_job(answer));
            let named = if others.is_empty() { &takers } else { &others };
            minions = Some(named.iter().map(|(id, _)| *id).collect::<List>());
            if let Some((id, answer)) = others.first() {
                bail!("{id} did not add the job: {}", answer.get("comment").unwrap_or(answer));
            }
            finish().map(|()| Done::saying(format!("The job {name} is {verb}")))
        });
        report.extend(minions.map(|minions| ("minions", minions)));
        report
    }

    /// The job, as the named arguments of `schedule.add`.
    fn job(&self, cx: &Context) -> Result<Map> {
        let job = listed(&Keeping::ONLINE.entries(cx)?).remove(&self.name);
        let job = job.filter(|_| !SETTINGS.contains(&self.name.as_str()));
        let mut job: Map =
            job.explain(|| format!("the job `{}` is not in the schedule", self.name))?.parse()?;
        job.remove("name");
        for (stored, given) in [("args", "job_args"), ("kwargs", "job_kwargs")] {
            let value = job.remove(stored);
            job.extend(value.map(|value| (given, value)));
        }
        job.insert("__kwarg__", true);
        Ok(job)
    }
}
