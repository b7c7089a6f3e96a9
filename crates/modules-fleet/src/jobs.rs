//! Looking at this minion's jobs, and ending them.

use std::fs;
use std::time::{Duration, SystemTime};

use brine_formats::glob;
use brine_formats::msgpack::{self, Binary};
use brine_function::Module;
use brine_function::prelude::*;
use brine_names::Jid;
use rustix::process::{Pid, Signal, kill_process};

use crate::daemon;

pub const MODULE: Module = Module {
    name: "saltutil",
    doc: "Managing the minion: its jobs, keys, grains, pillar and caches.",
    functions: &[
        CLEAR_JOB_CACHE,
        FIND_CACHED_JOB,
        FIND_JOB,
        IS_RUNNING,
        KILL_ALL_JOBS,
        KILL_JOB,
        RUNNING,
        SIGNAL_JOB,
        TERM_ALL_JOBS,
        TERM_JOB,
    ],
    states: &[],
};

const CACHE_FOLDER: &str = "minion_jobs";

/// Returns the other jobs that are running on this minion.
#[function]
pub fn running(cx: &Context) -> Result<Vec<Map>> {
    daemon(cx)?.running_jobs()
}

/// Returns the running jobs of a function.
#[function]
pub fn is_running(
    cx: &Context,
    /// The function's name, or a glob.
    fun: String,
) -> Result<Vec<Map>> {
    let mut jobs = running(cx)?;
    jobs.retain(|job| job.get_str("fun").is_some_and(|name| glob::matches(&fun, name)));
    Ok(jobs)
}

/// Returns a job if it is running, and otherwise nothing.
#[function]
pub fn find_job(
    cx: &Context,
    /// The job's id.
    jid: Str,
) -> Result<Map> {
    Ok(running(cx)?.into_iter().find(|job| job.get_str("jid") == Some(&jid)).unwrap_or_default())
}

/// Sends a signal to a job and to the processes that it started.
#[function]
pub fn signal_job(
    cx: &Context,
    /// The job's id.
    jid: Str,
    /// The signal's number.
    #[arg(alias = "signal")]
    sig: i32,
) -> Result<String> {
    let signal = Signal::from_named_raw(sig).explain(|| format!("{sig} is not a signal"))?;
    send(&find_job(cx, jid)?, signal)
}

/// Sends SIGTERM to a job and to the processes that it started.
#[function]
pub fn term_job(
    cx: &Context,
    /// The job's id.
    jid: Str,
) -> Result<String> {
    send(&find_job(cx, jid)?, Signal::TERM)
}

/// Sends SIGKILL to a job and to the processes that it started.
#[function]
pub fn kill_job(
    cx: &Context,
    /// The job's id.
    jid: Str,
) -> Result<String> {
    send(&find_job(cx, jid)?, Signal::KILL)
}

/// Sends SIGTERM to every other job.
#[function]
pub fn term_all_jobs(cx: &Context) -> Result<Vec<String>> {
    running(cx)?.iter().map(|job| send(job, Signal::TERM)).collect()
}

/// Sends SIGKILL to every other job.
#[function]
pub fn kill_all_jobs(cx: &Context) -> Result<Vec<String>> {
    running(cx)?.iter().map(|job| send(job, Signal::KILL)).collect()
}

fn send(job: &Map, signal: Signal) -> Result<String> {
    let Some(jid) = job.get_str("jid") else { return Ok(String::new()) };
    let number = job.get("pid").and_then(|pid| pid.parse::<i32>().ok()).filter(|pid| *pid > 1);
    let Some(worker) = number.and_then(Pid::from_raw) else {
        return Ok(format!("Job {jid} is waiting for its turn, and has no process to signal"));
    };
    let descendants = descendants(worker);
    // The worker goes first, or it would take its command's death for a result and go on.
    match kill_process(worker, signal) {
        Err(rustix::io::Errno::SRCH) => return Ok(format!("Job {jid} has ended already")),
        sent => sent.explain(|| format!("cannot signal job {jid}"))?,
    }
    for process in descendants {
        // It may have ended by itself since the list was made.
        let _ = kill_process(process, signal);
    }
    Ok(format!("Signal {} sent to job {jid} at pid {}", signal.as_raw(), worker.as_raw_pid()))
}

fn descendants(ancestor: Pid) -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        // The name in brackets may hold anything. After it come the state and the parent.
        let status = String::from_utf8_lossy(&status);
        let parent = status.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((process, Pid::from_raw(parent)?))
    };
    let mut others: Vec<_> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(next) = parents.pop() {
        for (child, _) in others.extract_if(.., |(_, parent)| *parent == next) {
            found.push(child);
            parents.push(child);
        }
    }
    found
}

/// Returns a finished job that `cache_jobs` has kept.
#[function]
pub fn find_cached_job(
    cx: &Context,
    /// The job's id.
    jid: Jid,
) -> Result<Value> {
    let path = cx.config().cachedir.join(CACHE_FOLDER).join(jid.as_str()).join("return.p");
    match brine_host::fs::read_if_exists(&path)? {
        Some(packed) => msgpack::load(&packed, Binary::TextIfValid).explain(|| path.display()),
        None if cx.config().flag("cache_jobs") => {
            Ok(format!("Job {jid} is not in the cache").into())
        }
        None => Ok(format!("Job {jid} is not in the cache; set `cache_jobs` to keep jobs").into()),
    }
}

/// Removes old jobs from those that `cache_jobs` has kept.
#[function]
pub fn clear_job_cache(
    cx: &Context,
    /// How old they must be.
    #[arg(default = 24.0)]
    hours: f64,
) -> Result<bool> {
    let limit = Duration::try_from_secs_f64(hours * 3600.0).explain(|| "`hours`")?;
    for job in fs::read_dir(cx.config().cachedir.join(CACHE_FOLDER)).into_iter().flatten().flatten()
    {
        if SystemTime::now()
            .duration_since(job.metadata()?.modified()?)
            .is_ok_and(|age| age >= limit)
        {
            brine_host::fs::remove_tree(&job.path())?;
        }
    }
    Ok(true)
}
