//! The `alternatives` states.

use brine_function::prelude::*;

use super::{Record, auto, check_exists, check_installed, current, install, remove, set};

/// Makes sure that a path is registered as an alternative.
#[state(name = "install", strict)]
pub fn install_state(
    /// The generic name.
    name: String,
    /// The link that users run, such as `/usr/bin/editor`.
    link: String,
    /// The alternative.
    path: String,
    /// In automatic mode the alternative with the highest priority is used.
    priority: Value,
) -> Result<Plan> {
    let given = map! { "link" => &link, "path" => &path, "priority" => &priority };
    let plan = if check_exists(name.clone(), path.clone())? {
        Plan::unchanged(format!("{path} is registered already"))
    } else {
        let mut changes = map! { "name" => &name };
        changes.extend(&given);
        Plan::change(format!("{path} would be registered"), Map::new(), move |cx, outcome| {
            install(
                cx,
                name,
                link,
                path.clone(),
                priority.parse().explain(|| "argument `priority`")?,
            )?;
            outcome.changes = changes;
            outcome.say(format!("Registered {path}"));
            Ok(())
        })
    };
    Ok(echoing(given, plan))
}

/// Makes sure that a path is not registered as an alternative.
#[state(name = "remove", strict)]
pub fn remove_state(
    /// The generic name.
    name: String,
    /// The alternative.
    path: String,
) -> Result<Plan> {
    let given = map! { "path" => &path };
    let plan = if check_exists(name.clone(), path.clone())? {
        Plan::change(format!("{path} would be removed"), Map::new(), move |cx, outcome| {
            remove(cx, name.clone(), path.clone())?;
            outcome.changes.extend(current(&name).map(|fallback| ("path", fallback)));
            outcome.say(format!("Removed {path}"));
            Ok(())
        })
    } else if current(&name).is_some() {
        Plan::unchanged(format!("{path} is not registered"))
    } else {
        Plan::failed(format!("There are no alternatives for {name}"))
    };
    Ok(echoing(given, plan))
}

/// Makes sure that a name follows the alternative with the highest priority.
#[state(name = "auto", strict)]
pub fn auto_state(
    /// The generic name.
    name: String,
) -> Result<Plan> {
    if Record::read(&name)?.is_some_and(|record| record.is_automatic) {
        return Ok(Plan::unchanged(format!("{name} is in automatic mode already")));
    }
    Ok(Plan::change(
        format!("{name} would be put in automatic mode"),
        Map::new(),
        move |cx, outcome| {
            outcome.changes.insert("result", auto(cx, name.clone())?);
            outcome.say(format!("Put {name} in automatic mode"));
            Ok(())
        },
    ))
}

/// Makes sure that a name points to one of its alternatives.
#[state(name = "set", strict)]
pub fn set_state(
    /// The generic name.
    name: String,
    /// The alternative, which must be registered.
    path: String,
) -> Result<Plan> {
    let given = map! { "path" => &path };
    let plan = if check_installed(name.clone(), path.clone()) {
        Plan::unchanged(format!("{name} points to {path} already"))
    } else if check_exists(name.clone(), path.clone())? {
        Plan::change(format!("{name} would point to {path}"), Map::new(), move |cx, outcome| {
            set(cx, name.clone(), path.clone())?;
            outcome.say(format!("{name} now points to {path}"));
            outcome.changes.insert("path", path);
            Ok(())
        })
    } else {
        Plan::failed(format!("{path} is not registered as an alternative for {name}"))
    };
    Ok(echoing(given, plan))
}

/// These states repeat their arguments in their return.
fn echoing(extra: Map, plan: Plan) -> Plan {
    match plan {
        Plan::Settled(outcome) => Plan::Settled(Outcome { extra, ..outcome }),
        Plan::Change { prediction, action } => {
            Plan::predicting(Outcome { extra: extra.clone(), ..prediction }, move |cx, outcome| {
                outcome.extra = extra;
                action(cx, outcome)
            })
        }
    }
}
