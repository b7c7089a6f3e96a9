//! The user's own checks: `onlyif`, `unless` and `creates` before a state, and `check_cmd` after it.

use std::path::PathBuf;

use brine_diagnostic::{Result, error};
use brine_function::{Arguments, Context, Outcome, Verdict};
use brine_value::{Map, OneOrMany, Str, Value};

use super::slots;
use crate::Chunk;
use crate::keywords::GUARD_OPTIONS;

/// The outcome of a state that its guards stop. As in Salt, all three are checked even if the first stops it.
pub(super) fn skip(cx: &Context, chunk: &Chunk) -> Result<Option<Outcome>> {
    let mut outcome = Outcome::default();
    let mut stopped = false;
    for (keyword, stops_when) in [("onlyif", false), ("unless", true)] {
        let Some(checks) = chunk.low.get(keyword) else { continue };
        let guard = Guard { cx, chunk, keyword, stops_when };
        if let Some(holds) = guard
            .all_hold(checks.as_items(), &mut outcome)
            .map_err(|problem| chunk.place_of(keyword).blame(problem))?
        {
            outcome.say(format!("{keyword} condition is {holds}"));
            stopped |= holds == stops_when;
        }
    }
    if let Some(paths) = chunk.low.get("creates").filter(|paths| !paths.is_null()) {
        let paths: OneOrMany<PathBuf> =
            paths.parse().map_err(|problem| error!("argument `creates`: {problem}"))?;
        if paths.iter().all(|path| path.exists()) {
            outcome.say(match &*paths {
                [only] => format!("{} exists", only.display()),
                _ => "Every path in `creates` exists".into(),
            });
            stopped = true;
        }
    }
    Ok(stopped.then(|| {
        outcome.extra.insert("skip_watch", true);
        outcome
    }))
}

/// Lets `check_cmd` overrule the state's own verdict.
pub(super) fn confirm(cx: &Context, chunk: &Chunk, outcome: &mut Outcome) {
    let Some(commands) = chunk.low.get("check_cmd").filter(|commands| commands.is_truthy()) else {
        return;
    };
    for command in commands.as_items() {
        match succeeds(cx, &command.to_text(), Map::new()) {
            Ok(true) => {}
            Ok(false) => return outcome.fail("`check_cmd` failed"),
            Err(problem) => return outcome.fail(format!("cannot run `check_cmd`: {problem}")),
        }
    }
    outcome.verdict = Verdict::Succeeded;
    outcome.say("`check_cmd` succeeded");
}

struct Guard<'a> {
    cx: &'a Context,
    chunk: &'a Chunk,
    keyword: &'static str,
    stops_when: bool,
}

impl Guard<'_> {
    /// `None` if there is nothing to check, which lets the state run.
    fn all_hold(&self, checks: &[Value], outcome: &mut Outcome) -> Result<Option<bool>> {
        for check in checks {
            let holds = match check {
                // A command that cannot start, such as for a user that a dry run has not made, stops the state.
                Value::Str(command) => {
                    succeeds(self.cx, command, self.options()).unwrap_or_else(|problem| {
                        outcome.warnings.push(format!("cannot run `{}`: {problem}", self.keyword));
                        self.stops_when
                    })
                }
                Value::Map(call) if call.contains_key("fun") => self.returns_true(call.clone())?,
                other => {
                    let message = format!(
                        "`{}` is ignored: {} is neither a command nor a map with `fun`",
                        self.keyword,
                        other.kind()
                    );
                    self.chunk.place_of(self.keyword).warn(message);
                    return Ok(None);
                }
            };
            if !holds {
                return Ok(Some(false));
            }
        }
        Ok((!checks.is_empty()).then_some(true))
    }

    fn options(&self) -> Map {
        let low = &self.chunk.low;
        let excluded: OneOrMany<Str> =
            low.get("cmd_opts_exclude").and_then(|names| names.parse().ok()).unwrap_or_default();
        let wanted =
            GUARD_OPTIONS.into_iter().filter(|option| !excluded.iter().any(|name| name == option));
        wanted
            .filter_map(|option| Some((option, low.get(option).filter(|value| !value.is_null())?)))
            .collect()
    }

    fn returns_true(&self, mut named: Map) -> Result<bool> {
        let function = named.remove("fun").unwrap_or_default();
        let path = named.remove("get_return").filter(Value::is_truthy);
        let mut positional =
            named.remove("args").unwrap_or_default().parse::<OneOrMany<Value>>()?.0;
        let values = positional.iter_mut().chain(named.iter_mut().map(|(_, value)| value));
        values.into_iter().try_for_each(|value| slots::fill(self.cx, value))?;
        let reply = self.cx.invoke(&function.to_text(), &Arguments { positional, named })?;
        let value =
            path.map_or(Some(&reply.value), |path| reply.value.traverse(&path.to_text(), ":"));
        Ok(reply.retcode == 0 && value.is_some_and(Value::is_truthy))
    }
}

fn succeeds(cx: &Context, command: &str, mut named: Map) -> Result<bool> {
    named.extend([("ignore_retcode", true), ("python_shell", true)]);
    if !named.contains_key("shell") {
        named.extend(cx.grains().get("shell").map(|shell| ("shell", shell)));
    }
    let status = cx.call("cmd.retcode", &Arguments { positional: vec![command.into()], named })?;
    Ok(status.as_i64() == Some(0))
}
