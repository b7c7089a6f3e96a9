//! `pkg.downloaded`.

use brine_function::prelude::*;

use crate::manager::Manager;
use crate::options::{Flag, Options};
use crate::request::{Selection, Wanted, listed};

/// Makes sure that packages are in the package manager's cache, without installing them.
#[state(unsupported = "root advisory_ids")]
pub fn downloaded(
    cx: &Context,
    /// The package, unless `pkgs` is given.
    name: String,
    #[arg(flatten)] selection: Selection,
    /// Refreshes the package lists before downloading.
    refresh: Flag,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    if selection.is_empty_list() {
        return Ok(Plan::unchanged("No packages are listed"));
    }
    let manager = Manager::new(cx, Options { downloadonly: true, ..options })?;
    let wanted = manager.normalized(cx, selection.for_state(&name)?)?;
    let targets = missing(cx, &manager, &wanted)?;
    if targets.is_empty() {
        return Ok(Plan::unchanged(format!("Already downloaded: {}", listed(wanted))));
    }
    let comment = format!("Would be downloaded: {}", listed(&targets));
    Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
        manager.install(cx, &targets, &[], refresh.into(), &mut outcome.changes)?;
        let left = missing(cx, &manager, &targets)?;
        if !left.is_empty() {
            bail!("not in the cache after the download: {}", listed(left));
        }
        outcome.say(format!("Downloaded: {}", listed(&targets)));
        Ok(())
    }))
}

fn missing(cx: &Context, manager: &Manager, wanted: &[Wanted]) -> Result<Vec<Wanted>> {
    let cache = manager.provider.downloaded(cx)?;
    let is_cached = |package: &Wanted| {
        let constraint = package.version.as_deref().map(|version| manager.constraint(version));
        cache.iter().any(|(_, file)| {
            file.name == package.name
                && constraint.as_ref().is_none_or(|wanted| wanted.allows(&file.version))
        })
    };
    Ok(wanted.iter().filter(|package| !is_cached(package)).cloned().collect())
}
