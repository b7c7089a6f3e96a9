//! The `pip` functions.

use brine_function::prelude::*;
use pep440_rs::{PrereleaseKind, Version};

use super::install::{Install, Sources, Uninstall};
use super::pip::Pip;
use super::requirement::{normalized, with_commas};
use crate::arguments::Commas;
use crate::report::whole_output;

/// Installs packages, and gives pip's output and exit status.
#[function(
    lenient,
    unsupported = "use_wheel no_use_wheel mirrors build download no_install no_download \
        allow_all_external allow_external allow_unverified process_dependency_links"
)]
pub fn install(
    cx: &Context,
    /// The packages. Write `;` for a comma between versions.
    pkgs: Commas,
    #[arg(flatten)] options: Install,
    #[arg(flatten)] pip: Pip,
    /// The environment of `salt://` files.
    #[arg(keyword)]
    saltenv: Option<Str>,
    /// Has no effect: pip never looks for a newer pip.
    #[arg(keyword, name = "disable_version_check")]
    _disable_version_check: bool,
) -> Result<Reply> {
    if pkgs.is_empty() && options.requirements.is_empty() && options.editable.is_empty() {
        return Ok(map! { "retcode" => 0, "stdout" => "No packages to install." }.into());
    }
    let packages: Vec<_> = pkgs.iter().map(|package| with_commas(package)).collect();
    Ok(whole_output(&options.run(&cx.in_environment(saltenv), &pip, &packages)?))
}

/// Removes packages, and gives pip's output and exit status.
#[function]
pub fn uninstall(
    cx: &Context,
    /// The packages.
    pkgs: Commas,
    #[arg(flatten)] options: Uninstall,
    /// The environment of `salt://` files.
    #[arg(keyword)]
    saltenv: Option<Str>,
) -> Result<Reply> {
    Ok(whole_output(&options.run(&cx.in_environment(saltenv), &pkgs)?))
}

/// Lists what is installed, as lines of a requirements file.
#[function(lenient)]
pub fn freeze(cx: &Context, #[arg(flatten)] pip: Pip) -> Result<Vec<String>> {
    pip.frozen(cx)
}

/// Gives the version of each installed package.
#[function(lenient, name = "list")]
pub fn list_packages(
    cx: &Context,
    /// Only names that start like this.
    #[arg(default)]
    prefix: String,
    #[arg(flatten)] pip: Pip,
) -> Result<Value> {
    let (mut packages, prefix) = (pip.packages(cx, None)?, normalized(&prefix));
    packages.retain(|name, _| name.starts_with(&prefix));
    Ok(packages.into())
}

/// Tells whether a package is installed.
#[function]
pub fn is_installed(
    cx: &Context,
    /// The package.
    pkgname: String,
    #[arg(flatten)] pip: Pip,
) -> Result<bool> {
    Ok(pip.packages(cx, None)?.contains_key(&normalized(&pkgname)))
}

/// Gives the newest version of each outdated package.
#[function]
pub fn list_upgrades(cx: &Context, #[arg(flatten)] pip: Pip) -> Result<Value> {
    pip.outdated(cx).map(Value::from)
}

/// Tells whether a package is outdated.
#[function]
pub fn upgrade_available(
    cx: &Context,
    /// The package.
    pkg: String,
    #[arg(flatten)] pip: Pip,
) -> Result<bool> {
    Ok(pip.outdated(cx)?.keys().any(|name| normalized(name) == normalized(&pkg)))
}

/// Upgrades every outdated package.
#[function]
pub fn upgrade(cx: &Context, #[arg(flatten)] pip: Pip) -> Result<Map> {
    pip.upgrade(cx, pip.outdated(cx)?.into_keys())
}

#[derive(Args)]
pub struct Prereleases {
    /// Includes alpha releases.
    #[arg(keyword)]
    include_alpha: bool,
    /// Includes beta releases.
    #[arg(keyword)]
    include_beta: bool,
    /// Includes release candidates.
    #[arg(keyword)]
    include_rc: bool,
}

/// Lists the versions of a package that can be installed, oldest first, or gives null.
#[function]
pub fn list_all_versions(
    cx: &Context,
    /// The package.
    pkg: String,
    #[arg(flatten)] pip: Pip,
    #[arg(flatten)] prereleases: Prereleases,
    #[arg(flatten)] sources: Sources,
) -> Result<Option<List>> {
    let is_wanted = |version: &&Version| match version.pre().map(|pre| pre.kind) {
        Some(PrereleaseKind::Alpha) => prereleases.include_alpha,
        Some(PrereleaseKind::Beta) => prereleases.include_beta,
        Some(PrereleaseKind::Rc) => prereleases.include_rc,
        None => !version.is_dev(),
    };
    let versions = pip.available(cx, &pkg, &sources)?;
    let versions: List = versions.iter().filter(is_wanted).map(Version::to_string).collect();
    Ok((!versions.is_empty()).then_some(versions))
}

/// Gives the standard spelling of a package's name.
#[function]
pub fn normalize(
    /// The name.
    name: String,
) -> String {
    normalized(&name)
}

/// Gives the version of pip.
#[function]
pub fn version(cx: &Context, #[arg(flatten)] pip: Pip) -> Result<Option<String>> {
    let banner = pip.command(cx, "--version")?.succeed()?.text();
    Ok(banner.split_whitespace().nth(1).map(String::from))
}
