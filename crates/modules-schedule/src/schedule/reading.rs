//! Functions that show the schedule.

use brine_function::prelude::*;
use brine_schedule::{SETTINGS, TIME_FORMAT, Table, parse_exactly};

use super::{Keeping, build, listed, saved};
use crate::Done;

choice! {
    pub enum Source {
        Own = "opts",
        Pillar = "pillar",
    }
}

/// Lists the scheduled jobs.
#[function]
pub fn list(
    cx: &Context,
    /// Whether to include jobs whose names start with `__`.
    show_all: bool,
    /// Whether to include disabled jobs.
    #[arg(default = true)]
    show_disabled: bool,
    /// Only the minion's own jobs (`opts`), or only the pillar's.
    #[arg(name = "where")]
    source: Option<Source>,
    /// Whether to give YAML text, which also tells which jobs are saved.
    #[arg(default = true)]
    return_yaml: bool,
    /// Whether to list the saved jobs instead of asking the running minion.
    offline: bool,
) -> Result<Value> {
    let mut entries = Keeping { offline, ..Keeping::ONLINE }.entries(cx)?;
    match source {
        Some(Source::Own) => entries.pillar = Map::new(),
        Some(Source::Pillar) => entries.own = Map::new(),
        None => {}
    }
    let mut jobs = listed(&entries);
    jobs.retain(|name, job| {
        (show_all || !name.to_text().starts_with("__"))
            && (show_disabled || job.get("enabled").is_none_or(Value::is_truthy))
    });
    if !return_yaml {
        return Ok(jobs.into());
    }
    let saved = saved(cx)?;
    for (name, job) in jobs.iter_mut().filter(|(name, _)| !SETTINGS.contains(&&*name.to_text())) {
        if let Some(job) = job.as_map_mut() {
            job.insert("saved", saved.contains_key(name));
        }
    }
    Ok(Table::Schedule.to_yaml(jobs).into())
}

/// Tells whether the schedule is on, or gives one job's settings.
#[function]
pub fn is_enabled(
    cx: &Context,
    /// The job.
    name: Option<String>,
) -> Result<Value> {
    let jobs = listed(&Keeping::ONLINE.entries(cx)?);
    Ok(match name {
        Some(name) => jobs.get(&name).cloned().unwrap_or_else(|| Map::new().into()),
        None => jobs.get("enabled").cloned().unwrap_or_else(|| true.into()),
    })
}

/// Gives a job's settings, with when it ran last, when it runs next, and why it was skipped.
#[function]
pub fn job_status(
    cx: &Context,
    /// The job.
    name: String,
    /// How times are written.
    #[arg(default = "%Y-%m-%dT%H:%M:%S")]
    time_fmt: String,
) -> Result<Map> {
    let entries = Keeping::ONLINE.entries(cx)?;
    let mut job = listed(&entries).get(&name).and_then(Value::as_map).cloned().unwrap_or_default();
    for (key, value) in entries.status.get(&name).and_then(Value::as_map).into_iter().flatten() {
        let time = value.as_str().and_then(|text| parse_exactly(text, TIME_FORMAT).ok());
        let time = time.map(|time| brine_formats::date::strftime(time, &time_fmt)).transpose()?;
        job.insert(key, time.map_or_else(|| value.clone(), Value::from));
    }
    Ok(job)
}

/// Tells when a job runs next, before any splay.
#[function(lenient)]
pub fn show_next_fire_time(
    cx: &Context,
    /// The job.
    name: String,
) -> Result<Map> {
    Keeping::ONLINE.require_daemon(cx)?;
    let status = Keeping::ONLINE.entries(cx)?.status;
    let next = status.get(&name).and_then(|job| job.get("_next_fire_time")).cloned();
    Ok(map! { "result" => true, "next_fire_time" => next })
}

/// Gives a job as `schedule.add` would store it.
#[function]
pub fn build_schedule_item(
    cx: &Context,
    /// The job.
    name: String,
    /// As for `schedule.add`.
    #[arg(extra)]
    options: Map,
) -> Map {
    build(cx, &name, options).unwrap_or_else(|problem| Done::report(|| Err(problem)))
}
