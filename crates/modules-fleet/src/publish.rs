//! Running functions on other minions, and runners on the master, as far as `peer` and `peer_run` allow.

use std::time::{Duration, Instant};

use brine_formats::argument;
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{Fleet, FleetJob, FleetTarget, MasterCall};

use crate::master;

pub const MODULE: Module = Module {
    name: "publish",
    doc: "Running functions on other minions and on the master.",
    functions: &[FULL_DATA, PUBLISH, RUNNER],
    states: &[],
};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Publishing {
    /// The target.
    tgt: Value,
    /// The function.
    fun: String,
    /// An argument, or a list of them.
    arg: Option<Value>,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: Str,
    /// A returner for the targeted minions to use.
    #[arg(default)]
    returner: Str,
    /// How long to wait for the returns.
    #[arg(default = Duration::from_secs(5))]
    timeout: Duration,
}

impl Publishing {
    /// Each minion's `{ret}`. Nothing if the master refuses.
    fn run(self, cx: &Context, form: &str, via: Option<&str>) -> Result<Map> {
        if self.fun.starts_with("publish.") {
            tracing::error!("Nothing is published: other minions cannot be made to publish");
            return Ok(Map::new());
        }
        let Some(mut master) = master(cx) else {
            let Some(fleet) = cx.loopback() else {
                tracing::error!("Nothing is published: there is no master");
                return Ok(Map::new());
            };
            return self.run_here(&*fleet?);
        };
        if let Some(other) = via {
            master = master.via(other)?;
        }
        let mut fields = call(cx, self.fun, self.arg, self.timeout);
        fields.extend(map! { "tgt" => self.tgt, "tgt_type" => self.tgt_type, "ret" => self.returner, "form" => form });
        let job = master.request("minion_pub", fields)?;
        let Some((jid, minions)) = job.get("jid").zip(job.get("minions").and_then(Value::as_list))
        else {
            tracing::warn!(
                "The master published nothing: `peer` does not allow it, or no minion matches"
            );
            return Ok(Map::new());
        };
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            std::thread::sleep(pause);
            let returns: Option<Map> = master.query("pub_ret", map! { "jid" => jid })?.parse()?;
            let returns = returns.unwrap_or_default();
            if minions.iter().all(|id| returns.contains_key(id))
                || started.elapsed() >= self.timeout
            {
                return Ok(returns);
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// A masterless machine is its own only peer.
    fn run_here(self, fleet: &dyn Fleet) -> Result<Map> {
        let target = FleetTarget::new(self.tgt, &self.tgt_type);
        let job = FleetJob::new(target, &self.fun, typed(self.arg));
        let gathered =
            fleet.gather(&FleetJob { options: map! { "ret" => self.returner }, ..job })?;
        let results = gathered.returns.into_iter().map(|(minion, returned)| {
            let mut result = map! { "ret" => returned.value };
            result.extend(returned.outputter.map(|outputter| ("out", outputter)));
            (minion, result)
        });
        Ok(results.collect())
    }
}

fn listed(given: Option<Value>) -> List {
    match given.map(|given| given.as_str().map(argument::yamlify).unwrap_or(given)) {
        None | Some(Value::Null) => List::new(),
        Some(Value::List(arguments)) => arguments,
        Some(only) => list![only],
    }
}

/// As a master would read them.
fn typed(given: Option<Value>) -> Arguments {
    let (positional, named) = argument::parse_input(listed(given), &[]);
    Arguments { positional, named }
}

fn call(cx: &Context, function: String, given: Option<Value>, timeout: Duration) -> Map {
    let arguments = listed(given);
    let untyped = cx.config().raw.get("no_parse").cloned().unwrap_or_else(|| List::new().into());
    // Salt's master takes only whole seconds.
    map! { "fun" => function, "arg" => arguments, "tmo" => timeout.as_secs().max(1), "no_parse" => untyped }
}

/// Runs a function on other minions, and returns each one's result.
#[function]
pub fn publish(
    cx: &Context,
    #[arg(flatten)] job: Publishing,
    /// Which of this minion's masters to go through.
    via_master: Option<String>,
) -> Result<Map> {
    let returns = job.run(cx, "clean", via_master.as_deref())?;
    Ok(returns.iter().map(|(minion, returned)| (minion, returned.get("ret"))).collect())
}

/// Runs a function on other minions, and returns all that the master keeps of each return.
#[function]
pub fn full_data(cx: &Context, #[arg(flatten)] job: Publishing) -> Result<Map> {
    job.run(cx, "full", None)
}

/// Runs a runner on the master, and returns its result.
#[function]
pub fn runner(
    cx: &Context,
    /// The runner's function.
    fun: String,
    /// An argument, or a list of them.
    arg: Option<Value>,
    /// Passed on to the master. The wait for its answer is `request_channel_timeout`.
    #[arg(default = Duration::from_secs(5))]
    timeout: Duration,
) -> Result<Value> {
    match master(cx) {
        Some(master) => master.request("minion_runner", call(cx, fun, arg, timeout)),
        None => {
            let fleet = cx.loopback().explain(|| "there is no master to run it")??;
            Ok(fleet.run_runner(&MasterCall::new(&fun, typed(arg)))?.value)
        }
    }
}
