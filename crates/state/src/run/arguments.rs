//! Which of a chunk's keys its state function is given, and which nobody understands.

use brine_diagnostic::{Diagnostic, Result};
use brine_function::State;
use brine_value::{Map, Value};

use crate::Chunk;
use crate::keywords::{GUARD_OPTIONS, KEYWORDS, is_keyword};

/// A state is given the engine's keywords only if it declares them.
pub(crate) fn of(chunk: &Chunk, state: &State) -> Map {
    let is_given = |key: &Value| match key.as_str() {
        Some("state" | "fun") => false,
        Some(key) if key.starts_with("__") => false,
        Some(key) if is_keyword(key) || key == "sfun" => state.signature.declares(key),
        _ => true,
    };
    let mut arguments = Map::with_capacity(chunk.low.len());
    arguments.extend(chunk.low.iter().filter(|(key, _)| is_given(key)));
    arguments
}

/// Refuses what must not be ignored.
pub(super) fn check(chunk: &Chunk, state: &State) -> Result<()> {
    check_keywords(chunk, state)?;
    if state.signature.strict { unknown(chunk, state).next().map_or(Ok(()), Err) } else { Ok(()) }
}

pub(crate) fn check_keywords(chunk: &Chunk, state: &State) -> Result<()> {
    if let Some(name) =
        chunk.low.get("name").filter(|name| name.is_truthy() && name.as_str().is_none())
    {
        return Err(chunk
            .place_of("names")
            .error(format!("a name must be text, not {}; put it in quotes", name.kind())));
    }
    if chunk.is_set("beacon") && !state.signature.declares("beacon") {
        return Err(chunk.place_of("beacon").error("Brine does not support the argument `beacon`"));
    }
    Ok(())
}

pub(super) fn warnings(chunk: &Chunk, state: &State) -> Vec<String> {
    unknown(chunk, state).map(|problem| problem.to_string()).collect()
}

pub(crate) fn unknown(chunk: &Chunk, state: &State) -> impl Iterator<Item = Diagnostic> {
    let is_guarded = chunk.low.contains_key("onlyif") || chunk.low.contains_key("unless");
    let is_known = move |key: &str| {
        is_keyword(key)
            || key == "name"
            || state.signature.knows(key)
            || state.watch.is_some_and(|watch| watch.signature.declares(key))
                && !state.signature.strict
            || is_guarded && GUARD_OPTIONS.contains(&key)
    };
    chunk.low.keys().map(Value::to_text).filter(move |key| !is_known(key)).map(|key| {
        let problem = state.signature.describe_unknown(&key, KEYWORDS);
        chunk.place_of(&key).error(format!("{}.{}: {problem}", chunk.module, chunk.function))
    })
}
