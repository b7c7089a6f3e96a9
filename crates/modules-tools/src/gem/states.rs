//! The `gem` states.

use brine_function::prelude::*;

use super::{Gem, Installation, add_source, remove_source};
use crate::arguments::given;
use crate::report::without_logins;

/// Makes sure that a gem is installed.
#[state(strict)]
pub fn installed(
    cx: &Context,
    /// The gem.
    name: String,
    #[arg(flatten)] gem: Gem,
    #[arg(flatten)] how: Installation,
) -> Result<Plan> {
    if gem.has(cx, &name, given(&how.version))? {
        return Ok(Plan::unchanged(format!("{name} is installed already")));
    }
    let gems: Vec<_> = name.split_whitespace().map(String::from).collect();
    Ok(change(&name, "Installed", move |cx| gem.add(cx, &gems, &how)))
}

/// Makes sure that no version of a gem is installed.
#[state(strict)]
pub fn removed(
    cx: &Context,
    /// The gem.
    name: String,
    #[arg(flatten)] gem: Gem,
) -> Result<Plan> {
    if !gem.has(cx, &name, None)? {
        return Ok(Plan::unchanged(format!("{name} is not installed")));
    }
    Ok(change(&name.clone(), "Removed", move |cx| {
        let report = gem.remove(cx, std::slice::from_ref(&name))?;
        if gem.has(cx, &name, None)? {
            bail!("{name} is still installed: {report}");
        }
        Ok(report)
    }))
}

/// Makes sure that gems are looked for at an address.
#[state(strict)]
pub fn sources_add(
    cx: &Context,
    /// The address.
    name: String,
    #[arg(flatten)] gem: Gem,
) -> Result<Plan> {
    if gem.sources(cx)?.contains(&name) {
        return Ok(Plan::unchanged("The source is there already"));
    }
    Ok(change(&name.clone(), "Installed", move |cx| add_source(cx, name, gem)))
}

/// Makes sure that gems are not looked for at an address.
#[state(strict)]
pub fn sources_remove(
    cx: &Context,
    /// The address.
    name: String,
    #[arg(flatten)] gem: Gem,
) -> Result<Plan> {
    if !gem.sources(cx)?.contains(&name) {
        return Ok(Plan::unchanged("There is no such source"));
    }
    Ok(change(&name.clone(), "Removed", move |cx| remove_source(cx, name, gem)))
}

fn change(
    name: &str,
    done: &'static str,
    action: impl FnOnce(&Context) -> Result<String> + 'static,
) -> Plan {
    let name = without_logins(name);
    let comment = format!("{name} would be {}", done.to_lowercase());
    Plan::change(comment, Map::new(), move |cx, outcome| {
        action(cx)?;
        outcome.say(format!("{done} {name}"));
        outcome.changes.insert(name, done);
        Ok(())
    })
}
