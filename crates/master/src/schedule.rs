//! Runs the runner functions of the master's `schedule`, each on a thread of its own.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_function::{Arguments, Context};
use brine_host::digest::Algorithm;
use brine_names::Jid;
use brine_schedule::{Reporting, Scheduler, Table, Task};
use brine_value::{Map, OneOrMany, Value, map};
use jiff::ZonedDateTime;

use crate::{Master, STACK_BYTES};

/// Salt's code for a scheduled job that raised an error.
const FAILED: i32 = 254;
/// A running job keeps its lease, so that `maxrunning` holds over all masters.
const LEASE_RENEWAL: Duration = Duration::from_secs(2);

pub fn start(master: &Arc<Master>) -> Result<()> {
    let jobs =
        Table::Schedule.within(&master.config.raw).explain(|| "the master's configuration")?;
    if jobs.is_empty() {
        return Ok(());
    }
    let mut scheduler = Scheduler::default();
    for problem in scheduler.update(&jobs, &Map::new()) {
        tracing::error!("{problem}");
    }
    let master = Arc::clone(master);
    thread::Builder::new()
        .name("schedule".into())
        .spawn(move || serve(&master, &jobs, scheduler))?;
    Ok(())
}

fn serve(master: &Arc<Master>, jobs: &Map, mut scheduler: Scheduler) {
    let mut started: Vec<(Lease, JoinHandle<()>)> = Vec::new();
    loop {
        started.retain(|(_, thread)| !thread.is_finished());
        for (lease, _) in &started {
            lease.hold(master, LEASE_RENEWAL * 3);
        }
        let running = |name: &str| started.iter().filter(|(lease, _)| lease.job == name).count();
        let now = ZonedDateTime::now();
        for task in scheduler.due(&now, running) {
            let lease = Lease::on(&task.name, jobs);
            if !lease.hold(master, scheduler.turn_length(&task.name, &now)) {
                continue;
            }
            let master = Arc::clone(master);
            match thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run(&master, task)) {
                Ok(thread) => started.push((lease, thread)),
                Err(problem) => {
                    tracing::error!("The scheduled job `{}` did not start: {problem}", lease.job)
                }
            }
        }
        let Some(sleep) = scheduler.sleep(&ZonedDateTime::now()) else { return };
        let renews_leases = master.cluster.is_some() && !started.is_empty();
        thread::sleep(if renews_leases { sleep.min(LEASE_RENEWAL) } else { sleep });
    }
}

/// Every master of a cluster finds a job due, and the one that gets its lease runs it.
struct Lease {
    job: String,
    name: String,
}

impl Lease {
    fn on(job: &str, jobs: &Map) -> Self {
        // A job that has been edited must not wait out the lease of what it was.
        let digest = Algorithm::Sha256.hex(jobs.get(job).map(Value::repr).unwrap_or_default());
        Self { job: job.into(), name: format!("schedule {job} {digest}") }
    }

    /// Takes or extends it. False if the job is another master's.
    fn hold(&self, master: &Master, lasts: Duration) -> bool {
        let Some(membership) = &master.cluster else { return true };
        master
            .require_cluster_contact()
            .and_then(|()| membership.database.lease(&self.name, lasts))
            .inspect_err(|problem| {
                tracing::error!("The scheduled job `{}` gets no lease: {problem}", self.job)
            })
            .unwrap_or(false)
    }
}

fn run(master: &Master, task: Task) {
    tracing::info!("Running the scheduled job `{}`", task.name);
    let mut returned = task.details(&ZonedDateTime::now());
    returned.extend(map! { "id" => &master.config.id, "jid" => &Jid::generate() });
    let arguments = Arguments {
        positional: task.args.to_vec(),
        named: task.kwargs.clone().unwrap_or_default(),
    };
    returned.extend(match master.library.run_runner(&task.function, &arguments) {
        Ok(value) => map! { "return" => value, "success" => true, "retcode" => 0 },
        Err(problem) => {
            tracing::error!("The scheduled job `{}` failed: {problem}", task.name);
            map! { "return" => problem.to_string(), "success" => false, "retcode" => FAILED }
        }
    });
    returned.extend(task.returner_options);
    let shared = master.config.setting::<OneOrMany<String>>("schedule_returner");
    for name in task.returners.iter().chain(shared.iter().flatten().flat_map(|names| names.iter()))
    {
        if let Err(problem) = give_to_returner(master, name, &returned) {
            tracing::error!("The returner `{name}` did not get the job `{}`: {problem}", task.name);
        }
    }
    if task.reporting != Reporting::Silent {
        master.bus.fire(|| ("__schedule_return".into(), returned));
    }
}

fn give_to_returner(master: &Master, name: &str, returned: &Map) -> Result<()> {
    let cx = Context::new(master.library.session(Arc::clone(&master.config), Arc::new(Map::new())));
    let returner = cx.registry().plugin("returners", name, "returner")?;
    let returner = returner.explain(|| "it is not a synced module of `_returners`")?;
    returner.call(&cx, &Arguments::new().arg(returned)).map(drop)
}
