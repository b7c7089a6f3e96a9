//! States across the border: Python's as plans, and built-in ones as Python calls them.

use brine_function::prelude::*;
use brine_function::{Role, State};

use crate::declare::Callee;

/// A Python state observes and acts in one call, so it is told the mode in `__opts__["test"]`.
pub fn plan(cx: &Context, callee: Callee, arguments: Map) -> Result<Plan> {
    let run =
        move |cx: &Context| outcome(callee.request(cx, "state", map! { "kwargs" => arguments })?);
    if cx.scope().dry_run {
        return run(cx).map(Plan::Settled);
    }
    Ok(Plan::change("The state would be called", Map::new(), move |cx, outcome| {
        *outcome = run(cx)?;
        Ok(())
    }))
}

fn outcome(returned: Value) -> Result<Outcome> {
    let Value::Map(mut extra) = returned else {
        bail!("a state must return a mapping, and this one returned {}", returned.kind())
    };
    if let Some(key) =
        ["name", "result", "changes", "comment"].iter().find(|key| !extra.contains_key(**key))
    {
        bail!("what the state returned has no `{key}`");
    }
    let mut take = |key: &str| extra.remove(key).unwrap_or_default();
    let verdict = match take("result") {
        Value::Null => Verdict::Pending,
        result if result.is_truthy() => Verdict::Succeeded,
        _ => Verdict::Failed,
    };
    let changes = take("changes").parse().explain(|| "the `changes` that the state returned")?;
    let (comment, warnings) = (lines(take("comment")).join("\n"), lines(take("warnings")));
    Ok(Outcome { verdict, changes, comment, warnings, extra })
}

fn lines(value: Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::List(items) => items.iter().map(|item| item.to_text().into_owned()).collect(),
        other => vec![other.to_text().into_owned()],
    }
}

/// Runs a state for `__states__`: with no requisites and no guards.
pub fn call(cx: &Context, dotted: &str, state: &State, arguments: Arguments) -> Result<Map> {
    let named = by_name(dotted, state, arguments)?;
    let saltenv = named.get_str("saltenv").map(Str::from);
    let cx = &cx.in_environment(saltenv);
    let plan = state.plan(cx, &named).unwrap_or_else(|problem| Plan::failed(problem.to_string()));
    let outcome = if cx.scope().dry_run { plan.predict() } else { plan.apply(cx) };
    let mut returned = map! {
        "name" => named.get("name"),
        "changes" => outcome.changes,
        "result" => outcome.verdict,
        "comment" => outcome.comment,
    };
    returned.extend(outcome.extra);
    returned.extend((!outcome.warnings.is_empty()).then_some(("warnings", outcome.warnings)));
    Ok(returned)
}

fn by_name(dotted: &str, state: &State, arguments: Arguments) -> Result<Map> {
    let (signature, mut named) = (&state.signature, arguments.named);
    // A state that has no use for its name does not declare it, but it always comes first.
    let declared = signature.parameters.to_vec().into_iter();
    let others = declared.filter(|each| each.role == Role::Positional && each.name != "name");
    let mut names = ["name"].into_iter().chain(others.map(|each| each.name));
    for value in arguments.positional {
        let name = names.next().explain(|| format!("{dotted}: too many arguments"))?;
        if named.insert(name, value).is_some() {
            bail!("{dotted}: argument `{name}` is given both by position and by name");
        }
    }
    named.retain(|key, _| !key.to_text().starts_with("__"));
    let is_known = |key: &str| matches!(key, "name" | "saltenv" | "sfun") || signature.knows(key);
    for key in named.keys().map(Value::to_text).filter(|key| !is_known(key)) {
        let problem = signature.describe_unknown(&key, &[]);
        if signature.strict {
            bail!("{dotted}: {problem}");
        }
        tracing::warn!("`{dotted}` ignores the {problem}");
    }
    Ok(named)
}
