//! `pkg.held` and `pkg.unheld`.

use brine_function::prelude::*;

use crate::holds::{Hold, report};
use crate::manager::Manager;
use crate::options::Options;
use crate::provider::Holding;
use crate::request::{Selection, Wanted};

/// Makes sure that packages are held at their version.
#[state]
pub fn held(
    cx: &Context,
    /// The package, unless `pkgs` is given.
    name: String,
    #[arg(flatten)] selection: Selection,
    /// Releases every other package.
    replace: bool,
) -> Result<Plan> {
    let (holding, wanted) = observe(cx, &name, &selection)?;
    let holds = holding.holds(cx)?;
    let mut steps = Vec::new();
    for package in &wanted {
        match holds.get(&package.name) {
            Some(version) if !holding.is_by_version() || *version == package.version => continue,
            Some(_) => steps.push((Hold::Off, package.clone())),
            None => {}
        }
        steps.push((Hold::On, package.clone()));
    }
    let others = holds.keys().filter(|name| wanted.iter().all(|package| package.name != **name));
    steps.extend(others.filter(|_| replace).map(|name| (Hold::Off, Wanted::named(name))));
    Ok(plan(holding, steps))
}

/// Makes sure that packages are not held.
#[state]
pub fn unheld(
    cx: &Context,
    /// The package, unless `pkgs` is given.
    name: String,
    #[arg(flatten)] selection: Selection,
    /// Releases every package.
    all: bool,
) -> Result<Plan> {
    let (holding, wanted) = observe(cx, &name, &selection)?;
    let is_named = |name: &str, held: &Option<String>| {
        wanted
            .iter()
            .any(|package| package.name == name && (held.is_none() || *held == package.version))
    };
    let holds = holding.holds(cx)?.into_iter().filter(|(name, held)| all || is_named(name, held));
    Ok(plan(holding, holds.map(|(name, _)| (Hold::Off, Wanted::named(name))).collect()))
}

fn observe(
    cx: &Context,
    name: &str,
    selection: &Selection,
) -> Result<(&'static dyn Holding, Vec<Wanted>)> {
    let manager = Manager::new(cx, Options::default())?;
    let wanted = if selection.is_empty_list() { Vec::new() } else { selection.for_state(name)? };
    Ok((manager.provider.holding()?, manager.normalized(cx, wanted)?))
}

fn plan(holding: &'static dyn Holding, steps: Vec<(Hold, Wanted)>) -> Plan {
    if steps.is_empty() {
        return Plan::unchanged("The holds are as wanted");
    }
    // Salt's dry run of these two states reports success, not a pending change.
    let mut prediction = Outcome::default();
    for (hold, package) in &steps {
        prediction.say(format!("{package} would be {}", hold.adjective()));
    }
    Plan::predicting(prediction, move |cx, outcome| {
        for (hold, package) in &steps {
            let attempt = hold.attempt(cx, holding, package);
            if attempt.verdict == Verdict::Failed {
                outcome.fail(&attempt.comment);
            } else {
                outcome.say(&attempt.comment);
                outcome.changes.insert(&package.name, report(&package.name, attempt));
            }
        }
        Ok(())
    })
}
