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
    thread::Builder::new().name("schedule".into()).spawn(move || serve(&master, scheduler))?;
    Ok(())
}

fn serve(master: &Arc<Master>, mut scheduler: Scheduler) {
    let mut started: Vec<(String, JoinHandle<()>)> = Vec::new();
    loop {
        started.retain(|(_, thread)| !thread.is_finished());
        for (name, _) in &started {
            holds_lease(master, name, LEASE_RENEWAL * 3);
        }
        let running = |name: &str| started.iter().filter(|(other, _)| other == name).count();
        let now = ZonedDateTime::now();
        for task in scheduler.due(&now, running) {
            if !holds_lease(master, &task.name, scheduler.turn_length(&task.name, &now)) {
                continue;
            }
            let (name, master) = (task.name.clone(), Arc::clone(master));
            match thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run(&master, task)) {
                Ok(thread) => started.push((name, thread)),
                Err(problem) => {
                    tracing::error!("The scheduled job `{name}` did not start: {problem}")
                }
            }
        }
        let Some(sleep) = scheduler.sleep(&ZonedDateTime::now()) else { return };
        let renews_leases = master.cluster.is_some() && !started.is_empty();
        thread::sleep(if renews_leases { sleep.min(LEASE_RENEWAL) } else { sleep });
    }
}

/// Every master of a cluster finds a job due, and the one that gets its lease runs it.
fn holds_lease(master: &Master, job: &str, lasts: Duration) -> bool {
    let Some(membership) = &master.cluster else { return true };
    // A job that has been edited must not wait out the lease of what it was.
    let definition = Table::Schedule
        .within(&master.config.raw)
        .ok()
        .and_then(|jobs| jobs.get(job).map(Value::repr));
    let digest = Algorithm::Sha256.hex(definition.unwrap_or_default());
    let leased = master
        .require_cluster_contact()
        .and_then(|()| membership.database.lease(&format!("schedule {job} {digest}"), lasts));
    leased
        .inspect_err(|problem| {
            tracing::error!("The scheduled job `{job}` gets no lease: {problem}")
        })
        .unwrap_or(false)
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
