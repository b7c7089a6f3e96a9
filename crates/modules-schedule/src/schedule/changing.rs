//! Functions that change the schedule.

use brine_function::prelude::*;
use brine_function::services::Refresh;
use brine_schedule::{SETTINGS, Table, parse_exactly};

use super::{Keeping, build, listed};
use crate::Done;

#[derive(Args)]
pub struct Manner {
    /// Whether only to say what would happen.
    #[arg(keyword)]
    test: bool,
    #[arg(flatten)]
    keeping: Keeping,
}

impl Manner {
    /// `verb` is a past participle.
    fn change(
        &self,
        cx: &Context,
        name: &str,
        entry: impl Into<Value>,
        verb: &str,
    ) -> Result<Done> {
        if self.test {
            return Ok(Done::saying(format!("The job {name} would be {verb}")));
        }
        self.keeping.edit(cx, map! { name => entry.into() })?;
        Ok(Done::saying(format!("The job {name} is {verb}")).with_changes(map! { name => verb }))
    }

    fn switch_job(&self, cx: &Context, name: &str, is_on: bool) -> Map {
        Done::report_changes(|| {
            let mut job = self.keeping.own_job(cx, name)?;
            job.insert("enabled", is_on);
            self.change(cx, name, job, if is_on { "enabled" } else { "disabled" })
        })
    }

    fn switch_all(&self, cx: &Context, is_on: bool) -> Map {
        let verb = if is_on { "enabled" } else { "disabled" };
        Done::report_changes(|| {
            if self.test {
                return Ok(Done::saying(format!("The schedule would be {verb}")));
            }
            self.keeping.edit(cx, map! { "enabled" => is_on })?;
            Ok(Done::saying(format!("The schedule is {verb}"))
                .with_changes(map! { "schedule" => verb }))
        })
    }

    /// Adds a time to each of a job's lists of exceptions.
    fn except(
        &self,
        cx: &Context,
        name: &str,
        times: &[(&str, String)],
        format: &str,
        verb: &str,
    ) -> Map {
        Done::report(|| {
            let mut job = self.keeping.own_job(cx, name)?;
            for (key, time) in times {
                parse_exactly(time, format)?;
                let mut list = job.get(*key).and_then(Value::as_list).cloned().unwrap_or_default();
                list.push(map! { "time" => time, "time_fmt" => format });
                job.insert(*key, list);
            }
            Ok(Done::saying(self.change(cx, name, job, verb)?.comment))
        })
    }
}

/// Adds a job to the schedule.
#[function]
pub fn add(
    cx: &Context,
    /// The job's name.
    name: String,
    #[arg(flatten)] manner: Manner,
    /// `function`, `job_args`, `job_kwargs`, and any option of a scheduled job, such as `seconds` or `cron`.
    #[arg(extra)]
    options: Map,
) -> Map {
    Done::report_changes(|| {
        if manner.keeping.entries(cx)?.merged().contains_key(&name) {
            bail!("the job `{name}` is in the schedule already");
        }
        manner.change(cx, &name, build(cx, &name, options)?, "added")
    })
}

/// Replaces a job's settings. Only its function is kept if it is not given.
#[function]
pub fn modify(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] manner: Manner,
    /// As for `schedule.add`.
    #[arg(extra)]
    options: Map,
) -> Map {
    Done::report_changes(|| {
        let (function, mut options) =
            (manner.keeping.own_job(cx, &name)?.remove("function"), options);
        options.entry("function").or_insert(function.unwrap_or_default());
        let new = Value::from(build(cx, &name, options)?);
        let old = listed(&manner.keeping.entries(cx)?).remove(&name).unwrap_or_default();
        if old == new {
            return Ok(Done::saying(format!("The job {name} is as wanted")));
        }
        let changes = map! { &name => map! { "old" => old, "new" => &new } };
        Ok(manner.change(cx, &name, new, "modified")?.with_changes(changes))
    })
}

/// Removes a job from the schedule.
#[function(lenient)]
pub fn delete(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    Done::report_changes(|| {
        manner.keeping.own_job(cx, &name)?;
        manner.change(cx, &name, Value::Null, "removed")
    })
}

/// Removes every job that does not come from the pillar.
#[function(lenient)]
pub fn purge(cx: &Context, #[arg(flatten)] manner: Manner) -> Result<Map> {
    manner.keeping.require_daemon(cx)?;
    let (mut comment, mut changes) = (List::new(), Map::new());
    for name in manner.keeping.entries(cx)?.own.keys().map(Value::to_text) {
        if !name.starts_with("__") && !SETTINGS.contains(&&*name) {
            let done = manner.change(cx, &name, Value::Null, "removed")?;
            comment.push(done.comment);
            changes.extend(done.changes.unwrap_or_default());
        }
    }
    Ok(map! { "comment" => comment, "changes" => changes, "result" => true })
}

/// Lets a disabled job run again.
#[function(lenient)]
pub fn enable_job(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    manner.switch_job(cx, &name, true)
}

/// Keeps a job from running.
#[function(lenient)]
pub fn disable_job(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    manner.switch_job(cx, &name, false)
}

/// Switches the whole schedule on.
#[function(lenient)]
pub fn enable(cx: &Context, #[arg(flatten)] manner: Manner) -> Map {
    manner.switch_all(cx, true)
}

/// Switches the whole schedule off.
#[function(lenient)]
pub fn disable(cx: &Context, #[arg(flatten)] manner: Manner) -> Map {
    manner.switch_all(cx, false)
}

/// Leaves out one run of a job.
#[function(lenient)]
pub fn skip_job(
    cx: &Context,
    /// The job.
    name: String,
    /// The time of that run.
    current_time: String,
    /// How the time is written.
    #[arg(keyword, default = "%Y-%m-%dT%H:%M:%S")]
    time_fmt: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    manner.except(cx, &name, &[("skip_explicit", current_time)], &time_fmt, "skipped once")
}

/// Moves one run of a job to another time.
#[function(lenient)]
pub fn postpone_job(
    cx: &Context,
    /// The job.
    name: String,
    /// The time of that run.
    current_time: String,
    /// When it runs instead.
    new_time: String,
    /// How the times are written.
    #[arg(keyword, default = "%Y-%m-%dT%H:%M:%S")]
    time_fmt: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    let times = [("skip_explicit", current_time), ("run_explicit", new_time)];
    manner.except(cx, &name, &times, &time_fmt, "postponed")
}

/// Starts a job now, without waiting for it.
#[function]
pub fn run_job(
    cx: &Context,
    /// The job.
    name: String,
    /// Whether to run it even if it is disabled.
    force: bool,
) -> Map {
    Done::report(|| {
        let job = Keeping::ONLINE.entries(cx)?.merged().remove(&name).unwrap_or_default();
        if !force && job.get("enabled").is_some_and(|flag| !flag.is_truthy()) {
            return Ok(Done::saying(format!("The job {name} is disabled; `force=True` runs it")));
        }
        crate::tables(cx)?.run_job(&name).explain(|| format!("cannot run `{name}`"))?;
        Ok(Done::saying(format!("The job {name} has started")))
    })
}

/// Saves the jobs that do not come from the pillar in `minion.d/_schedule.conf`.
#[function(lenient)]
pub fn save(
    cx: &Context,
    /// Whether only to say what would happen.
    #[arg(keyword)]
    test: bool,
) -> Map {
    Done::report(|| {
        if test {
            return Ok(Done::saying("The schedule would be saved"));
        }
        crate::edit(cx, Table::Schedule, Map::new(), true)?;
        Ok(Done::saying("The schedule is saved"))
    })
}

/// Takes the jobs of the pillar and of `minion.d/schedule.conf` afresh.
#[function]
pub fn reload(cx: &Context) -> Result<Map> {
    let mut comment = List::new();
    if cx.pillar().data.contains_key("schedule") {
        cx.refresh(Refresh { grains: false, pillar: true });
        comment.push("Reloaded the pillar's jobs");
    }
    let file = Table::Schedule.file(cx.config()).with_file_name("schedule.conf");
    let jobs = Table::Schedule.read(&file)?;
    if !jobs.is_empty() {
        crate::edit(cx, Table::Schedule, jobs, false)?;
        comment.push(format!("Reloaded the jobs of {}", file.display()));
    }
    Ok(map! { "comment" => comment, "result" => true })
}
