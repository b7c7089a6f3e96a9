//! The `beacons` functions. Their changes last until the minion restarts, unless they are saved.

use std::collections::BTreeSet;
use std::path::PathBuf;

use brine_function::prelude::*;
use brine_function::services::Daemon;
use brine_schedule::Table;

use super::{Change, current};
use crate::Done;

#[derive(Args)]
pub struct Manner {
    /// Whether only to say what would happen.
    #[arg(keyword)]
    test: bool,
}

impl Manner {
    fn make(&self, cx: &Context, change: Change) -> Result<Done> {
        if self.test { Ok(Done::saying(change.forecast())) } else { change.make(cx, false) }
    }
}

/// Lists the beacons, or gives null if the minion is not running.
#[function(lenient)]
pub fn list(
    cx: &Context,
    /// Whether to give YAML text.
    #[arg(default = true)]
    return_yaml: bool,
    /// Whether to include the pillar's beacons.
    #[arg(default = true)]
    include_pillar: bool,
    /// Whether to include the minion's own.
    #[arg(default = true)]
    include_opts: bool,
) -> Result<Value> {
    let beacons = crate::entries(cx, Table::Beacons)?.map(|entries| {
        let wanted =
            [include_pillar.then_some(entries.pillar), include_opts.then_some(entries.own)];
        wanted.into_iter().flatten().flatten().collect::<Map>()
    });
    Ok(if return_yaml { Table::Beacons.to_yaml(beacons).into() } else { beacons.into() })
}

/// Lists the kinds of beacon that this minion has.
#[function(lenient)]
pub fn list_available(
    cx: &Context,
    /// Whether to give YAML text.
    #[arg(default = true)]
    return_yaml: bool,
) -> Result<Value> {
    let synced =
        cx.config().setting::<PathBuf>("extension_modules")?.map(|all| all.join("beacons"));
    let others = cx.config().setting::<Vec<PathBuf>>("beacons_dirs")?.unwrap_or_default();
    let files = synced
        .into_iter()
        .chain(others)
        .flat_map(|folder| brine_host::fs::glob(folder.join("*.py")));
    let mut names: BTreeSet<_> =
        files.filter_map(|file| Some(file.file_stem()?.to_str()?.to_owned())).collect();
    names.retain(|name| matches!(cx.registry().plugin("beacons", name, "beacon"), Ok(Some(_))));
    names.extend(brine_beacons::built_in().map(String::from));
    Ok(if return_yaml { Table::Beacons.to_yaml(names).into() } else { names.into() })
}

/// Adds a beacon, unless there is one of that name.
#[function(lenient)]
pub fn add(
    cx: &Context,
    /// The beacon.
    name: String,
    /// Its settings: a list of mappings.
    beacon_data: Value,
    #[arg(flatten)] manner: Manner,
) -> Map {
    Done::report(|| {
        let current = current(cx)?;
        if current.merged().contains_key(&name) {
            return Ok(Done::saying(format!(
                "There is a beacon {name} already; it stays as it is"
            )));
        }
        manner.make(cx, Change::setting(cx, &current, &name, beacon_data)?)
    })
}

/// Replaces a beacon's settings, if there is one of that name.
#[function(lenient)]
pub fn modify(
    cx: &Context,
    /// The beacon.
    name: String,
    /// Its settings: a list of mappings.
    beacon_data: Value,
    #[arg(flatten)] manner: Manner,
) -> Map {
    Done::report(|| {
        let current = current(cx)?;
        match current.merged().get(&name) {
            None => Ok(Done::saying(format!("There is no beacon {name}"))),
            Some(old) if *old == beacon_data => {
                Ok(Done::saying(format!("The beacon {name} is as wanted")))
            }
            Some(_) => manner.make(cx, Change::setting(cx, &current, &name, beacon_data)?),
        }
    })
}

/// Removes a beacon.
#[function(lenient)]
pub fn delete(
    cx: &Context,
    /// The beacon.
    name: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    Done::report(|| manner.make(cx, Change::removing(&current(cx)?, &name)?))
}

/// Lets a disabled beacon run again.
#[function(lenient)]
pub fn enable_beacon(
    cx: &Context,
    /// The beacon.
    name: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    Done::report(|| manner.make(cx, Change::switching(&current(cx)?, &name, true)?))
}

/// Keeps a beacon from running.
#[function(lenient)]
pub fn disable_beacon(
    cx: &Context,
    /// The beacon.
    name: String,
    #[arg(flatten)] manner: Manner,
) -> Map {
    Done::report(|| manner.make(cx, Change::switching(&current(cx)?, &name, false)?))
}

/// Switches beacons on as a whole.
#[function(lenient)]
pub fn enable(cx: &Context, #[arg(flatten)] manner: Manner) -> Map {
    Done::report(|| manner.make(cx, Change::of_all("enabled", map! { "enabled" => true })))
}

/// Switches all beacons off.
#[function(lenient)]
pub fn disable(cx: &Context, #[arg(flatten)] manner: Manner) -> Map {
    Done::report(|| manner.make(cx, Change::of_all("disabled", map! { "enabled" => false })))
}

/// Removes every beacon that does not come from the pillar.
#[function(lenient)]
pub fn reset(cx: &Context, #[arg(flatten)] manner: Manner) -> Map {
    Done::report(|| {
        let removals = current(cx)?.own.keys().map(|name| (name, Value::Null)).collect();
        manner.make(cx, Change::of_all("reset", removals))
    })
}

/// Saves the beacons that do not come from the pillar in `minion.d/beacons.conf`.
#[function(lenient)]
pub fn save(cx: &Context, #[arg(flatten)] manner: Manner) -> Map {
    let change = Change::of_all("saved", Map::new());
    Done::report(|| if manner.test { manner.make(cx, change) } else { change.make(cx, true) })
}

/// Makes the minion look at its beacons and their modules again.
#[function]
pub fn refresh_beacons(cx: &Context) -> Result<bool> {
    let daemon = cx.session().services.get::<dyn Daemon>();
    daemon.map_or(Ok(false), |daemon| daemon.fire("beacons_refresh", Map::new()))
}
