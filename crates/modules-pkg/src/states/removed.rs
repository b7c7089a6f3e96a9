//! `pkg.removed` and `pkg.purged`.

use brine_function::prelude::*;

use crate::inventory::change;
use crate::manager::Manager;
use crate::options::Options;
use crate::provider::Removal;
use crate::request::{Selection, Wanted, listed};

/// Makes sure that packages are not installed, leaving their configuration files.
#[state(unsupported = "root")]
pub fn removed(
    cx: &Context,
    /// The package, unless `pkgs` is given.
    name: String,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    plan(cx, selection.for_state(&name)?, Removal::Remove, options)
}

/// Makes sure that neither packages nor their configuration files are on the machine.
#[state(unsupported = "root")]
pub fn purged(
    cx: &Context,
    /// The package, unless `pkgs` is given.
    name: String,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    plan(cx, selection.for_state(&name)?, Removal::Purge, options)
}

fn plan(cx: &Context, unwanted: Vec<Wanted>, how: Removal, options: Options) -> Result<Plan> {
    let manager = Manager::new(cx, options)?;
    let unwanted = manager.normalized(cx, unwanted)?;
    let mut targets = manager.present(cx, &unwanted, how)?;
    if targets.is_empty() {
        return Ok(Plan::unchanged(format!("Already absent: {}", listed(&unwanted))));
    }
    targets.sort_by(|a, b| a.name.cmp(&b.name));
    let done = if how == Removal::Purge { "purged" } else { "removed" };
    let changes = targets.iter().map(|package| (&package.name, change("", done))).collect();
    Ok(Plan::change(
        format!("Would be {done}: {}", listed(&targets)),
        changes,
        move |cx, outcome| {
            manager.remove(cx, &targets, how, &mut outcome.changes)?;
            let left = manager.present(cx, &targets, how)?;
            if !left.is_empty() {
                bail!("could not be {done}: {}", listed(left));
            }
            outcome.say(format!("Packages {done}: {}", listed(&targets)));
            Ok(())
        },
    ))
}
