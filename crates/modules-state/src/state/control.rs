//! Disabling states, and watching, pausing or ending a run.

use brine_function::prelude::*;
use brine_state::{Pauses, RunLock};

use super::options::{COMPILE_FAILED, Names, Stop};

const DISABLED_GRAIN: &str = "state_runs_disabled";

/// Describes the state run that is going, if there is one.
#[function]
pub fn running(
    cx: &Context,
    /// Report nothing, as a run with `concurrent` sees it.
    concurrent: bool,
) -> Vec<String> {
    let is_own = cx.memory().get::<RunLock>().is_some();
    RunLock::holder(cx).filter(|_| !concurrent && !is_own).iter().map(ToString::to_string).collect()
}

/// Keeps SLS files, state functions or `highstate` from being applied.
#[function]
pub fn disable(
    cx: &Context,
    /// What to disable; `name.*` covers everything below `name`.
    states: Names,
) -> Result<Map> {
    switch(cx, &states, "disabled", |disabled, name| {
        if !disabled.contains(name) {
            disabled.push(name.clone());
        }
    })
}

/// Undoes `state.disable`.
#[function]
pub fn enable(
    cx: &Context,
    /// What to enable.
    states: Names,
) -> Result<Map> {
    switch(cx, &states, "enabled", |disabled, name| disabled.retain(|other| other != name))
}

/// Lists what `state.disable` has disabled.
#[function]
pub fn list_disabled(cx: &Context) -> Value {
    cx.grains().get(DISABLED_GRAIN).unwrap_or_else(|| "".into())
}

fn disabled(cx: &Context) -> Vec<Str> {
    list_disabled(cx).parse().unwrap_or_default()
}

fn switch(
    cx: &Context,
    names: &Names,
    word: &str,
    edit: impl Fn(&mut Vec<Str>, &Str),
) -> Result<Map> {
    let before = disabled(cx);
    let mut after = before.clone();
    let mut lines = Vec::new();
    for name in &names.0 {
        let count = after.len();
        edit(&mut after, name);
        lines.push(format!(
            "Info: {name} state {}{word}.",
            if after.len() == count { "already " } else { "" }
        ));
    }
    if after != before {
        cx.call("grains.setval", &Arguments::new().arg(DISABLED_GRAIN).arg(after))?;
    }
    Ok(map! { "res" => true, "msg" => lines.join("\n") })
}

pub fn refuse_disabled(cx: &Context, names: &[Str]) -> Result<(), Stop> {
    let disabled = disabled(cx);
    let covers = |pattern: &Str, name: &Str| match pattern.split_once('.') {
        Some((folder, _)) if pattern.contains(".*") => {
            name.split_once('.').is_some_and(|(first, _)| first == folder)
        }
        _ => pattern == name,
    };
    let refusals = names.iter().flat_map(|name| {
        let covering = disabled.iter().filter(move |pattern| covers(pattern, name));
        covering.map(move |pattern| {
            format!("`{name}` is disabled; `state.enable {pattern}` enables it again")
        })
    });
    let refusals: Vec<String> = refusals.collect();
    if refusals.is_empty() { Ok(()) } else { Err(Stop::Listed(COMPILE_FAILED, refusals)) }
}

#[derive(Args)]
pub struct Point {
    /// The run's job ID.
    jid: String,
    /// The ID of a state; by default, whichever comes next.
    state_id: Option<String>,
}

/// Makes a run wait before a state.
#[function]
pub fn pause(
    cx: &Context,
    #[arg(flatten)] point: Point,
    /// Seconds to wait; by default, until `state.resume`.
    duration: Option<u64>,
) -> Result<()> {
    Pauses::of(cx, &point.jid)?
        .pause(point.state_id.as_deref(), duration.filter(|seconds| *seconds > 0))
}

/// Lets a paused run go on.
#[function]
pub fn resume(cx: &Context, #[arg(flatten)] point: Point) -> Result<()> {
    Pauses::of(cx, &point.jid)?.resume(point.state_id.as_deref())
}

/// Ends a run cleanly before a state.
#[function]
pub fn soft_kill(cx: &Context, #[arg(flatten)] point: Point) -> Result<()> {
    Pauses::of(cx, &point.jid)?.kill(point.state_id.as_deref())
}

/// Shows where the run that is going is to pause or end.
#[function]
pub fn get_pauses(
    cx: &Context,
    /// Show it only if it has one of these job IDs.
    jid: OneOrMany<String>,
) -> Result<Map> {
    let Some(run) = RunLock::holder(cx).filter(|run| jid.is_empty() || jid.contains(&run.jid))
    else {
        return Ok(Map::new());
    };
    let requests = Pauses::of(cx, &run.jid)?.requests()?;
    Ok(if requests.is_empty() && jid.is_empty() {
        requests
    } else {
        map! { run.jid => requests }
    })
}

/// Removes the compiled states that Salt left in the cache folder, and lists their files.
#[function]
pub fn clear_cache(cx: &Context) -> Result<Vec<String>> {
    let mut removed = Vec::new();
    for entry in std::fs::read_dir(&cx.config().cachedir).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.ends_with(".cache.p") && path.is_file() {
            std::fs::remove_file(&path).explain(|| format!("cannot remove {}", path.display()))?;
            removed.push(name);
        }
    }
    Ok(removed)
}
