//! The environment variables that later commands of the same job inherit.

use std::ffi::OsStr;
use std::sync::{Arc, PoisonError};

use brine_function::prelude::*;

#[derive(Args)]
pub struct Manner {
    /// Makes `False` remove a variable instead of emptying it.
    false_unsets: bool,
    /// Treats every variable that is not named as if it were given `False`.
    clear_all: bool,
    /// Also changes the running minion, and so its later jobs.
    update_minion: bool,
    /// Only Windows can keep variables.
    #[arg(name = "permanent")]
    _permanent: Option<Value>,
}

/// Sets environment variables for the states that follow.
#[state(name = "setenv", strict)]
pub fn setenv_state(
    cx: &Context,
    /// The variable, unless `value` is a mapping.
    name: String,
    /// Text, `False`, or a mapping of variables to either.
    value: Value,
    #[arg(flatten)] manner: Manner,
) -> Result<Plan> {
    let wanted = match value {
        Value::Map(variables) => variables,
        Value::Str(_) | Value::Bool(false) => map! { name => value },
        other => bail!("`value` must be text, False or a mapping, not {}", other.kind()),
    };
    let current = items(cx);
    let mut changes = assignments(&current, &wanted, &manner);
    // Salt takes a missing variable for an empty one, but only where empty text was written.
    changes.retain(|name, value| match (current.get(name), wanted.get(name)) {
        (_, None) => true,
        (None, Some(given)) => !value.is_null() && given != "",
        (Some(current), _) => current != value,
    });
    if changes.is_empty() {
        return Ok(Plan::unchanged("The variables are set already"));
    }
    // Salt's dry run reports success here, with the changes.
    let prediction = Outcome::new(Verdict::Succeeded, "The variables would be set");
    Ok(Plan::predicting(prediction.with_changes(changes), move |cx, outcome| {
        outcome.changes = setenv(cx, wanted, manner)?;
        outcome.say("Set the variables");
        Ok(())
    }))
}

/// Sets several environment variables for the rest of the job, and gives their new values.
#[function]
pub fn setenv(
    cx: &Context,
    /// A mapping of variables to text or `False`.
    environ: Map,
    #[arg(flatten)] manner: Manner,
) -> Result<Map> {
    let assigned = assignments(&items(cx), &environ, &manner);
    assign(cx, &assigned)?;
    // Without the function there is no minion to tell.
    if manner.update_minion && cx.registry().find_function("event.fire").is_some() {
        let data = map! {
            "environ" => environ,
            "false_unsets" => manner.false_unsets,
            "clear_all" => manner.clear_all,
        };
        cx.call("event.fire", &Arguments::new().arg(data).arg("environ_setenv"))?;
    }
    Ok(assigned)
}

/// Sets one environment variable for the rest of the job, and gives its new value.
#[function]
pub fn setval(
    cx: &Context,
    /// The variable.
    key: String,
    /// Text, or `False`.
    val: Value,
    /// Makes `False` remove the variable instead of emptying it.
    false_unsets: bool,
    /// Only Windows can keep variables.
    #[arg(name = "permanent")]
    _permanent: Option<Value>,
) -> Result<Value> {
    let value = resolve(&val, false_unsets);
    assign(cx, &map! { key => &value })?;
    Ok(value)
}

/// Gives the value of an environment variable.
#[function]
pub fn get(
    cx: &Context,
    /// The variable.
    key: String,
    /// What to give if it is not set.
    #[arg(default = "")]
    default: Value,
) -> Value {
    lookup(cx, &key).unwrap_or(default)
}

/// Tells whether an environment variable is set.
#[function]
pub fn has_value(
    cx: &Context,
    /// The variable.
    key: String,
    /// The value that it must have.
    value: Option<Value>,
) -> bool {
    lookup(cx, &key).is_some_and(|found| value.is_none_or(|value| value == found))
}

/// Gives the values of some environment variables.
#[function]
pub fn item(
    cx: &Context,
    /// The variables.
    keys: OneOrMany<String>,
    /// What to give for one that is not set.
    #[arg(default = "")]
    default: Value,
) -> Map {
    keys.iter().map(|key| (key, get(cx, key.clone(), default.clone()))).collect()
}

/// Gives every environment variable.
#[function]
pub fn items(cx: &Context) -> Map {
    let environment = cx.surroundings().environment;
    environment.iter().map(|(name, value)| (text(name), text(value))).collect()
}

fn lookup(cx: &Context, name: &str) -> Option<Value> {
    cx.surroundings().environment.get(OsStr::new(name)).map(|value| text(value))
}

fn text(raw: &OsStr) -> Value {
    Value::text_or_bytes(raw.as_encoded_bytes())
}

/// Each variable's new value, which is null for one that goes.
fn assignments(current: &Map, wanted: &Map, manner: &Manner) -> Map {
    let cleared = current.keys().filter(|name| manner.clear_all && !wanted.contains_key(*name));
    let cleared = cleared.map(|name| (name, &Value::Bool(false)));
    cleared.chain(wanted).map(|(name, value)| (name, resolve(value, manner.false_unsets))).collect()
}

fn resolve(value: &Value, false_unsets: bool) -> Value {
    match value {
        Value::Bool(false) if false_unsets => Value::Null,
        Value::Bool(false) => "".into(),
        // Leaves null to mean removal alone; `assign` refuses this.
        Value::Null => false.into(),
        other => other.clone(),
    }
}

/// Sets all, or none if any is not valid.
fn assign(cx: &Context, variables: &Map) -> Result<()> {
    let mut shared = cx.session().environment.lock().unwrap_or_else(PoisonError::into_inner);
    let mut environment = (**shared).clone();
    for (name, value) in variables {
        let name = name.to_text();
        if name.is_empty() || name.contains(['=', '\0']) {
            bail!("a variable's name cannot be empty or contain `=`");
        }
        match value {
            Value::Null => environment.remove(OsStr::new(&*name)),
            Value::Str(text) if !text.contains('\0') => {
                environment.insert((&*name).into(), text.as_str().into())
            }
            _ => bail!("the value of `{name}` must be text or False; put a number in quotes"),
        };
    }
    *shared = Arc::new(environment);
    Ok(())
}
