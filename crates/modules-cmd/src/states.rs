//! The states that run a command or a script.

use std::path::PathBuf;

use brine_function::prelude::*;

use crate::chroot::execute_under;
use crate::execute::{Finished, execute};
use crate::options::{CommandLine, Options};
use crate::script::run_script;
use crate::stateful::{Stateful, reinterpret};

#[derive(Args)]
pub struct Run {
    /// The command, which a shell reads.
    name: String,
    /// A folder that the command sees as `/`.
    root: Option<PathBuf>,
    /// Folders that are also mounted at the same path under `root`.
    binds: OneOrMany<PathBuf>,
    /// Counts running past the timeout as success.
    ignore_timeout: bool,
    #[arg(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Script {
    /// Where the script is, unless `source` says; any words after the first are its arguments.
    name: String,
    /// Where the script is: a `salt://` path, a URL or a local file.
    source: Option<String>,
    /// The script's arguments.
    args: Option<CommandLine>,
    /// Variables for the template.
    defaults: Option<Map>,
    /// Variables for the template, which replace those in `defaults`.
    context: Option<Map>,
    #[arg(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Lets the output say what changed, as JSON or a last line like `changed=yes comment='why'`; `[test_name: COMMAND]` also gives a command for dry runs.
    #[arg(default)]
    stateful: Stateful,
    #[arg(flatten)]
    options: Options,
}

/// Runs a command, every time unless `creates`, `onlyif`, `unless` or `onchanges` prevents it.
#[state(watch = RUN_FOR_WATCH)]
pub fn run(cx: &Context, #[arg(flatten)] arguments: Run) -> Plan {
    let Run { name, root, binds, ignore_timeout, common: Common { stateful, mut options } } =
        arguments;
    options.python_shell = Some(true);
    let predicted = map! { "cmd" => &name };
    plan(cx, name, predicted, stateful, move |cx, name| {
        let line = CommandLine::Text(name.into());
        let mut finished = match root.filter(|root| !root.as_os_str().is_empty()) {
            Some(root) => execute_under(cx, &root, &binds, &line, options),
            None => execute(cx, line, options),
        }?;
        if finished.timed_out && ignore_timeout {
            finished.retcode = Some(0);
        }
        Ok(finished)
    })
}

/// Fetches a script and runs it.
#[state(watch = SCRIPT_FOR_WATCH)]
pub fn script(cx: &Context, #[arg(flatten)] arguments: Script) -> Plan {
    let Script { name, source, args, defaults, context, common: Common { stateful, options } } =
        arguments;
    plan(cx, name, Map::new(), stateful, move |cx, name| {
        let (first, rest) = name.split_once(' ').unwrap_or((name, ""));
        let args = args.filter(|args| !args.joined().is_empty());
        let args = args.unwrap_or_else(|| CommandLine::Text(rest.into()));
        // The template sees the state's other arguments too.
        let mut variables =
            cx.scope().state.as_ref().map(|state| state.low.clone()).unwrap_or_default();
        variables.remove("pillar");
        variables.extend(defaults.into_iter().chain(context).flatten());
        run_script(cx, source.as_deref().unwrap_or(first), Some(args), options, variables)
    })
}

/// Runs a command only when a watched state has changed.
#[state(alias = "watch", watch = RUN_FOR_WATCH)]
pub fn wait(#[arg(flatten)] _arguments: Run) -> Plan {
    Plan::unchanged("")
}

/// Runs a script only when a watched state has changed.
#[state(watch = SCRIPT_FOR_WATCH)]
pub fn wait_script(#[arg(flatten)] _arguments: Script) -> Plan {
    Plan::unchanged("")
}

/// Runs the command because a watched state has changed.
#[state(name = "mod_watch")]
fn run_for_watch(cx: &Context, #[arg(flatten)] arguments: Run) -> Plan {
    run(cx, arguments)
}

/// Runs the script because a watched state has changed.
#[state(name = "mod_watch")]
fn script_for_watch(cx: &Context, #[arg(flatten)] arguments: Script) -> Plan {
    script(cx, arguments)
}

fn plan(
    cx: &Context,
    name: String,
    predicted: Map,
    stateful: Stateful,
    start: impl FnOnce(&Context, &str) -> Result<Finished> + 'static,
) -> Plan {
    let Stateful { enabled, test_name } = stateful;
    let carry_out = move |cx: &Context, name: &str, outcome: &mut Outcome| {
        let finished = start(cx, name)?;
        outcome.changes = finished.report();
        outcome.verdict = if finished.succeeded() { Verdict::Succeeded } else { Verdict::Failed };
        if finished.cache_error {
            bail!("The script of \"{name}\" is not found in the environment `{}`", cx.saltenv());
        }
        outcome.say(format!("Ran \"{name}\""));
        if enabled {
            reinterpret(outcome);
        }
        Ok(())
    };
    if let Some(test_name) = test_name.filter(|_| cx.scope().dry_run) {
        let probe =
            Plan::change("", Map::new(), move |cx, outcome| carry_out(cx, &test_name, outcome));
        let mut outcome = probe.apply(cx);
        if outcome.verdict == Verdict::Succeeded && !outcome.changes.is_empty() {
            outcome.verdict = Verdict::Pending;
        }
        return Plan::Settled(outcome);
    }
    let predicted = if enabled { Map::new() } else { predicted };
    Plan::change(format!("\"{name}\" would be run"), predicted, move |cx, outcome| {
        carry_out(cx, &name, outcome)
    })
}
