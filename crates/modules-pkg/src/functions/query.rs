//! Which versions are installed, and which are on offer.

use std::os::unix::fs::MetadataExt;

use brine_function::prelude::*;

use super::one_or_map;
use crate::inventory::Packages;
use crate::machine::utc_time;
use crate::manager::Manager;
use crate::options::{Flag, Options};
use crate::provider::{apt, current};
use crate::request::{operand, operands, wildcard_matches};
use crate::version::{Scheme, without_epoch};

/// Gives a package's installed version, or empty text; for several packages or a wildcard, a mapping.
#[function(lenient, unsupported = "root")]
pub fn version(
    cx: &Context,
    /// The packages, which may have `*` in their names.
    #[arg(rest)]
    names: Vec<String>,
    /// Gives each package's versions as a list.
    #[arg(keyword)]
    versions_as_list: Flag,
) -> Result<Value> {
    let inventory = current(cx)?.inventory(cx)?;
    let installed = &inventory.installed;
    let entry = |name: &str| (Value::from(name), versions(installed, name, versions_as_list));
    let mut found = Map::new();
    for name in &names {
        if name.contains('*') {
            found
                .extend(installed.names().filter(|known| wildcard_matches(name, known)).map(entry));
        } else {
            found.extend([entry(name)]);
        }
    }
    let is_search = names.is_empty() || names.iter().any(|name| name.contains('*'));
    Ok(if is_search { found.into() } else { one_or_map(found) })
}

/// Compares two versions as the package manager does: -1 if the first is older, 0 if equal, 1 if newer.
#[function(lenient)]
pub fn version_cmp(
    cx: &Context,
    /// The first version.
    #[arg(alias = "ver1")]
    pkg1: Value,
    /// The second version.
    #[arg(alias = "ver2")]
    pkg2: Value,
    /// Leaves the epochs out of the comparison.
    ignore_epoch: bool,
) -> Result<Option<i32>> {
    let (left, right) = (pkg1.to_text(), pkg2.to_text());
    let (left, right) = if ignore_epoch {
        (without_epoch(&left), without_epoch(&right))
    } else {
        (&*left, &*right)
    };
    Ok(current(cx)?.scheme().compare(left, right).map(|order| order as i32))
}

/// Lists the installed packages with their versions.
#[function(lenient, unsupported = "root attr")]
pub fn list_pkgs(
    cx: &Context,
    /// Gives each package's versions as a list.
    versions_as_list: Flag,
    /// Lists instead the removed packages whose configuration files are left (apt).
    removed: Flag,
    /// Lists only the packages that are selected to be purged (apt).
    purge_desired: Flag,
) -> Result<Map> {
    let inventory = current(cx)?.inventory(cx)?;
    let packages = match (removed, purge_desired) {
        (Flag(true), _) => &inventory.removed,
        (_, Flag(true)) => &inventory.purge_desired,
        _ => &inventory.installed,
    };
    Ok(packages.names().map(|name| (name, versions(packages, name, versions_as_list))).collect())
}

fn versions(packages: &Packages, name: &str, Flag(as_list): Flag) -> Value {
    if as_list { packages.versions(name).into() } else { packages.version_text(name).into() }
}

/// Gives the version that a package could be installed or upgraded to, or empty text; for several, a mapping.
#[function(lenient, alias = "available_version", unsupported = "root")]
pub fn latest_version(
    cx: &Context,
    /// The packages.
    #[arg(rest)]
    names: Vec<String>,
    /// Refreshes the package lists first.
    #[arg(keyword, default = Flag(true))]
    refresh: Flag,
    /// Gives the version on offer even if it is installed.
    #[arg(keyword)]
    show_installed: Flag,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    let (manager, names) = (Manager::new(cx, options)?, operands(&names)?);
    manager.refresh(cx, Flag(refresh.0 && !names.is_empty()))?;
    let found = if show_installed.0 {
        manager.candidates(cx, &names)?
    } else {
        manager.newer_versions(cx, &names)?
    };
    Ok(one_or_map(
        names.iter().map(|name| (name, found.get(*name).map_or("", String::as_str))).collect(),
    ))
}

/// Tells whether a newer version of a package is on offer.
#[function(lenient)]
pub fn upgrade_available(
    cx: &Context,
    /// The package.
    name: String,
    /// Refreshes the package lists first.
    #[arg(keyword, default = Flag(true))]
    refresh: Flag,
    #[arg(flatten)] options: Options,
) -> Result<bool> {
    latest_version(cx, vec![name], refresh, Flag(false), options).map(|version| version.is_truthy())
}

/// Lists the packages that an upgrade would change, with their new versions.
#[function(lenient, alias = "list_updates", unsupported = "root")]
pub fn list_upgrades(
    cx: &Context,
    /// Refreshes the package lists first.
    #[arg(default = Flag(true))]
    refresh: Flag,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    let manager = Manager::new(cx, options)?;
    manager.refresh(cx, refresh)?;
    Ok(manager.provider.upgrades(cx, &manager.options)?.into())
}

/// Lists the versions that the repositories offer, the newest first.
#[function(lenient, unsupported = "byrepo root")]
pub fn list_repo_pkgs(
    cx: &Context,
    /// The packages, which may have wildcards; all if there are none.
    #[arg(rest)]
    names: Vec<String>,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    Ok(current(cx)?.available(cx, &operands(&names)?, &options)?.into())
}

/// Lists the package files in the package manager's cache, by name and version.
#[function(lenient, unsupported = "root")]
pub fn list_downloaded(cx: &Context) -> Result<Map> {
    let mut packages = Map::new();
    for (path, package) in current(cx)?.downloaded(cx)? {
        let file = path.metadata().explain(|| format!("cannot examine {}", path.display()))?;
        let details = map! {
            "path" => path,
            "size" => file.len(),
            "creation_date_time_t" => file.ctime(),
            "creation_date_time" => utc_time(file.ctime()),
        };
        packages.child(package.name).insert(package.version, details);
    }
    Ok(packages)
}

/// Gives the control fields of each version that apt knows of these packages.
#[function]
pub fn show(
    cx: &Context,
    /// The packages.
    #[arg(rest)]
    names: Vec<String>,
    /// Refreshes the package lists first.
    #[arg(keyword)]
    refresh: Flag,
    /// Gives only these fields.
    #[arg(keyword)]
    filter: CommaList,
) -> Result<Map> {
    apt::require(cx, "show control fields")?;
    Manager::new(cx, Options::default())?.refresh(cx, refresh)?;
    let report =
        apt::tool(cx, "apt-cache").arg("show").args(operands(&names)?).accepting(&[100]).read()?;
    let keep = |field: &str| {
        filter.0.is_empty() || filter.0.iter().any(|kept| kept.eq_ignore_ascii_case(field))
    };
    Ok(apt::reports::records(&report, keep))
}

/// Drops the architecture from a package's name, if it is the machine's own.
#[function]
pub fn normalize_name(
    cx: &Context,
    /// The name.
    name: String,
) -> Result<String> {
    current(cx)?.normalize(cx, operand(&name)?).map(String::from)
}

/// Splits a package's name into `name` and `arch`.
#[function]
pub fn parse_arch(
    cx: &Context,
    /// The name.
    name: String,
) -> Result<Map> {
    let parts = match current(cx)?.scheme() {
        Scheme::Dpkg => name.rsplit_once(':'),
        _ => crate::provider::rpm::split_arch(&name),
    };
    let (bare, arch) = parts.unzip();
    Ok(map! { "name" => bare.unwrap_or(&name), "arch" => arch })
}
