//! Taking jobs on, and seeing that each gets exactly one return.

use std::process::Child;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use brine_diagnostic::Result;
use brine_function::services::Pillar;
use brine_names::Jid;
use brine_target::{Kind, Target};
use brine_top::ThisMinion;
use brine_value::{Map, Value, map};

use super::Minion;
use super::outbox::Message;
use crate::remote::Master;
use crate::seen::Seen;
use crate::spool::Ticket;
use crate::workbench::Workbench;
use crate::worker::Orders;
use crate::{Job, Origin, launch, locked, remote};

/// These are quick and need no master, and must work even when no further worker can start.
const RUN_BY_DAEMON: [&str; 9] = [
    "saltutil.find_job",
    "saltutil.is_running",
    "saltutil.kill_all_jobs",
    "saltutil.kill_job",
    "saltutil.running",
    "saltutil.signal_job",
    "saltutil.term_all_jobs",
    "saltutil.term_job",
    "test.ping",
];

pub struct Jobs {
    seen: Mutex<Seen>,
    /// The jobs that have a worker, followed by those that wait for one.
    line: Mutex<Vec<Jid>>,
    line_moved: Condvar,
    variables: Mutex<launch::Variables>,
}

impl Jobs {
    pub fn new(seen: Seen) -> Self {
        Self {
            seen: Mutex::new(seen),
            line: Mutex::default(),
            line_moved: Condvar::new(),
            variables: Mutex::default(),
        }
    }

    /// Changes the environment of later jobs, as an `environ_setenv` event asks.
    pub fn set_environment(&self, request: &Map) {
        let is_on = |name| request.get(name).is_some_and(Value::is_truthy);
        let cleared = (!is_on("false_unsets")).then(String::new);
        let mut variables = locked(&self.variables);
        if is_on("clear_all") {
            let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            variables.extend(inherited.map(|name| (name, None)));
            variables.values_mut().for_each(|value| value.clone_from(&cleared));
        }
        for (name, value) in request.get("environ").and_then(Value::as_map).into_iter().flatten() {
            let (name, value) = (name.to_text(), value.as_str().map(String::from));
            // A variable that no process can have would keep every later worker from starting.
            if !name.contains('\0') && value.as_ref().is_none_or(|value| !value.contains('\0')) {
                variables.insert(name.into(), value.or_else(|| cleared.clone()));
            }
        }
    }

    /// Tells whether there was a place.
    fn join_line(&self, jid: &Jid, places: usize) -> bool {
        let mut line = locked(&self.line);
        let has_place = line.len() < places;
        line.extend(has_place.then(|| jid.clone()));
        has_place
    }

    fn leave_line(&self, jid: &Jid) {
        locked(&self.line).retain(|other| other != jid);
        self.line_moved.notify_all();
    }
}

impl Minion {
    /// Runs a job, or gives it a failure as its return. This returns at once.
    pub fn start(self: &Arc<Self>, mut job: Job) {
        if job.origin == Origin::Local
            && let Err(problem) = self.spool.require_room()
        {
            tracing::warn!("Job {} will not be reported: {problem}", job.jid);
            job.origin = Origin::Unreported;
        }
        let uplink = self.uplink_of(job.master.as_deref());
        match uplink {
            Some(uplink) => drop(job.master.get_or_insert_with(|| uplink.master().name.clone())),
            None => job.origin = Origin::Unreported,
        }
        if let Some(uplink) =
            uplink.filter(|_| job.load.get("start_event").is_some_and(Value::is_truthy))
        {
            uplink.outbox.post(Message::Event(self.start_event(&job)));
        }
        if job.origin == Origin::Published
            && job.function().is_some_and(|name| RUN_BY_DAEMON.contains(&name))
        {
            return self.post_return(&job, job.run(&self.bench(), Some(&self.held_pillar(&job))));
        }
        let waiting = self.settings.job_queue_max;
        let places = self.worker_limit().map_or(usize::MAX, |limit| limit.saturating_add(waiting));
        if !self.jobs.join_line(&job.jid, places) {
            let reason = format!(
                "The job did not run: the minion has reached `process_count_max`, and its queue is full (`job_queue_max` is {waiting})"
            );
            return self.settle(&job, Some(reason));
        }
        // A full disk must not stop the job that may free it.
        let ticket = self.spool.admit(&job);
        let ticket = ticket
            .inspect_err(|problem| tracing::warn!("Job {} has no record: {problem}", job.jid))
            .ok();
        let supervised = job.clone();
        if let Err(problem) = self.spawn("job", move |minion| minion.supervise(&supervised, ticket))
        {
            self.settle(&job, Some(format!("The job did not run: {problem}")));
        }
    }

    /// Whether a job that this daemon knows of has a worker, or waits for one.
    pub fn is_running(&self, jid: &Jid) -> bool {
        locked(&self.jobs.line).contains(jid)
    }

    /// The jobs whose returns are still to come, in order. On a full disk, some have no record.
    pub(super) fn owed(&self) -> Vec<Jid> {
        let mut owed = locked(&self.jobs.line).clone();
        owed.extend(self.spool.owed());
        owed.sort();
        owed.dedup();
        owed
    }

    pub(super) fn is_targeted_by(&self, job: &Job) -> bool {
        let judge = || -> Result<bool> {
            let kind: Option<Kind> = job.load.get("tgt_type").unwrap_or(&Value::Null).parse()?;
            let Some(expression) = job.load.get("tgt") else { return Ok(false) };
            let delimiter = job.load.get_str("delimiter").unwrap_or(":");
            let target = Target::parse(
                kind.unwrap_or(Kind::Glob),
                expression,
                delimiter,
                &self.config.nodegroups,
            )?;
            let pillar = self.held_pillar(job);
            Ok(target.matches(&ThisMinion::new(&self.bench().context(
                job,
                "match",
                Some(&pillar),
            )?)))
        };
        judge()
            .inspect_err(|problem| tracing::warn!("The target of job {}: {problem}", job.jid))
            .unwrap_or(false)
    }

    /// Takes over the jobs of the daemon before this one.
    pub(super) fn adopt_jobs(self: &Arc<Self>) -> Result<()> {
        self.spool.sweep();
        for (job, record) in self.spool.unsettled() {
            locked(&self.jobs.line).push(job.jid.clone());
            locked(&self.jobs.seen).insert(&job.jid);
            self.spawn("job", move |minion| {
                while record.lock_shared().is_err() {
                    std::thread::sleep(Duration::from_secs(1));
                }
                let reason =
                    "The job has no result: its worker or the machine stopped before it finished";
                minion.settle(&job, minion.spool.lacks_return(&job.jid).then(|| reason.into()));
            })?;
        }
        Ok(())
    }

    /// Says yes only once for each id.
    pub(super) fn is_new(&self, jid: &Jid) -> bool {
        let is_unseen = locked(&self.jobs.seen).insert(jid);
        is_unseen && !self.is_running(jid) && !self.spool.knows(jid)
    }

    fn supervise(&self, job: &Job, ticket: Option<Ticket>) {
        self.wait_for_turn(job, ticket.as_ref());
        let has_record = ticket.is_some();
        let ended = self.uninterrupted(|| self.launch(job, ticket)).map(|mut worker| worker.wait());
        let failure = match ended {
            Err(problem) => Some(format!("The job did not run: {problem}")),
            Ok(Ok(status)) if status.success() => None,
            Ok(_) if self.spool.has_return(&job.jid) => None,
            Ok(_) if has_record && !self.spool.lacks_return(&job.jid) => None,
            Ok(Ok(status)) => {
                Some(format!("The job has no result: its worker ended with {status}"))
            }
            Ok(Err(problem)) => {
                Some(format!("The job has no result: its worker is lost: {problem}"))
            }
        };
        self.settle(job, failure);
    }

    fn worker_limit(&self) -> Option<usize> {
        usize::try_from(self.settings.process_count_max).ok().filter(|limit| *limit > 0)
    }

    fn wait_for_turn(&self, job: &Job, ticket: Option<&Ticket>) {
        let Some(limit) = self.worker_limit() else { return };
        if let Some(ticket) = ticket {
            ticket.note(job, 0);
        }
        let must_wait = |line: &mut Vec<Jid>| !line.iter().take(limit).any(|jid| *jid == job.jid);
        drop(self.jobs.line_moved.wait_while(locked(&self.jobs.line), must_wait));
    }

    fn launch(&self, job: &Job, ticket: Option<Ticket>) -> Result<Child> {
        let orders = rmp_serde::to_vec(&self.orders(job))?;
        let variables = locked(&self.jobs.variables).clone();
        let started = launch::start(&job.jid, ticket.as_ref().map(|ticket| &ticket.0), &variables)?;
        if let Some(ticket) = ticket {
            ticket.note(job, started.process.id());
        }
        Ok(started.instruct(&orders))
    }

    fn orders(&self, job: &Job) -> Orders {
        let own = self.uplink_of(job.master.as_deref());
        let others = self.uplinks.iter().filter(|other| {
            other.is_connected() && !own.is_some_and(|own| Arc::ptr_eq(own, other))
        });
        let masters = own.into_iter().chain(others).map(|uplink| uplink.master());
        let mut settings = self.config.raw.clone();
        if settings.get("master").is_some_and(|master| master.as_list().is_some()) {
            settings.extend(own.map(|own| ("master", &own.master().name)));
        }
        let introduced =
            |master: &Master| (master.name.clone(), master.channel.known_credentials());
        Orders {
            job: job.clone(),
            settings,
            grains: self.grains(),
            pillar: self.pillar_from(own),
            masters: masters.map(introduced).collect(),
            stand_ins: own.into_iter().flat_map(|own| own.stand_ins()).map(introduced).collect(),
        }
    }

    /// `failure` stands in for the return that the job did not leave.
    fn settle(&self, job: &Job, failure: Option<String>) {
        let returned = failure
            .inspect(|reason| tracing::error!("Job {}: {reason}", job.jid))
            .filter(|_| job.origin != Origin::Unreported)
            .map(|reason| job.failure(reason));
        match returned.filter(|returned| self.spool.leave_return(job, returned).is_err()) {
            // The record stays until the courier is rid of the return, in case this daemon stops first.
            Some(returned) => self.post_return(job, returned),
            None => self.spool.close(job),
        }
        self.jobs.leave_line(&job.jid);
        self.wake_couriers();
    }

    fn post_return(&self, job: &Job, returned: Map) {
        match self.uplink_of(job.master.as_deref()) {
            Some(uplink) => uplink.outbox.post(Message::Return(job.clone(), returned)),
            None => self.spool.close(job),
        }
    }

    fn start_event(&self, job: &Job) -> Map {
        let mut data = job.load.clone();
        let shown = ["jid", "fun", "tgt", "tgt_type", "user", "master_id", "metadata"];
        data.retain(|key, _| key.as_str().is_some_and(|key| shown.contains(&key)));
        data.insert("id", &self.config.id);
        map! { "tag" => format!("salt/job/{}/start/{}", job.jid, self.config.id), "data" => data }
    }

    fn bench(&self) -> Workbench {
        Workbench::new(self.library, Arc::clone(&self.config), Arc::new(self.grains()), None)
    }

    fn held_pillar(&self, job: &Job) -> Pillar {
        remote::pillar_from(
            self.pillar_from(self.uplink_of(job.master.as_deref())).unwrap_or_default(),
        )
    }
}
