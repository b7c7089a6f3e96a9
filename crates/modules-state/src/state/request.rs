//! Runs that are tried now, and applied when someone agrees.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_state::stored;

const DEFAULT_NAME: &str = "default";

/// Makes a dry run, and keeps it for `state.run_request` to apply.
#[function]
pub fn request(
    cx: &Context,
    /// The SLS files; by default, those of the top file.
    mods: Option<Value>,
    /// Arguments for `state.apply`, and a `name` to keep the request under.
    #[arg(extra)]
    mut kwargs: Map,
) -> Result<Reply> {
    kwargs.insert("test", true);
    let reply = apply(cx, mods.clone().into(), kwargs.clone())?;
    let name = kwargs.get("name").cloned().unwrap_or_else(|| DEFAULT_NAME.into());
    let mut requests = stored::read(&path(cx))?;
    requests.insert(name, map! { "test_run" => &reply.value, "mods" => mods, "kwargs" => kwargs });
    stored::write(&path(cx), requests)?;
    Ok(reply)
}

/// Shows the requests that are waiting.
#[function]
pub fn check_request(
    cx: &Context,
    /// Show only this one.
    name: Option<Value>,
) -> Result<Value> {
    let requests = stored::read(&path(cx))?;
    match name.filter(|_| !requests.is_empty()) {
        Some(name) => {
            requests.get(&name).cloned().explain(|| format!("there is no request called `{name}`"))
        }
        None => Ok(requests.into()),
    }
}

/// Drops requests without applying them; false if others are waiting but not the one named.
#[function]
pub fn clear_request(
    cx: &Context,
    /// Drop only this one.
    name: Option<Value>,
) -> Result<bool> {
    let Some(name) = name else { return stored::write(&path(cx), Map::new()).map(|()| true) };
    let mut requests = stored::read(&path(cx))?;
    let is_gone = requests.is_empty() || requests.remove(&name).is_some();
    stored::write(&path(cx), requests)?;
    Ok(is_gone)
}

/// Applies a request that is waiting, and drops it.
#[function]
pub fn run_request(
    cx: &Context,
    /// The request's name.
    #[arg(default = "default")]
    name: Value,
    /// Arguments for `state.apply` that replace those of the request.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let Some(request) = stored::read(&path(cx))?.remove(&name) else {
        return Ok(Map::new().into());
    };
    let mut named = request.get("kwargs").and_then(Value::as_map).cloned().unwrap_or_default();
    named.remove("test");
    named.extend(kwargs);
    let is_dry = named.get("test").is_some_and(Value::is_truthy);
    let reply = apply(cx, request.get("mods").into(), named)?;
    // A list says why no state ran.
    if !is_dry && reply.value.as_list().is_none() {
        clear_request(cx, Some(name))?;
    }
    Ok(reply)
}

fn apply(cx: &Context, mods: Value, mut named: Map) -> Result<Reply> {
    named.remove("name");
    cx.invoke("state.apply", &Arguments { positional: vec![mods], named })
}

fn path(cx: &Context) -> PathBuf {
    cx.config().cachedir.join("req_state.p")
}
