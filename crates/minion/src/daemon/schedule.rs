//! Starts the scheduled jobs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::Result;
use brine_names::Jid;
use brine_schedule::{Reporting, Scheduler, Table, Task};
use brine_value::{Map, Value};
use jiff::ZonedDateTime;

use super::{Minion, Routine};
use crate::{Job, Origin, locked};

#[derive(Default)]
pub struct Schedule {
    scheduler: Scheduler,
    /// By name. A job shows in the spool only once its worker is there.
    started: Vec<(String, Jid)>,
    /// From the first connection on, whatever becomes of it.
    is_going: bool,
}

pub struct Ticking;

impl Routine for Ticking {
    fn poll(&mut self, minion: &Arc<Minion>) -> Option<Duration> {
        locked(&minion.schedule).tick(minion)
    }
}

impl Minion {
    pub(super) fn schedule_status(self: &Arc<Self>) -> Map {
        let mut schedule = locked(&self.schedule);
        schedule.tick(self);
        schedule.scheduler.status(&ZonedDateTime::now())
    }

    pub(super) fn run_scheduled(self: &Arc<Self>, name: &str) -> Result<()> {
        let mut schedule = locked(&self.schedule);
        schedule.update(self);
        let task = schedule.scheduler.demand(name, running(self, &schedule.started, name))?;
        schedule.start(self, task);
        Ok(())
    }
}

impl Schedule {
    fn tick(&mut self, minion: &Arc<Minion>) -> Option<Duration> {
        let config = &minion.config;
        self.is_going |=
            minion.is_ready() || config.masterless || config.flag("scheduler_before_connect");
        // The time zone is not even read by a minion that has no schedule.
        if !self.update(minion) || !self.is_going {
            return None;
        }
        let now = ZonedDateTime::now();
        for task in self.scheduler.due(&now, |name| running(minion, &self.started, name)) {
            self.start(minion, task);
        }
        self.scheduler.sleep(&ZonedDateTime::now())
    }

    /// Tells whether anything is scheduled.
    fn update(&mut self, minion: &Minion) -> bool {
        let sources = [minion.grains(), minion.pillar().unwrap_or_default()];
        let whens =
            sources.iter().filter_map(|data| data.get("whens")?.as_map()).flatten().collect();
        let jobs = minion.entries(Table::Schedule).merged();
        for problem in self.scheduler.update(&jobs, &whens) {
            tracing::error!("{problem}");
        }
        !jobs.is_empty()
    }

    fn start(&mut self, minion: &Arc<Minion>, task: Task) {
        let origin =
            if task.reporting == Reporting::Silent { Origin::Unreported } else { Origin::Local };
        let mut job = Job::local(&task.function, task.args.clone(), origin);
        job.load.extend(task.details(&ZonedDateTime::now()));
        job.load.extend(task.returner_options);
        job.load.extend(task.kwargs.map(|named| ("kwarg", named)));
        job.load.extend((!task.returners.is_empty()).then(|| ("ret", task.returners.join(","))));
        job.load.extend((task.reporting == Reporting::EventOnly).then_some(("nocache", true)));
        tracing::info!("Running the scheduled job `{}` as {}", task.name, job.jid);
        self.started.retain(|(_, jid)| minion.is_running(jid));
        self.started.push((task.name, job.jid.clone()));
        minion.start(job);
    }
}

/// Counts the copies that an earlier daemon started too.
fn running(minion: &Minion, started: &[(String, Jid)], name: &str) -> usize {
    let recorded = minion.spool.running();
    let recorded = recorded.iter().filter(|job| job.get_str("schedule") == Some(name));
    let own = started.iter().filter(|(other, jid)| other == name && minion.is_running(jid));
    let jids = recorded.filter_map(|job| job.get("jid").and_then(Value::as_str));
    jids.chain(own.map(|(_, jid)| jid.as_str())).collect::<BTreeSet<_>>().len()
}
