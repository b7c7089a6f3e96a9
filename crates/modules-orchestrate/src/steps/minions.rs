//! What the steps that run on minions share.

use std::collections::BTreeMap;
use std::time::Duration;

use brine_function::prelude::*;
use brine_function::services::{
    BatchSize, Batching, Fleet, FleetJob, FleetTarget, JobUpdate, MasterCall, MinionReturn,
};

#[derive(Args)]
pub struct Minions {
    /// The minions.
    pub tgt: Value,
    /// The kind of target.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
    /// What separates the keys of a grain or pillar target.
    delimiter: Option<String>,
    /// Returners.
    #[arg(default)]
    ret: Value,
    /// The returners' alternative settings.
    ret_config: Option<Value>,
    /// Values that override the returners' settings.
    ret_kwargs: Option<Map>,
    /// Minions that may fail, as a list or with commas.
    fail_minions: CommaList,
    /// How many seconds a minion may be silent. One that is working is waited for.
    timeout: Option<Duration>,
    /// Runs on so many minions at a time, or on such a percentage.
    batch: Option<BatchSize>,
    /// How many seconds a place in the batch stays empty after its minion has finished.
    #[arg(default)]
    batch_wait: Duration,
    /// Runs on only so many minions, picked at random.
    subset: Option<usize>,
    /// Ends the orchestration if the step fails, and starts no further batch after a failure.
    failhard: bool,
    /// Runs on the hosts of a roster, as salt-ssh does.
    #[arg(keyword)]
    ssh: bool,
    /// The kind of that roster.
    #[arg(keyword)]
    roster: Option<String>,
}

/// What became of a step's job.
#[derive(Default)]
pub struct Results {
    jid: Option<String>,
    /// Each minion's return, or why there is none.
    pub minions: BTreeMap<String, Result<MinionReturn, String>>,
    /// Those that `failhard` kept the job from.
    spared: Vec<String>,
}

impl Minions {
    pub fn may_fail(&self, minion: &str) -> bool {
        self.fail_minions.0.iter().any(|id| id == minion)
    }

    /// Minions that do not return count only if they are `expected`. Listed ids without a key always count.
    pub fn run(
        &self,
        cx: &Context,
        fleet: &dyn Fleet,
        function: &str,
        arguments: Arguments,
        expected: bool,
    ) -> Result<Results> {
        if self.ssh {
            return self.run_over_ssh(fleet, function, arguments);
        } else if self.roster.is_some() {
            tracing::warn!("`roster` has no effect without `ssh: True`");
        }
        let mut results = Results::default();
        fleet.follow(&self.job(cx, function, arguments), &mut |update| match update {
            JobUpdate::Published(published) => {
                let missing = published.missing.into_iter().filter(|_| published.jid.is_some());
                results
                    .minions
                    .extend(missing.map(|id| (id, Err("there is no such minion".into()))));
                results.jid = published.jid;
            }
            JobUpdate::Returned(id, returned) => drop(results.minions.insert(id, Ok(returned))),
            JobUpdate::Absent(id, absent) if expected => {
                results.minions.insert(id, Err(absent.reason));
            }
            JobUpdate::Halted(ids) => results.spared = ids,
            _ => {}
        })?;
        Ok(results)
    }

    fn run_over_ssh(
        &self,
        fleet: &dyn Fleet,
        function: &str,
        arguments: Arguments,
    ) -> Result<Results> {
        if self.batch.is_some() || self.subset.is_some() || self.ret.is_truthy() {
            bail!("`ssh` cannot be combined with `batch`, `subset` or `ret`");
        }
        let named = map! {
            "tgt" => &self.tgt, "tgt_type" => &self.tgt_type, "roster" => self.roster.as_ref(),
            "timeout" => self.timeout.map(|timeout| timeout.as_secs_f64()),
            "fun" => function, "arg" => arguments.positional, "kwarg" => arguments.named,
        };
        let call = MasterCall::new("ssh.cmd", Arguments { positional: Vec::new(), named });
        let mut results = Results::default();
        for (id, result) in &fleet.run_runner(&call)?.value.parse::<Map>()? {
            let field = |name: &str| result.get(name).cloned().unwrap_or_default();
            let returned = MinionReturn {
                value: field("return"),
                retcode: field("retcode").parse()?,
                outputter: None,
            };
            results.minions.insert(id.to_text().into_owned(), Ok(returned));
        }
        Ok(results)
    }

    /// Describes the step for listeners.
    pub fn describe(&self, kind: &str, name: &str, arguments: &Arguments) -> Map {
        let arguments = map! {
            "arg" => arguments.positional.clone(), "kwarg" => &arguments.named, "tgt_type" => &self.tgt_type,
        };
        map! { "type" => kind, "tgt" => &self.tgt, "name" => name, "args" => arguments }
    }

    fn job(&self, cx: &Context, function: &str, arguments: Arguments) -> FleetJob {
        let failhard = self.failhard || cx.config().flag("failhard");
        let mut options = map! {
            "ret" => &self.ret, "ret_config" => self.ret_config.as_ref(), "ret_kwargs" => self.ret_kwargs.as_ref(),
        };
        options.retain(|_, value| value.is_truthy());
        let target = FleetTarget {
            delimiter: self.delimiter.clone(),
            ..FleetTarget::new(&self.tgt, &self.tgt_type)
        };
        FleetJob {
            options,
            timeout: self.timeout,
            batch: self.batch.map(|size| Batching { size, wait: self.batch_wait, failhard }),
            subset: self.subset.filter(|count| *count > 0),
            ..FleetJob::new(target, function, arguments)
        }
    }
}

impl Results {
    /// Adds the job's id, and names the minions that have no result.
    pub fn annotate(&self, outcome: &mut Outcome) {
        for (id, result) in &self.minions {
            if let Err(reason) = result {
                outcome.say(format!("{id} did not return: {reason}"));
            }
        }
        if !self.spared.is_empty() {
            outcome.fail(format!("Not started, because of `failhard`: {}", self.spared.join(", ")));
        }
        outcome.extra.extend(self.jid.as_ref().map(|jid| ("__jid__", jid)));
    }
}
