//! The steps that run on the master: runners and wheel functions.

use std::thread;

use brine_function::prelude::*;
use brine_function::services::{Fleet, MasterCall};
use brine_names::Jid;

use crate::orchestrate::Orchestration;

/// As for the main thread: a runner may render templates.
const STACK_BYTES: usize = 64 << 20;
const ORCHESTRATORS: [&str; 3] = ["state.orchestrate", "state.orch", "state.sls"];

#[derive(Args)]
pub struct Step {
    /// The function.
    name: String,
    /// Its arguments.
    arg: OneOrMany<Value>,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// The environment, for a function that takes one. A nested orchestration has this one's by default.
    saltenv: Option<Str>,
    /// Further named arguments.
    #[arg(extra)]
    kwargs: Map,
}

impl Step {
    fn into_call(self, cx: &Context) -> MasterCall {
        let Self { name, arg, mut kwarg, saltenv, kwargs } = self;
        kwarg.extend(kwargs);
        kwarg.extend(saltenv.map(|saltenv| ("saltenv", saltenv)));
        if ORCHESTRATORS.contains(&name.as_str()) && arg.len() < 2 {
            kwarg.entry("saltenv").or_insert_with(|| cx.saltenv().into());
        }
        MasterCall {
            function: name,
            arguments: Arguments { positional: arg.0, named: kwarg },
            jid: Some(Jid::generate().to_string()),
            user: cx.session().services.get::<Orchestration>().and_then(|run| run.user.clone()),
        }
    }

    fn plan(self, kind: &'static str, run: fn(&dyn Fleet, &MasterCall) -> Result<Reply>) -> Plan {
        let subject = format!("The {kind} function `{}`", self.name);
        Plan::change(format!("{subject} would run"), Map::new(), move |cx, outcome| {
            let (fleet, call) = (cx.fleet()?, self.into_call(cx));
            super::announce(cx, &*fleet, describe(kind, &call));
            let Ending { value, has_succeeded } = run(&*fleet, &call).into();
            outcome.changes.insert("return", value);
            outcome.extra.insert("__jid__", call.jid);
            if has_succeeded {
                outcome.say(format!("{subject} ran"));
            } else {
                outcome.fail(format!("{subject} failed"));
            }
            Ok(())
        })
    }
}

fn describe(kind: &str, MasterCall { function, arguments, .. }: &MasterCall) -> Map {
    map! { "type" => kind, "name" => function, "args" => arguments.positional.clone(), "kwargs" => &arguments.named }
}

struct Ending {
    value: Value,
    has_succeeded: bool,
}

impl From<Result<Reply>> for Ending {
    fn from(reply: Result<Reply>) -> Self {
        let Reply { value, retcode, .. } =
            reply.unwrap_or_else(|problem| Reply::new(problem.to_string()).with_retcode(1));
        Self { has_succeeded: retcode == 0 && value.get("Error").is_none(), value }
    }
}

/// Runs a runner. The changes hold its result as `return`.
#[state]
pub fn runner(#[arg(flatten)] step: Step) -> Plan {
    step.plan("runner", |fleet, call| fleet.run_runner(call))
}

/// Runs a wheel function. The changes hold its result as `return`.
#[state]
pub fn wheel(#[arg(flatten)] step: Step) -> Plan {
    step.plan("wheel", |fleet, call| fleet.run_wheel(call))
}

/// Runs several runners at once, and waits for all of them.
#[state]
pub fn parallel_runners(
    cx: &Context,
    /// A label.
    #[arg(name = "name")]
    _name: String,
    /// For each label, a list with the runner's `name`, which is the label by default, and its `kwarg`.
    runners: Value,
) -> Result<Plan> {
    let runners = match runners {
        Value::Map(runners) => runners,
        Value::Str(only) => map! { only => () },
        other => bail!("argument `runners`: expected a mapping, found {}", other.kind()),
    };
    let read = |(label, settings): (&Value, &Value)| {
        let step = read_step(label, settings).explain(|| format!("the runner `{label}`"))?;
        Ok((label.to_string(), step.into_call(cx)))
    };
    let calls: Vec<_> = runners.iter().map(read).collect::<Result<_>>()?;
    Ok(Plan::change("The runners would run", Map::new(), move |cx, outcome| {
        report(&run_together(cx, &calls)?, outcome);
        Ok(())
    }))
}

fn read_step(label: &Value, settings: &Value) -> Result<Step> {
    let mut named = map! { "name" => label };
    named.extend(
        settings.parse::<Option<OneOrMany<Map>>>()?.unwrap_or_default().0.into_iter().flatten(),
    );
    <Step as brine_function::Args>::from_map(&named)
}

fn run_together<'a>(
    cx: &Context,
    calls: &'a [(String, MasterCall)],
) -> Result<Vec<(&'a str, Ending)>> {
    let fleet = &*cx.fleet()?;
    Ok(thread::scope(|scope| {
        let start = |(label, call): &'a (String, MasterCall)| {
            super::announce(cx, fleet, describe("runner", call));
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            (label.as_str(), builder.spawn_scoped(scope, move || fleet.run_runner(call)))
        };
        let started: Vec<_> = calls.iter().map(start).collect();
        let ended = started.into_iter().map(|(label, thread)| {
            let reply = thread.explain(|| "cannot start a thread").and_then(|thread| {
                thread.join().unwrap_or_else(|_| Err(error!("the runner crashed")))
            });
            (label, reply.into())
        });
        ended.collect()
    }))
}

fn report(endings: &[(&str, Ending)], outcome: &mut Outcome) {
    let states_of = |ending: &Ending| {
        let is_state_run = ending.value.get("outputter").is_some_and(|name| name == "highstate");
        ending.value.get("data").filter(|_| is_state_run).cloned()
    };
    let runs =
        endings.iter().map(|(label, ending)| Some((*label, changes_in(&states_of(ending)?))));
    outcome.changes = match runs.collect::<Option<Map>>() {
        Some(mut changes) => {
            changes.retain(|_, changes| changes.is_truthy());
            changes
        }
        None => {
            let results: Map =
                endings.iter().map(|(label, ending)| (*label, &ending.value)).collect();
            map! { "ret" => results }
        }
    };
    for (label, Ending { value, has_succeeded }) in endings {
        if !has_succeeded || value.get("exit_code").is_some_and(Value::is_truthy) {
            outcome.fail(format!("The runner `{label}` failed"));
            complaints_in(value.get("data").unwrap_or(&Value::Null), outcome);
        }
    }
    if outcome.verdict == Verdict::Succeeded {
        outcome.say("All runners succeeded");
    }
}

/// Only the states that changed something, and of those only the changes.
fn changes_in(results: &Value) -> Value {
    match results.get("changes") {
        Some(changes) if changes.get("out").is_some_and(|out| out == "highstate") => {
            changes.get("ret").unwrap_or(changes).clone()
        }
        Some(changes) => changes.clone(),
        None => {
            let parts =
                results.as_map().into_iter().flatten().map(|(key, part)| (key, changes_in(part)));
            parts.filter(|(_, changes)| changes.is_truthy()).collect::<Map>().into()
        }
    }
}

/// A failure that changed nothing would otherwise leave no trace.
fn complaints_in(runs: &Value, outcome: &mut Outcome) {
    for run in runs.as_map().into_iter().flat_map(Map::values) {
        run.as_list().into_iter().flatten().for_each(|error| outcome.say(error.to_text()));
        for state in run.as_map().into_iter().flat_map(Map::values) {
            let text = |key| state.get(key).map(Value::to_text).unwrap_or_default();
            if state.get("result").and_then(Value::as_bool) == Some(false) {
                outcome.say(format!("{}: {}", text("__id__"), text("comment")));
            }
        }
    }
}
