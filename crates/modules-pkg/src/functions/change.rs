//! Installing, removing and upgrading packages.

use brine_function::prelude::*;

use crate::manager::Manager;
use crate::options::{Flag, Options};
use crate::provider::{Refreshed, Removal, current};
use crate::refresh;
use crate::request::{Selection, Wanted, listed, wildcard_matches};

/// Fetches the package lists from the repositories.
#[function(lenient, unsupported = "root")]
pub fn refresh_db(
    cx: &Context,
    /// Does nothing if the lists are younger than this many seconds (apt).
    cache_valid_time: Option<std::time::Duration>,
    /// Fails if any repository cannot be reached.
    failhard: Flag,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    let Refreshed { report, unreachable } =
        refresh::now(cx, current(cx)?, &Options { cache_valid_time, ..options })?;
    if failhard.0 && !unreachable.is_empty() {
        bail!("cannot reach {}", listed(unreachable));
    }
    Ok(report)
}

/// Installs packages, and gives the old and new version of each that changed.
#[function(lenient, unsupported = "root advisory_ids diff_attr")]
pub fn install(
    cx: &Context,
    /// The package, or several separated by commas.
    name: Option<String>,
    /// Refreshes the package lists first.
    refresh: Flag,
    #[arg(flatten)] selection: Selection,
    /// Package files in place of `name`, each a `name: source` pair with a URL or an absolute path.
    #[arg(keyword)]
    sources: Option<Value>,
    /// Installs the packages again even if they are there.
    #[arg(keyword)]
    reinstall: bool,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    let manager = Manager::new(cx, options)?;
    let packages = match selection.files(sources.as_ref())? {
        Some(files) => files,
        None => manager.normalized(cx, selection.for_function(name.as_deref())?)?,
    };
    let (fresh, again): (&[_], &[_]) = if reinstall { (&[], &packages) } else { (&packages, &[]) };
    reporting(|changes| manager.install(cx, fresh, again, refresh.into(), changes))
}

/// Removes packages, leaving their configuration files.
#[function(lenient, unsupported = "root")]
pub fn remove(
    cx: &Context,
    /// The package, or several separated by commas. Names may have wildcards.
    name: Option<String>,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    uninstall(cx, selection.for_function(name.as_deref())?, Removal::Remove, options)
}

/// Removes packages with their configuration files.
#[function(lenient, unsupported = "root")]
pub fn purge(
    cx: &Context,
    /// The package, or several separated by commas. Names may have wildcards.
    name: Option<String>,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    uninstall(cx, selection.for_function(name.as_deref())?, Removal::Purge, options)
}

fn uninstall(cx: &Context, patterns: Vec<Wanted>, how: Removal, options: Options) -> Result<Map> {
    let manager = Manager::new(cx, options)?;
    let inventory = manager.inventory(cx)?;
    let mut unwanted = Vec::new();
    for pattern in manager.normalized(cx, patterns)? {
        let known = inventory.installed.names().chain(inventory.removed.names());
        let matching = known.filter(|name| wildcard_matches(&pattern.name, name));
        unwanted.extend(matching.map(|name| Wanted { name: name.into(), ..pattern.clone() }));
    }
    reporting(|changes| manager.remove(cx, &manager.present(cx, &unwanted, how)?, how, changes))
}

/// Upgrades every installed package, or only the named ones.
#[function(lenient, unsupported = "root diff_attr dryrun")]
pub fn upgrade(
    cx: &Context,
    /// Refreshes the package lists first.
    #[arg(default = Flag(true))]
    refresh: Flag,
    /// Upgrades only this package, or these separated by commas.
    #[arg(keyword)]
    name: Option<String>,
    /// Upgrades only these packages.
    #[arg(keyword)]
    pkgs: Option<Value>,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    let manager = Manager::new(cx, options)?;
    let packages = Selection { version: None, pkgs }.for_function(name.as_deref())?;
    manager.refresh(cx, refresh)?;
    reporting(|changes| manager.upgrade(cx, &packages, changes))
}

/// Removes the packages that were installed as dependencies and are no longer needed.
#[function]
pub fn autoremove(
    cx: &Context,
    /// Only lists them.
    list_only: bool,
    /// Removes their configuration files too.
    purge: bool,
) -> Result<Value> {
    let manager = Manager::new(cx, Options::default())?;
    let unneeded = manager.provider.unneeded(cx)?;
    if list_only {
        return Ok(unneeded.into());
    }
    if unneeded.is_empty() {
        return Ok(Map::new().into());
    }
    let packages: Vec<_> = unneeded.into_iter().map(Wanted::named).collect();
    let how = if purge { Removal::Purge } else { Removal::Remove };
    let removal = || manager.provider.remove(cx, &packages, how, &manager.options);
    reporting(|changes| manager.track(cx, changes, removal)).map(Value::from)
}

/// The changes of an action. If it fails, the error says what had changed by then.
fn reporting(action: impl FnOnce(&mut Map) -> Result<()>) -> Result<Map> {
    let mut changes = Map::new();
    match action(&mut changes) {
        Ok(()) => Ok(changes),
        Err(problem) if changes.is_empty() => Err(problem),
        Err(problem) => {
            let changes = changes.iter().map(|(name, change)| format!("{name} {change}"));
            Err(problem.note(format!("changed before the failure: {}", listed(changes))))
        }
    }
}
