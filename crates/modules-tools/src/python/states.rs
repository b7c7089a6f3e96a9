//! The `pip` states.

use std::collections::BTreeMap;

use brine_function::prelude::*;
use pep440_rs::Version;

use super::install::{Install, Uninstall};
use super::pip::Pip;
use super::requirement::{Requirement, normalized, with_commas};
use crate::arguments::given;
use crate::report::{checked, without_logins};

/// A package, or a mapping of one to its versions.
pub struct Package(pub String);

impl FromValue for Package {
    const EXPECTED: &'static str = "a package, such as `django >= 4.2`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value.as_map().filter(|map| map.len() == 1).and_then(|map| map.get_index(0)) {
            Some((name, versions)) => Ok(Self(format!("{name} {versions}"))),
            None => value.parse().map(Self),
        }
    }
}

/// Makes sure that Python packages are installed.
#[state(unsupported = "use_wheel no_use_wheel mirrors build download no_install no_download \
        allow_all_external allow_external allow_unverified process_dependency_links")]
pub fn installed(
    cx: &Context,
    /// The package, with versions if wanted: `django >= 4.2, < 5`. Or a path, or an address.
    name: String,
    /// Several packages, in place of `name`.
    #[arg(default)]
    pkgs: Vec<Package>,
    #[arg(flatten)] install: Install,
    #[arg(flatten)] pip: Pip,
) -> Result<Plan> {
    let by_file = !install.requirements.is_empty() || !install.editable.is_empty();
    let mut packages: Vec<_> = pkgs.into_iter().map(|package| package.0).collect();
    let title =
        without_logins(&if packages.is_empty() { name.clone() } else { packages.join(";") });
    if packages.is_empty() && !by_file {
        packages.push(name);
    }
    let wanted: Vec<_> =
        packages.iter().map(|text| Requirement::parse(text)).collect::<Result<_>>()?;
    let before = pip.packages(cx, given(&install.target))?;
    let mut missing = Vec::new();
    for requirement in wanted {
        if !is_met(cx, &requirement, &before, &install, &pip)? {
            missing.push(requirement);
        }
    }
    let titled = |verdict, comment: String| Outcome {
        extra: map! { "name" => &title },
        ..Outcome::new(verdict, comment)
    };
    if missing.is_empty() && !by_file {
        let comment = "All the packages are installed already".to_owned();
        return Ok(Plan::Settled(titled(Verdict::Succeeded, comment)));
    }
    let texts: Vec<_> = missing.iter().map(|package| with_commas(&package.text)).collect();
    let everything = [&texts[..], &install.requirements, &install.editable].concat();
    let everything = without_logins(&everything.join(", "));
    let prediction = titled(Verdict::Pending, format!("pip would install {everything}"));
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        outcome.extra.insert("name", title);
        let output = checked(install.run(cx, &pip, &texts)?)?;
        let after = pip.packages(cx, given(&install.target))?;
        let did_install = after != before || output.text().contains("Successfully installed");
        let is_forced = install.force_reinstall || install.ignore_installed;
        for requirement in &missing {
            let change = match &requirement.name {
                Some(name) => (after.get(name))
                    .filter(|version| is_forced || before.get(name) != Some(version))
                    .map(|version| format!("{name}=={version}")),
                None => Some(format!("{}==???", without_logins(&requirement.text))),
            };
            outcome.changes.extend(change.map(|change| (change, "Installed")));
        }
        if !install.requirements.is_empty() && did_install {
            outcome.changes.insert("requirements", true);
        }
        if !install.editable.is_empty() {
            outcome.changes.insert("editable", true);
        }
        outcome.say(if did_install {
            format!("Installed {everything}")
        } else {
            "pip found nothing to install".to_owned()
        });
        Ok(())
    }))
}

fn is_met(
    cx: &Context,
    requirement: &Requirement,
    installed: &BTreeMap<String, String>,
    install: &Install,
    pip: &Pip,
) -> Result<bool> {
    let found = requirement.name.as_ref().and_then(|name| installed.get_key_value(name));
    let Some((name, version)) = found else { return Ok(false) };
    if install.force_reinstall || install.ignore_installed || !requirement.allows(version) {
        return Ok(false);
    }
    if !install.upgrade {
        return Ok(true);
    }
    let takes_prereleases = install.pre_releases || requirement.names_prerelease();
    let current = version.parse::<Version>().ok();
    Ok(!pip.available(cx, name, &install.sources)?.iter().any(|offered| {
        Some(offered) > current.as_ref()
            && (takes_prereleases || !offered.any_prerelease())
            && requirement.allows(&offered.to_string())
    }))
}

/// Makes sure that a Python package is not installed.
#[state(strict)]
pub fn removed(
    cx: &Context,
    /// The package.
    name: String,
    #[arg(flatten)] uninstall: Uninstall,
) -> Result<Plan> {
    let package = normalized(&name);
    if !uninstall.pip.packages(cx, None)?.contains_key(&package) {
        return Ok(Plan::unchanged(format!("{name} is not installed")));
    }
    Ok(Plan::change(format!("{name} would be removed"), Map::new(), move |cx, outcome| {
        let output = checked(uninstall.run(cx, std::slice::from_ref(&package))?)?;
        // pip succeeds without removing a package that is outside its environment.
        if !output.text().contains("Successfully uninstalled")
            && uninstall.pip.packages(cx, None)?.contains_key(&package)
        {
            bail!("pip left {name} installed: {}", output.text());
        }
        outcome.say(format!("Removed {name}"));
        outcome.changes.insert(name, "Removed");
        Ok(())
    }))
}

/// Makes sure that no Python package is outdated.
#[state(strict)]
pub fn uptodate(
    cx: &Context,
    /// Only names the state.
    #[arg(name = "name")]
    _name: Value,
    #[arg(flatten)] pip: Pip,
) -> Result<Plan> {
    let names: Vec<_> = pip.outdated(cx)?.into_keys().collect();
    if names.is_empty() {
        return Ok(Plan::unchanged("Every package is up to date"));
    }
    let comment = format!("These would be upgraded: {}", names.join(", "));
    Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
        let report = pip.upgrade(cx, names.into_iter())?;
        // Salt gives the whole report of `pip.upgrade` as the changes, unless it failed.
        match report.get_str("comment").filter(|problems| !problems.is_empty()) {
            Some(problems) => {
                outcome.fail(problems);
                outcome.changes =
                    report.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
            }
            None => {
                outcome.say("Upgraded the packages");
                outcome.changes = report;
            }
        }
        Ok(())
    }))
}
