//! Running a job on all its minions at once, on a random few, or on so many at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use brine_diagnostic::{Result, bail};
use brine_function::Arguments;
use brine_function::services::{
    Batching, Fleet, FleetJob, FleetTarget, Gathered, JobUpdate, Published,
};
use brine_names::Jid;

use crate::Client;
use crate::jobs::Following;

pub fn publish(client: &Client, job: &FleetJob) -> Result<Published> {
    if job.batch.is_some() {
        bail!("a job in batches must be followed to its end");
    }
    match job.subset {
        Some(count) => client.send(&only_for(job, &some_of(client, job, count)?)),
        None => client.send(job),
    }
}

pub fn follow(client: &Client, job: &FleetJob, hear: &mut dyn FnMut(JobUpdate)) -> Result<()> {
    if let Some(count) = job.subset {
        return follow(client, &only_for(job, &some_of(client, job, count)?), hear);
    }
    if let Some(batching) = job.batch {
        return follow_in_batches(client, job, batching, hear);
    }
    let mut following = client.send_and_follow(job)?;
    hear(JobUpdate::Published(following.published.clone()));
    while let Some(update) = following.next()? {
        hear(update);
    }
    Ok(())
}

/// Finds out which of a job's minions answer.
fn ping(client: &Client, job: &FleetJob) -> Result<Gathered> {
    client.gather(&FleetJob {
        timeout: job.timeout,
        gather_job_timeout: job.gather_job_timeout,
        ..FleetJob::new(job.target.clone(), "test.ping", Arguments::new())
    })
}

fn some_of(client: &Client, job: &FleetJob, count: usize) -> Result<Vec<String>> {
    let mut minions: Vec<_> = ping(client, job)?.returns.into_keys().collect();
    fastrand::shuffle(&mut minions);
    minions.truncate(count);
    Ok(minions)
}

fn only_for(job: &FleetJob, minions: &[String]) -> FleetJob {
    FleetJob { target: FleetTarget::new(minions, "list"), subset: None, ..job.clone() }
}

fn follow_in_batches(
    client: &Client,
    job: &FleetJob,
    batching: Batching,
    hear: &mut dyn FnMut(JobUpdate),
) -> Result<()> {
    let Gathered { published, returns, absent } = ping(client, job)?;
    let jid = job.jid.clone().unwrap_or_else(|| Jid::generate().to_string());
    let job = FleetJob { jid: Some(jid.clone()), ..job.clone() };
    let mut waiting: VecDeque<_> = returns.into_keys().collect();
    hear(JobUpdate::Published(Published {
        jid: published.jid.map(|_| jid),
        minions: waiting.iter().chain(absent.keys()).cloned().collect(),
        missing: published.missing,
    }));
    for (minion, mut absent) in absent {
        absent.was_sent = false;
        hear(JobUpdate::Absent(minion, absent));
    }

    let size = batching.size.of(waiting.len());
    let (sender, updates) = mpsc::channel();
    // When each place that has been left is free again.
    let (mut working, mut resting) = (BTreeSet::new(), VecDeque::<Instant>::new());
    while !waiting.is_empty() || !working.is_empty() {
        resting.retain(|until| *until > Instant::now());
        let free = size.saturating_sub(working.len() + resting.len()).min(waiting.len());
        if free > 0 {
            let next: Vec<_> = waiting.drain(..free).collect();
            let following = client.send_and_follow(&only_for(&job, &next))?;
            // A key may have been deleted since the ping.
            working.extend(following.published.minions.iter().cloned());
            hear(JobUpdate::BatchStarted(next));
            relay(following, sender.clone())?;
            continue;
        }
        let patience = resting
            .front()
            .map_or(Duration::MAX, |until| until.saturating_duration_since(Instant::now()));
        let update = match updates.recv_timeout(patience) {
            Ok(update) => update?,
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => continue,
        };
        let (finished, failed) = match &update {
            JobUpdate::Returned(minion, returned) => (Some(minion), returned.retcode != 0),
            JobUpdate::Absent(minion, _) => (Some(minion), true),
            JobUpdate::Declined(minion) => (Some(minion), false),
            _ => (None, false),
        };
        if finished.is_some_and(|minion| working.remove(minion)) {
            resting.extend(Instant::now().checked_add(batching.wait));
        }
        hear(update);
        if failed && batching.failhard && !waiting.is_empty() {
            hear(JobUpdate::Halted(waiting.drain(..).collect()));
        }
    }
    Ok(())
}

/// Batches share a job id, so each also hears of the others' minions, and passes on only its own.
fn relay(mut following: Following, updates: Sender<Result<JobUpdate>>) -> Result<()> {
    let mut awaited: BTreeSet<_> = following.published.minions.iter().cloned().collect();
    std::thread::Builder::new().spawn(move || {
        while let Some(update) = following.next().transpose() {
            let is_own = match &update {
                Ok(
                    JobUpdate::Returned(minion, _)
                    | JobUpdate::Absent(minion, _)
                    | JobUpdate::Declined(minion),
                ) => awaited.remove(minion),
                _ => true,
            };
            let is_last = update.is_err();
            if (is_own && updates.send(update).is_err()) || is_last {
                break;
            }
        }
    })?;
    Ok(())
}
