//! The `beacon` states. As in Salt, only a modification has `changes`.

use brine_function::prelude::*;
use brine_schedule::{Entries, Table};

use super::{Change, current};
use crate::{given_by_user, planned};

/// Makes sure that a beacon runs, with exactly these settings.
#[state]
pub fn present(
    cx: &Context,
    /// The beacon.
    name: String,
    /// Whether the minion's beacons are saved in `minion.d/beacons.conf`, to outlast a restart.
    save: bool,
    /// The beacon's settings.
    #[arg(extra)]
    settings: Map,
) -> Result<Plan> {
    let items = given_by_user(settings).into_iter().map(|(key, value)| map! { key => value });
    let (current, settings) = (current(cx)?, Value::from(items.collect::<List>()));
    if current.merged().get(&name) == Some(&settings) {
        return settled(cx, &current, format!("The beacon {name} is as wanted"), save);
    }
    Ok(plan(Change::setting(cx, &current, &name, settings)?, save))
}

/// Makes sure that there is no beacon of this name.
#[state]
pub fn absent(
    cx: &Context,
    /// The beacon.
    name: String,
    /// Whether the minion's beacons are saved in `minion.d/beacons.conf`, to outlast a restart.
    save: bool,
) -> Result<Plan> {
    let current = current(cx)?;
    if !current.merged().contains_key(&name) {
        return settled(cx, &current, format!("There is no beacon {name}"), save);
    }
    Ok(plan(Change::removing(&current, &name)?, save))
}

/// Makes sure that a beacon is enabled, if there is one of this name.
#[state]
pub fn enabled(
    cx: &Context,
    /// The beacon.
    name: String,
) -> Result<Plan> {
    switched(cx, &name, true)
}

/// Makes sure that a beacon is disabled, if there is one of this name.
#[state]
pub fn disabled(
    cx: &Context,
    /// The beacon.
    name: String,
) -> Result<Plan> {
    switched(cx, &name, false)
}

fn switched(cx: &Context, name: &str, is_on: bool) -> Result<Plan> {
    let current = current(cx)?;
    Ok(match current.merged().get(name).map(brine_beacons::is_enabled) {
        None => Plan::unchanged(format!("There is no beacon {name}")),
        Some(was_on) if was_on == is_on => {
            Plan::unchanged(format!("The beacon {name} is as wanted"))
        }
        Some(_) => plan(Change::switching(&current, name, is_on)?, false),
    })
}

/// The running beacons are right, but the saved ones may not be.
fn settled(cx: &Context, current: &Entries, comment: String, save: bool) -> Result<Plan> {
    if save && Table::Beacons.read(&Table::Beacons.file(cx.config()))? != current.own {
        return Ok(plan(Change::of_all("saved", Map::new()), true));
    }
    Ok(Plan::unchanged(comment))
}

fn plan(change: Change, save: bool) -> Plan {
    planned(change.forecast(), Map::new(), move |cx| change.make(cx, save))
}
