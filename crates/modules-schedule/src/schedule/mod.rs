//! The `schedule` functions and states.

mod changing;
mod reading;
mod sending;
mod states;

use brine_function::prelude::*;
use brine_function::{Module, did_you_mean};
use brine_schedule::{Edit, Entries, Entry, SETTINGS, Table};

use crate::given_by_user;

pub const MODULE: Module = Module {
    name: "schedule",
    doc: "Jobs that the minion runs by the clock.",
    functions: &[
        changing::ADD,
        changing::DELETE,
        changing::DISABLE,
        changing::DISABLE_JOB,
        changing::ENABLE,
        changing::ENABLE_JOB,
        changing::MODIFY,
        changing::POSTPONE_JOB,
        changing::PURGE,
        changing::RELOAD,
        changing::RUN_JOB,
        changing::SAVE,
        changing::SKIP_JOB,
        reading::BUILD_SCHEDULE_ITEM,
        reading::IS_ENABLED,
        reading::JOB_STATUS,
        reading::LIST,
        reading::SHOW_NEXT_FIRE_TIME,
        sending::COPY,
        sending::MOVE_JOB,
    ],
    states: &[states::ABSENT, states::DISABLED, states::ENABLED, states::PRESENT],
};

/// Where a change goes.
#[derive(Args, Clone, Copy)]
pub struct Keeping {
    /// Whether the change is saved in `minion.d/_schedule.conf`, to outlast a restart.
    #[arg(keyword, default = true)]
    persist: bool,
    /// Whether to change only that file, as when the minion is not running.
    #[arg(keyword)]
    offline: bool,
}

impl Keeping {
    const ONLINE: Self = Self { persist: true, offline: false };

    /// Without a daemon, nothing is scheduled.
    fn entries(self, cx: &Context) -> Result<Entries> {
        if self.offline {
            return Ok(Entries { own: saved(cx)?, ..Entries::default() });
        }
        Ok(crate::entries(cx, Table::Schedule)?.unwrap_or_default())
    }

    fn edit(self, cx: &Context, changes: Map) -> Result<()> {
        if self.offline {
            let edit = Edit { changes, save: true };
            return edit.apply(Table::Schedule, cx.config(), &saved(cx)?).map(drop);
        }
        self.require_daemon(cx)?;
        crate::edit(cx, Table::Schedule, changes, self.persist)
    }

    fn require_daemon(self, cx: &Context) -> Result<()> {
        if !self.offline && crate::entries(cx, Table::Schedule)?.is_none() {
            bail!(
                "salt-minion is not running; `offline=True` changes the schedule that it starts with"
            );
        }
        Ok(())
    }

    /// A job that may be changed, as it is stored.
    fn own_job(self, cx: &Context, name: &str) -> Result<Map> {
        self.require_daemon(cx)?;
        let entries = self.entries(cx)?;
        crate::refuse_pillar(&entries, name)?;
        let job = entries.own.get(name).filter(|_| !SETTINGS.contains(&name));
        Ok(job.explain(|| format!("the job `{name}` is not in the schedule"))?.parse()?)
    }
}

fn saved(cx: &Context) -> Result<Map> {
    Table::Schedule.read(&Table::Schedule.file(cx.config()))
}

/// The entries as they are listed: each job with the defaults that are in force.
fn listed(entries: &Entries) -> Map {
    let mut all = entries.merged();
    for (name, job) in all.iter_mut().filter(|(name, _)| !SETTINGS.contains(&&*name.to_text())) {
        let Some(job) = job.as_map_mut() else { continue };
        job.retain(|key, value| {
            !value.is_null() && key != "run" && !key.to_text().starts_with('_')
        });
        job.retain(|key, _| key != "run_explicit" && key != "skip_explicit");
        job.entry("enabled").or_insert(true.into());
        let Some(status) = entries.status.get(name) else { continue };
        job.entry("name").or_insert(name.clone());
        if status.get("_last_run").is_some() {
            job.entry("jid_include").or_insert(true.into());
            job.entry("maxrunning").or_insert(1.into());
        }
    }
    all
}

/// A job as it is stored, from the arguments that describe it.
fn build(cx: &Context, name: &str, options: Map) -> Result<Map> {
    if name.is_empty() || SETTINGS.contains(&name) {
        bail!("a job cannot be named `{name}`");
    }
    let mut job =
        map! { "maxrunning" => 1, "name" => name, "enabled" => true, "jid_include" => true };
    for (key, value) in given_by_user(options).into_iter().filter(|(_, value)| !value.is_null()) {
        match &*key.to_text() {
            "job_args" => job.insert("args", value.parse::<List>().explain(|| "`job_args`")?),
            "job_kwargs" => job.insert("kwargs", value.parse::<Map>().explain(|| "`job_kwargs`")?),
            key if key == "function" || Entry::OPTIONS.contains(&key) => job.insert(key, value),
            key => {
                let known =
                    ["function", "job_args", "job_kwargs"].into_iter().chain(Entry::OPTIONS);
                tracing::warn!(
                    "The job `{name}` ignores the argument `{key}`{}",
                    did_you_mean(key, known)
                );
                continue;
            }
        };
    }
    let mut whens = Map::new();
    if job.contains_key("when") {
        let named = [cx.grains().get("whens"), cx.pillar().data.get("whens").cloned()];
        whens.extend(named.iter().flatten().filter_map(Value::as_map).flatten());
    }
    Entry::parse(name, &job, &whens)?;
    Ok(job)
}
