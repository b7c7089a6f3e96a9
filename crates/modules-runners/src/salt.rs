//! Minion functions, run on the master or on minions.

use std::time::Duration;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget, Pillar, PillarCell};

pub const MODULE: Module = Module {
    name: "salt",
    doc: "Running minion functions from the master.",
    functions: &[CMD, EXECUTE],
    states: &[],
};

/// Runs a minion function on the master itself.
#[function]
pub fn cmd(
    cx: &Context,
    /// The function.
    fun: String,
    /// Its arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Whether it sees the pillar of the master's own id.
    #[arg(keyword)]
    with_pillar: bool,
    /// Its named arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let cx = match with_pillar {
        true => cx.clone(),
        false => cx.scoped(|scope| scope.pillar = PillarCell::holding(Pillar::default())),
    };
    cx.call(&fun, &Arguments { positional: args, named: kwargs }).map(Reply::new)
}

/// Runs a function on minions, and returns their results; false for those that did not return.
#[function]
#[expect(clippy::too_many_arguments, reason = "they are Salt's")]
pub fn execute(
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
    /// The id to give the job.
    #[arg(default)]
    jid: String,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// Whether each result comes as `ret`, with its `retcode` and `jid`.
    #[arg(keyword)]
    full_return: bool,
) -> Result<Map> {
    let job = FleetJob {
        timeout,
        jid: Some(jid).filter(|jid| !jid.is_empty()),
        options: map! { "ret" => ret },
        ..FleetJob::new(
            FleetTarget::new(tgt, &tgt_type),
            &fun,
            Arguments { positional: arg.0, named: kwarg },
        )
    };
    let mut gathered = crate::fleet(cx)?.gather(&job)?;
    for returned in gathered.returns.values_mut().filter(|_| full_return) {
        let jid = gathered.published.jid.as_ref();
        returned.value =
            map! { "ret" => &returned.value, "retcode" => returned.retcode, "jid" => jid }.into();
    }
    Ok(gathered.values())
}
