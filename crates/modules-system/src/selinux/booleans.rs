//! The switches of an SELinux policy.

use std::collections::BTreeMap;

use brine_function::prelude::*;
use brine_function::{Function, State};
use brine_host::process::Command;

use super::{Switch, listed, policy_tool};
use crate::machine::{first_word, operand};

pub const FUNCTIONS: &[Function] = &[GETSEBOOL, LIST_SEBOOL, SETSEBOOL, SETSEBOOLS];
pub const STATES: &[State] = &[BOOLEAN];

/// Makes sure that SELinux booleans have values.
#[state(strict)]
fn boolean(
    cx: &Context,
    /// The boolean.
    name: String,
    /// On or off.
    value: Option<Switch>,
    /// Several booleans in place of `name`: names, or mappings of names to their own values.
    booleans: OneOrMany<Value>,
    /// Keep the values after a reboot.
    persist: bool,
) -> Result<Plan> {
    let mut wanted = BTreeMap::new();
    for item in if booleans.is_empty() { vec![name.into()] } else { booleans.0 } {
        match item {
            Value::Map(_) => wanted.extend(
                item.parse::<BTreeMap<String, Switch>>().explain(|| "argument `booleans`")?,
            ),
            name => wanted
                .extend([(name.to_string(), value.explain(|| format!("{name} needs a `value`"))?)]),
        }
    }
    let known = list_sebool(cx)?;
    let mut changes = Map::new();
    for (name, value) in &wanted {
        let found = known.get(name).explain(|| format!("The policy has no boolean {name}"))?;
        let new = value.as_str();
        let (old, new): (Value, Value) = if persist {
            (list![found.get("State"), found.get("Default")].into(), list![new, new].into())
        } else {
            (found.get("State").into(), new.into())
        };
        if old != new {
            changes.insert(name, map! { "old" => old, "new" => new });
        }
    }
    wanted.retain(|name, _| changes.contains_key(name));
    if wanted.is_empty() {
        return Ok(Plan::unchanged("The booleans are right already"));
    }
    let names = wanted.keys().cloned().collect::<Vec<_>>().join(", ");
    Ok(Plan::change(format!("Would be changed: {names}"), changes.clone(), move |cx, outcome| {
        setter(cx, &wanted, persist)?.succeed()?;
        outcome.changes = changes;
        outcome.say(format!("Changed: {names}"));
        Ok(())
    }))
}

/// Returns every boolean's `State`, its `Default` at boot, and its `Description`.
#[function]
fn list_sebool(cx: &Context) -> Result<Map> {
    Ok(listed(cx, "boolean")?.lines().filter_map(parse_row).collect())
}

/// Returns one boolean's `State`, `Default` and `Description`.
#[function]
fn getsebool(
    cx: &Context,
    /// The boolean.
    boolean: String,
) -> Result<Value> {
    Ok(list_sebool(cx)?.remove(&boolean).unwrap_or_else(|| Map::new().into()))
}

/// Sets a boolean, and tells whether that worked.
#[function]
fn setsebool(
    cx: &Context,
    /// The boolean.
    boolean: String,
    /// On or off.
    value: Switch,
    /// Keep the value after a reboot.
    persist: bool,
) -> Result<bool> {
    setsebools(cx, [(boolean, value)].into(), persist)
}

/// Sets several booleans at once, and tells whether that worked.
#[function]
fn setsebools(
    cx: &Context,
    /// The booleans with their values.
    pairs: BTreeMap<String, Switch>,
    /// Keep the values after a reboot.
    persist: bool,
) -> Result<bool> {
    Ok(setter(cx, &pairs, persist)?.run()?.has_worked())
}

fn setter(cx: &Context, pairs: &BTreeMap<String, Switch>, persist: bool) -> Result<Command> {
    let command = policy_tool(cx, "setsebool")?.flag("-P", persist);
    pairs.iter().try_fold(command, |command, (name, value)| {
        Ok(command.arg(format!("{}={value}", operand(name)?)))
    })
}

/// `name (off  ,   on)  Description`.
fn parse_row(line: &str) -> Option<(&str, Map)> {
    let (name, rest) = first_word(line);
    let (values, description) = rest.strip_prefix('(')?.split_once(')')?;
    let (state, default) = values.split_once(',')?;
    Some((
        name,
        map! { "State" => state.trim(), "Default" => default.trim(), "Description" => description.trim() },
    ))
}
