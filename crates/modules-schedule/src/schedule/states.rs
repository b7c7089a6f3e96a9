//! The `schedule` states.

use brine_function::prelude::*;

use super::{Keeping, build, listed};
use crate::{Done, planned, refuse_pillar};

/// Makes sure that a job is scheduled, with exactly these settings.
#[state]
pub fn present(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] keeping: Keeping,
    /// `function`, `job_args`, `job_kwargs`, and any option of a scheduled job, such as `seconds` or `cron`.
    #[arg(extra)]
    options: Map,
) -> Result<Plan> {
    let (entries, new) = (keeping.entries(cx)?, Value::from(build(cx, &name, options)?));
    let (verb, change) = match listed(&entries).remove(&name) {
        Some(old) if old == new => {
            return Ok(Plan::unchanged(format!("The job {name} is as wanted")));
        }
        Some(old) => ("modified", map! { "old" => old, "new" => &new }.into()),
        None => ("added", Value::from("added")),
    };
    refuse_pillar(&entries, &name)?;
    let changes = map! { &name => change };
    Ok(planned(format!("The job {name} would be {verb}"), changes.clone(), move |cx| {
        keeping.edit(cx, map! { &name => new })?;
        Ok(Done::saying(format!("The job {name} is {verb}")).with_changes(changes))
    }))
}

/// Makes sure that a job is not scheduled.
#[state]
pub fn absent(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Plan> {
    if !keeping.entries(cx)?.merged().contains_key(&name) {
        return Ok(Plan::unchanged(format!("The job {name} is not scheduled")));
    }
    keeping.own_job(cx, &name)?;
    Ok(planned(format!("The job {name} would be removed"), Map::new(), move |cx| {
        keeping.edit(cx, map! { &name => Value::Null })?;
        Ok(Done::saying(format!("The job {name} is removed"))
            .with_changes(map! { name => "removed" }))
    }))
}

/// Makes sure that a job is enabled, if it is scheduled.
#[state]
pub fn enabled(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Plan> {
    switched(cx, name, keeping, true)
}

/// Makes sure that a job is disabled, if it is scheduled.
#[state]
pub fn disabled(
    cx: &Context,
    /// The job.
    name: String,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Plan> {
    switched(cx, name, keeping, false)
}

/// Reports no changes, as in Salt.
fn switched(cx: &Context, name: String, keeping: Keeping, is_on: bool) -> Result<Plan> {
    let verb = if is_on { "enabled" } else { "disabled" };
    let Some(job) = keeping.entries(cx)?.merged().remove(&name) else {
        return Ok(Plan::unchanged(format!("The job {name} is not scheduled")));
    };
    if job.get("enabled").is_none_or(Value::is_truthy) == is_on {
        return Ok(Plan::unchanged(format!("The job {name} is {verb} already")));
    }
    let mut job = keeping.own_job(cx, &name)?;
    job.insert("enabled", is_on);
    Ok(planned(format!("The job {name} would be {verb}"), Map::new(), move |cx| {
        keeping.edit(cx, map! { &name => job })?;
        Ok(Done::saying(format!("The job {name} is {verb}")))
    }))
}
