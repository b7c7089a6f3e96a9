//! The `ssh` runner, which also carries the steps of an orchestration that have `ssh: True`.

use std::sync::Arc;

use brine_formats::argument;
use brine_function::Module;
use brine_function::prelude::*;
use brine_ssh::{Controller, Roster, Task};
use brine_target::Kind;

use crate::session;

pub static RUNNERS: &[Module] = &[Module {
    name: "ssh",
    doc: "Running functions as salt-ssh does.",
    functions: &[CMD],
    states: &[],
}];

/// Runs a function on the hosts of the roster. Each result comes as `return`, with its `retcode`.
#[function]
#[expect(clippy::too_many_arguments, reason = "they are Salt's")]
fn cmd(
    cx: &Context,
    /// The hosts.
    tgt: OneOrMany<String>,
    /// The function.
    fun: String,
    /// Its arguments.
    arg: OneOrMany<Value>,
    /// How many seconds connecting may take.
    timeout: Option<f64>,
    /// The kind of target.
    #[arg(default = Kind::Glob)]
    tgt_type: Kind,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// The kind of roster, instead of the master's setting.
    #[arg(keyword)]
    roster: Option<String>,
) -> Result<Reply> {
    let mut config = cx.config().clone();
    config.raw.insert("__cli", "salt-ssh");
    config.raw.extend(timeout.map(|seconds| ("ssh_timeout", seconds)));
    config.raw.extend(roster.map(|kind| ("roster", kind)));
    let cx = Context::new(session::local(Arc::new(super::with_key(config)?), Arc::new(Map::new())));
    let hosts = Roster::load(&cx)?.select(&cx, tgt_type, &tgt.join(","))?;
    super::make_key_if_needed(cx.config(), &hosts)?;
    let controller = Controller::new(cx, session::local)?;
    let (positional, mut named) = argument::parse_input(arg.0, &[]);
    named.extend(kwarg);
    let task = Task::Function { name: fun.clone(), arguments: Arguments { positional, named } };
    let (mut results, mut has_failed) = (Map::new(), false);
    controller.run(&hosts, &task, |host, returned| {
        has_failed |= returned.retcode != 0;
        let result = map! {
            "id" => &host.id, "jid" => &controller.jid, "fun" => &fun,
            "return" => returned.value, "retcode" => returned.retcode,
        };
        results.insert(&host.id, result);
    })?;
    results.sort_keys();
    Ok(Reply::new(results).with_retcode(has_failed.into()))
}
