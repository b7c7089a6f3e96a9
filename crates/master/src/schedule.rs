//! Runs the runner functions of the master's `schedule`, each on a thread of its own.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use brine_diagnostic::{Explain, Result};
use brine_function::{Arguments, Context};
use brine_names::Jid;
use brine_schedule::{Reporting, Scheduler, Table, Task};
use brine_value::{Map, OneOrMany, map};
use jiff::ZonedDateTime;

use crate::{Master, STACK_BYTES};

/// Salt's code for a scheduled job that raised an error.
const FAILED: i32 = 254;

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
        let running = |name: &str| started.iter().filter(|(other, _)| other == name).count();
        for task in scheduler.due(&ZonedDateTime::now(), running) {
            let (name, master) = (task.name.clone(), Arc::clone(master));
            match thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run(&master, task)) {
                Ok(thread) => started.push((name, thread)),
                Err(problem) => {
                    tracing::error!("The scheduled job `{name}` did not start: {problem}")
                }
            }
        }
        let Some(sleep) = scheduler.sleep(&ZonedDateTime::now()) else { return };
        thread::sleep(sleep);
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
