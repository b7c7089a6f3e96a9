//! The minion functions that command a master on the same machine.

use std::time::Duration;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{BatchSize, Batching, FleetJob, FleetTarget, MasterCall};
use brine_names::Jid;

pub const MODULE: Module = Module {
    name: "saltutil",
    doc: "Commanding a master on the same machine.",
    functions: &[CMD, RUNNER, WHEEL],
    states: &[],
};

/// Runs a runner.
#[function]
#[expect(clippy::too_many_arguments, reason = "they are Salt's")]
pub fn runner(
    cx: &Context,
    /// The runner.
    name: String,
    /// Its arguments.
    arg: OneOrMany<Value>,
    /// Its named arguments.
    #[arg(default)]
    mut kwarg: Map,
    /// Whether the result comes as `return`, with `success` and the run's details.
    full_return: bool,
    /// The environment, for a runner that takes one.
    saltenv: Option<Str>,
    /// The id to give the run.
    jid: Option<String>,
    /// Who asks, for the run's events and record. Set by the job.
    #[arg(keyword, name = "__pub_user")]
    user: Option<String>,
    /// Further named arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    kwarg.extend(kwargs);
    kwarg.extend(saltenv.map(|saltenv| ("saltenv", saltenv)));
    let call = call(&name, arg.0, kwarg, jid, user);
    let reply = cx.fleet()?.run_runner(&call);
    if full_return { Ok(in_full("runner", call, reply)) } else { reply }
}

/// Runs a wheel function. The result comes as `return`, with `success` and the run's details.
#[function]
pub fn wheel(
    cx: &Context,
    /// The function.
    name: String,
    /// Its arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Who asks, for the run's events and record. Set by the job.
    #[arg(keyword, name = "__pub_user")]
    user: Option<String>,
    /// Its named arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let call = call(&name, args, kwargs, None, user);
    let reply = cx.fleet()?.run_wheel(&call);
    Ok(in_full("wheel", call, reply))
}

/// Runs a function on minions. Each result comes as `ret`, with its `retcode` and `jid`.
#[function(unsupported = "ssh")]
#[expect(clippy::too_many_arguments, reason = "they are Salt's")]
pub fn cmd(
    cx: &Context,
    /// The minions.
    tgt: Value,
    /// The function.
    fun: String,
    /// Its arguments.
    arg: OneOrMany<Value>,
    /// How many seconds a minion may be silent.
    timeout: Option<Duration>,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: String,
    /// Returners.
    #[arg(default)]
    ret: String,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// Runs on so many minions at a time, or on such a percentage.
    #[arg(keyword)]
    batch: Option<BatchSize>,
    /// Runs on only so many, picked at random.
    #[arg(keyword)]
    subset: Option<usize>,
) -> Result<Map> {
    let job = FleetJob {
        timeout,
        subset,
        batch: batch.map(|size| Batching { size, wait: Duration::ZERO, failhard: false }),
        options: map! { "ret" => ret },
        ..FleetJob::new(
            FleetTarget::new(tgt, &tgt_type),
            &fun,
            Arguments { positional: arg.0, named: kwarg },
        )
    };
    let gathered = cx.fleet()?.gather(&job)?;
    let jid = gathered.published.jid.as_ref();
    let results = gathered.returns.into_iter().map(|(minion, returned)| {
        let mut result =
            map! { "ret" => returned.value, "retcode" => returned.retcode, "jid" => jid };
        result.extend(returned.outputter.map(|outputter| ("out", outputter)));
        (minion, result)
    });
    Ok(results.collect())
}

fn call(
    name: &str,
    positional: Vec<Value>,
    named: Map,
    jid: Option<String>,
    user: Option<String>,
) -> MasterCall {
    let jid = jid.unwrap_or_else(|| Jid::generate().to_string());
    MasterCall { jid: Some(jid), user, ..MasterCall::new(name, Arguments { positional, named }) }
}

fn in_full(kind: &str, call: MasterCall, reply: Result<Reply>) -> Reply {
    let Reply { value, retcode, .. } =
        reply.unwrap_or_else(|problem| Reply::new(problem.to_string()).with_retcode(1));
    let Arguments { mut positional, named } = call.arguments;
    positional.extend((!named.is_empty()).then(|| named.into()));
    let full = map! {
        "fun" => format!("{kind}.{}", call.function), "jid" => call.jid, "fun_args" => positional,
        "return" => value, "success" => retcode == 0,
    };
    Reply::new(full).with_retcode(retcode)
}
