//! The `module` states, which call execution functions.

use brine_function::prelude::*;
use brine_function::{Function, Module, Role};

pub const MODULE: Module = Module {
    name: "module",
    doc: "Calling execution functions from states.",
    functions: &[],
    states: &[RUN, WAIT, MOD_WATCH],
};

/// Arguments that the engine would take for itself, so the older syntax writes `m_` before them.
const PREFIXED: [&str; 5] = ["name", "names", "fun", "state", "saltenv"];

#[derive(Args)]
pub struct Calls {
    /// The function to call, unless functions are given as keys.
    name: String,
    /// Functions, each with a list of arguments; or the arguments of the function in `name`.
    #[arg(extra)]
    kwargs: Map,
}

/// Calls execution functions, and reports their values as changes.
#[state(watch = MOD_WATCH, unsupported = "returner")]
pub fn run(cx: &Context, #[arg(flatten)] calls: Calls) -> Result<Plan> {
    let Calls { name, kwargs } = calls;
    let has_functions_as_keys =
        !kwargs.is_empty() && kwargs.keys().all(|key| key.to_text().contains('.'));
    if has_functions_as_keys { Ok(plan_listed(cx, kwargs)) } else { plan_named(cx, name, kwargs) }
}

/// Calls execution functions only when a watched state changes.
#[state(watch = MOD_WATCH, alias = "watch", unsupported = "returner")]
pub fn wait(#[arg(flatten)] _calls: Calls) -> Plan {
    Plan::unchanged("")
}

/// Calls the functions of a `module` state whose watched states changed.
#[state(unsupported = "returner")]
pub fn mod_watch(cx: &Context, #[arg(flatten)] calls: Calls) -> Result<Plan> {
    run(cx, calls)
}

/// Each key is a function, perhaps with `:LABEL` after it so that it can be listed twice.
fn plan_listed(cx: &Context, calls: Map) -> Plan {
    let function_of = |key: &Value| key.to_text().split(':').next().unwrap_or_default().to_owned();
    let functions: Vec<String> = calls.keys().map(function_of).collect();
    let mut outcome =
        Outcome { extra: map! { "name" => calls.keys().collect::<List>() }, ..Outcome::default() };
    for missing in functions.iter().filter_map(|function| cx.registry().function(function).err()) {
        outcome.fail(missing.to_string());
    }
    if outcome.verdict == Verdict::Failed {
        return Plan::Settled(outcome);
    }
    let extra = outcome.extra.clone();
    outcome.verdict = Verdict::Pending;
    outcome.say(format!("Would call {}", functions.join(", ")));
    Plan::predicting(outcome, move |cx, outcome| {
        outcome.extra = extra;
        for (function, (key, given)) in functions.iter().zip(calls) {
            let value = cx.call(function, &listed_arguments(given))?;
            if reports_failure(&value) {
                outcome.fail(format!("{key} failed: {}", value.get("comment").unwrap_or(&value)));
            } else {
                let summary =
                    if value.as_map().is_some() { value.get("comment") } else { Some(&value) };
                outcome.say(format!("{key}: {}", summary.map_or("Success".into(), Value::to_text)));
                outcome.changes.insert(key, value);
            }
        }
        Ok(())
    })
}

fn listed_arguments(given: Value) -> Arguments {
    let items = match given {
        Value::Null => Vec::new(),
        Value::List(items) => items.into_vec(),
        only => vec![only],
    };
    items.into_iter().fold(Arguments::new(), |mut arguments, item| {
        match item {
            Value::Map(named) => arguments.named.extend(named),
            positional => arguments.positional.push(positional),
        }
        arguments
    })
}

fn plan_named(cx: &Context, name: String, given: Map) -> Result<Plan> {
    let function = cx.registry().function(&name)?;
    Ok(Plan::change(format!("Would call {name}"), Map::new(), move |cx, outcome| {
        let arguments = named_arguments(function, given, &mut outcome.warnings)?;
        let value = cx.call(&name, &arguments)?;
        if reports_failure(&value) {
            outcome.fail(format!("{name} reported a failure"));
        } else {
            outcome.say(format!("Called {name}"));
        }
        outcome.changes.insert("ret", value);
        Ok(())
    }))
}

/// The older syntax gives `*args` and `**kwargs` as a list and a map under those names.
fn named_arguments(
    function: &Function,
    given: Map,
    warnings: &mut Vec<String>,
) -> Result<Arguments> {
    let signature = &function.signature;
    let parameters = signature.parameters.to_vec();
    let collects = |role, key: &str| {
        parameters.iter().any(|parameter| parameter.role == role && parameter.name == key)
    };
    let takes_rest = parameters.iter().any(|parameter| parameter.role == Role::Rest);
    let (mut arguments, mut rest) = (Arguments::new(), Vec::new());
    for (key, value) in given {
        let key = key.to_text();
        let key = key.strip_prefix("m_").filter(|bare| PREFIXED.contains(bare)).unwrap_or(&key);
        if signature.declares(key) || signature.unsupported.contains(&key) {
            arguments.named.insert(key, value);
        } else if collects(Role::Rest, key) || key == "args" && takes_rest {
            rest = value.parse::<OneOrMany<Value>>()?.0;
        } else if collects(Role::Extra, key) || key == "kwargs" {
            arguments.named.extend(value.parse::<Map>().explain(|| format!("argument `{key}`"))?);
        } else {
            warnings.push(format!(
                "`{}` is not given the {}",
                signature.name,
                signature.describe_unknown(key, &[])
            ));
        }
    }
    if !rest.is_empty() {
        let leading = parameters.iter().take_while(|parameter| parameter.role == Role::Positional);
        arguments.positional = leading
            .map(|parameter| arguments.named.remove(parameter.name).unwrap_or_default())
            .collect();
        arguments.positional.append(&mut rest);
    }
    Ok(arguments)
}

/// False is a failure, and so is a false `result` or a nonzero `retcode` at any depth of a map.
fn reports_failure(value: &Value) -> bool {
    match value {
        Value::Bool(succeeded) => !succeeded,
        Value::Map(map) => map.iter().any(|(key, value)| {
            key == "result" && value.as_bool() == Some(false)
                || key == "retcode" && *value != Value::Int(0)
                || value.as_map().is_some() && reports_failure(value)
        }),
        _ => false,
    }
}
