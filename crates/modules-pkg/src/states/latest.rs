//! `pkg.latest` and `pkg.uptodate`.

use brine_function::prelude::*;

use crate::inventory::change;
use crate::manager::Manager;
use crate::options::{Flag, Options};
use crate::provider::Versions;
use crate::refresh::Refresh;
use crate::request::{Selection, Wanted, listed, names};

/// Makes sure that packages are installed in the newest version on offer.
#[state(unsupported = "sources root")]
pub fn latest(
    cx: &Context,
    /// The package, unless `pkgs` is given.
    name: String,
    /// Whether to refresh the package lists first. By default that happens once in a run.
    refresh: Option<Flag>,
    /// Several packages in place of `name`.
    pkgs: Option<Value>,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    let selection = Selection { version: None, pkgs };
    if selection.is_empty_list() {
        return Ok(Plan::unchanged("No packages are listed"));
    }
    let manager = Manager::new(cx, options)?;
    let wanted = manager.normalized(cx, selection.for_state(&name)?)?;
    let wanted = names(&wanted);
    manager.refresh(cx, Refresh::of_state(refresh))?;
    let newer = manager.newer_versions(cx, &wanted)?;
    for name in wanted.iter().filter(|name| !newer.contains_key(**name)) {
        if manager.installed_versions(cx, name)?.is_empty() {
            bail!("`{name}` is not installed, and no repository offers it");
        }
    }
    if newer.is_empty() {
        return Ok(Plan::unchanged(format!("Already up to date: {}", listed(wanted))));
    }
    let comment = format!("Would be installed or upgraded: {}", listed(newer.keys()));
    Ok(Plan::change(comment, expected(cx, &manager, &newer)?, move |cx, outcome| {
        manager.install(cx, &packages(&newer), &[], Refresh::Never, &mut outcome.changes)?;
        confirm(cx, &manager, &newer, outcome)
    }))
}

/// Makes sure that no installed package has an upgrade waiting.
#[state(unsupported = "root")]
pub fn uptodate(
    cx: &Context,
    /// Only names the state.
    #[arg(name = "name")]
    _name: Value,
    /// Refreshes the package lists first.
    refresh: Flag,
    /// Upgrades only these packages.
    pkgs: Option<Vec<String>>,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    let manager = Manager::new(cx, options)?;
    manager.refresh(cx, refresh)?;
    let mut upgrades = manager.provider.upgrades(cx, &manager.options)?;
    upgrades.retain(|name, _| pkgs.as_ref().is_none_or(|pkgs| pkgs.contains(name)));
    if upgrades.is_empty() {
        return Ok(Plan::unchanged("There is nothing to upgrade"));
    }
    let comment = format!("Would be upgraded: {}", listed(upgrades.keys()));
    Ok(Plan::change(comment, expected(cx, &manager, &upgrades)?, move |cx, outcome| {
        if pkgs.is_some() {
            manager.upgrade(cx, &packages(&upgrades), &mut outcome.changes)?;
            return confirm(cx, &manager, &upgrades, outcome);
        }
        manager.upgrade(cx, &[], &mut outcome.changes)?;
        outcome.say(format!("Packages changed by the upgrade: {}", outcome.changes.len()));
        Ok(())
    }))
}

fn packages(versions: &Versions) -> Vec<Wanted> {
    versions.keys().map(Wanted::named).collect()
}

fn expected(cx: &Context, manager: &Manager, versions: &Versions) -> Result<Map> {
    let inventory = manager.inventory(cx)?;
    let old = |name: &str| inventory.installed.version_text(name);
    Ok(versions.iter().map(|(name, new)| (name, change(old(name), new))).collect())
}

fn confirm(
    cx: &Context,
    manager: &Manager,
    versions: &Versions,
    outcome: &mut Outcome,
) -> Result<()> {
    for (name, version) in versions {
        if manager.installed_versions(cx, name)?.iter().any(|installed| installed == version) {
            outcome.say(format!("{name} is now at version {version}"));
        } else {
            outcome.fail(format!("{name} did not reach version {version}"));
        }
    }
    Ok(())
}
