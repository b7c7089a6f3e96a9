//! `pkg.group_installed`.

use brine_function::prelude::*;

use crate::manager::Manager;
use crate::options::{Flag, Options};
use crate::request::{Wanted, listed, operand};

/// Makes sure that a group's mandatory and default packages are installed (dnf, yum, pacman).
#[state]
pub fn group_installed(
    cx: &Context,
    /// The group.
    name: String,
    /// Default packages to leave out.
    #[arg(default)]
    skip: Vec<String>,
    /// Further packages to install, such as the group's optional ones.
    #[arg(default)]
    include: Vec<String>,
    /// Refreshes the package lists before installing.
    refresh: Flag,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    let manager = Manager::new(cx, options)?;
    let group = manager.provider.group(cx, operand(&name)?, &manager.options)?;
    if let Some(package) = skip.iter().find(|package| group.mandatory.contains(package)) {
        bail!("`{package}` is mandatory in the group, so it cannot be skipped");
    }
    let inventory = manager.inventory(cx)?;
    let defaults = group.default.iter().filter(|package| !skip.contains(package));
    let required = [group.mandatory, include].concat();
    let mut targets = Vec::new();
    for package in
        required.iter().chain(defaults).filter(|name| !inventory.installed.contains(name))
    {
        targets.push(Wanted::named(operand(package)?));
    }
    if targets.is_empty() {
        return Ok(Plan::unchanged("The group is installed already"));
    }
    let comment = format!("Would be installed: {}", listed(&targets));
    Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
        manager.install(cx, &targets, &[], refresh.into(), &mut outcome.changes)?;
        let inventory = manager.inventory(cx)?;
        if let Some(package) = required.iter().find(|name| !inventory.installed.contains(name)) {
            bail!("`{package}` is not installed, although the package manager succeeded");
        }
        outcome.say(format!("Installed: {}", listed(&targets)));
        Ok(())
    }))
}
