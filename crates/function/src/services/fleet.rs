//! The fleet as a master commands it: jobs, runners, wheel functions and events.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result};
use brine_value::{FromValue, List, Map, TypeError, Value};

use crate::{Arguments, Context, Reply};

/// An optional service. On a masterless machine it can be a loopback to that one machine.
pub trait Fleet: Send + Sync {
    /// The minions that a target names. Nothing is sent.
    fn matching(&self, target: &FleetTarget) -> Result<Vec<String>>;

    /// Sends a job, and waits for no return. A job in batches must be followed instead.
    fn publish(&self, job: &FleetJob) -> Result<Published>;

    /// Sends a job, and tells `hear` what becomes of it until every minion is accounted for.
    fn follow(&self, job: &FleetJob, hear: &mut dyn FnMut(JobUpdate)) -> Result<()>;

    /// Runs a runner in this process, with its `salt/run` events and its record among the jobs.
    fn run_runner(&self, call: &MasterCall) -> Result<Reply>;

    /// Runs a wheel function in this process, with its `salt/wheel` events.
    fn run_wheel(&self, call: &MasterCall) -> Result<Reply>;

    fn fire(&self, tag: &str, data: Map) -> Result<()>;

    /// Hears the events that are fired from now on.
    fn listen(&self) -> Result<Box<dyn Events>>;

    /// Follows a job to its end.
    fn gather(&self, job: &FleetJob) -> Result<Gathered> {
        let mut gathered = Gathered::default();
        self.follow(job, &mut |update| match update {
            JobUpdate::Published(published) => gathered.published = published,
            JobUpdate::Returned(minion, returned) => {
                drop(gathered.returns.insert(minion, returned))
            }
            JobUpdate::Absent(minion, absent) => drop(gathered.absent.insert(minion, absent)),
            _ => {}
        })?;
        Ok(gathered)
    }
}

/// A service that makes a fleet for a session that has none, when one is first needed.
pub struct Fleets {
    /// That of the master on this machine, or else on a masterless one the loopback.
    pub nearest: fn(&Context) -> Result<Arc<dyn Fleet>>,
    pub own_machine: fn(&Context) -> Result<Arc<dyn Fleet>>,
}

impl Context {
    /// The fleet that runners and orchestration steps command from here.
    pub fn fleet(&self) -> Result<Arc<dyn Fleet>> {
        let services = &self.session().services;
        match services.get() {
            Some(fleet) => Ok(fleet),
            None => {
                (services.get::<Fleets>().explain(|| "this command has no fleet")?.nearest)(self)
            }
        }
    }

    /// The fleet of this machine alone, if this is a masterless minion.
    pub fn loopback(&self) -> Option<Result<Arc<dyn Fleet>>> {
        let fleets = self.session().services.get::<Fleets>()?;
        (self.config().masterless && !self.config().is_master()).then(|| (fleets.own_machine)(self))
    }
}

pub trait Events: Send {
    /// The next event's tag and data; `None` once the deadline has passed.
    fn next(&mut self, deadline: Option<Instant>) -> Result<Option<(String, Map)>>;
}

#[derive(Clone, Debug)]
pub struct FleetTarget {
    /// Text, or a list of ids.
    pub expression: Value,
    /// Salt's `tgt_type`.
    pub kind: String,
    /// What separates the keys of a grain or pillar target, if not `:`.
    pub delimiter: Option<String>,
}

impl FleetTarget {
    pub fn new(expression: impl Into<Value>, kind: &str) -> Self {
        Self { expression: expression.into(), kind: kind.into(), delimiter: None }
    }
}

#[derive(Clone, Debug)]
pub struct FleetJob {
    pub target: FleetTarget,
    /// A name, or a list of names for a compound job.
    pub function: Value,
    /// As [`FleetJob::published_form`] gives them. A compound job has a list of those.
    pub arguments: Value,
    /// By default, a new one.
    pub jid: Option<String>,
    /// Further keys of the publish: `metadata`, `ret`, `ret_config`, `ret_kwargs`, `start_event`.
    pub options: Map,
    /// How long a minion may be silent; by default, the setting. One that is working is waited for.
    pub timeout: Option<Duration>,
    /// How long a Salt minion has to say that it is working; by default, the setting.
    pub gather_job_timeout: Option<Duration>,
    pub wants_progress: bool,
    pub batch: Option<Batching>,
    /// Runs on only so many of the minions that answer, picked at random.
    pub subset: Option<usize>,
}

impl FleetJob {
    pub fn new(target: FleetTarget, function: &str, arguments: Arguments) -> Self {
        Self {
            target,
            function: function.into(),
            arguments: Self::published_form(arguments),
            jid: None,
            options: Map::new(),
            timeout: None,
            gather_job_timeout: None,
            wants_progress: false,
            batch: None,
            subset: None,
        }
    }

    /// Salt's `arg`: a list in which the named arguments are a last, marked map.
    pub fn published_form(Arguments { positional, mut named }: Arguments) -> Value {
        let mut list = List::from(positional);
        if !named.is_empty() {
            named.insert("__kwarg__", true);
            list.push(named);
        }
        list.into()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Batching {
    pub size: BatchSize,
    /// How long a place stays empty after its minion has finished.
    pub wait: Duration,
    /// Whether a failure keeps the job from the minions that have not started.
    pub failhard: bool,
}

/// How many minions work at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BatchSize {
    Count(usize),
    Percent(f64),
}

impl BatchSize {
    /// At least one.
    pub fn of(self, minions: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (percent / 100.0 * minions as f64) as usize,
        }
        .max(1)
    }
}

impl FromValue for BatchSize {
    const EXPECTED: &'static str = "a number of minions above zero, or a percentage such as 10%";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let text = value.to_text();
        let size = if text.contains('%') {
            let percent = text.trim_matches('%').parse::<f64>().ok();
            percent.filter(|percent| *percent > 0.0).map(Self::Percent)
        } else {
            text.parse().ok().filter(|count| *count > 0).map(Self::Count)
        };
        size.ok_or_else(|| TypeError::expected::<Self>(value))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Published {
    /// `None` if no minion matched, and so nothing was sent.
    pub jid: Option<String>,
    pub minions: Vec<String>,
    /// Listed ids that have no accepted key.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum JobUpdate {
    /// Comes first, and once.
    Published(Published),
    BatchStarted(Vec<String>),
    /// The minion has the job and is working on it.
    Running(String),
    /// So many of its states have run.
    Progress {
        minion: String,
        done: u64,
        total: u64,
    },
    Returned(String, MinionReturn),
    /// The minion turned out not to match the target.
    Declined(String),
    Absent(String, Absent),
    /// These minions never got the job, because another failed under `failhard`.
    Halted(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct MinionReturn {
    pub value: Value,
    /// For a compound job, the highest.
    pub retcode: i32,
    /// The outputter that suits the value.
    pub outputter: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Absent {
    /// Whether the minion may have the job, and may yet return.
    pub was_sent: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Gathered {
    pub published: Published,
    pub returns: BTreeMap<String, MinionReturn>,
    pub absent: BTreeMap<String, Absent>,
}

impl Gathered {
    /// Each minion's value, and false for those that did not return, as Salt's `LocalClient.cmd` has it.
    pub fn values(self) -> Map {
        let absent = self.absent.into_keys().map(|minion| (minion, Value::Bool(false)));
        self.returns
            .into_iter()
            .map(|(minion, returned)| (minion, returned.value))
            .chain(absent)
            .collect()
    }
}

/// A call of a runner or a wheel function.
#[derive(Clone, Debug, Default)]
pub struct MasterCall {
    pub function: String,
    pub arguments: Arguments,
    /// By default, a new one. The function gets it as `__pub_jid`.
    pub jid: Option<String>,
    /// Who asked, for events and the record; by default, whoever runs this process.
    pub user: Option<String>,
}

impl MasterCall {
    pub fn new(function: &str, arguments: Arguments) -> Self {
        Self { function: function.into(), arguments, jid: None, user: None }
    }
}
