//! What is asked of dpkg itself: selections, holds and the details of packages.

use std::collections::BTreeSet;
use std::fs;

use brine_function::prelude::*;

use super::{Apt, Database, tool};
use crate::inventory::change;
use crate::provider::{Holding, Holds};
use crate::request::{Wanted, operand};

impl Holding for Apt {
    fn holds(&self, cx: &Context) -> Result<Holds> {
        let database = Database::current(cx)?;
        let held = database.selections.iter().filter(|(_, wanted)| *wanted == "hold");
        Ok(held.map(|(name, _)| (name.to_string(), None)).collect())
    }

    fn hold(&self, cx: &Context, package: &Wanted) -> Result<Map> {
        if Database::current(cx)?.selections.contains_key(&*package.name) {
            return select(cx, &package.name, "hold");
        }
        // dpkg passes over a package that it has never seen, unless apt introduces it.
        tool(cx, "apt-mark").args(["hold", &package.name]).change()?;
        Ok(change((), "hold"))
    }

    fn release(&self, cx: &Context, name: &str) -> Result<Map> {
        if Database::current(cx)?.inventory.installed.contains(name) {
            return select(cx, name, "install");
        }
        tool(cx, "apt-mark").args(["unhold", name]).change()?;
        Ok(change("hold", "install"))
    }

    fn yields_to_install(&self) -> bool {
        true
    }
}

/// Sets what is wanted of a package, and returns the old and the new selection.
pub fn select(cx: &Context, name: &str, selection: &str) -> Result<Map> {
    let selected = || {
        let database = Database::current(cx)?;
        Ok::<_, Diagnostic>(database.selections.get(database.normalize(name)).cloned())
    };
    let old = selected()?;
    let line = format!("{} {selection}\n", operand(name)?);
    tool(cx, "dpkg").arg("--set-selections").stdin(line).change()?;
    if selected()?.as_deref() != Some(selection) {
        bail!("dpkg does not know the package `{name}`, so it cannot select it for `{selection}`");
    }
    Ok(change(old, selection))
}

/// Each key of [`describe`], with the `dpkg-query` field behind it.
const DETAILS: [(&str, &str); 17] = [
    ("package", "Package"),
    ("revision", "binary:Revision"),
    ("architecture", "Architecture"),
    ("maintainer", "Maintainer"),
    ("summary", "Summary"),
    ("source", "source:Package"),
    ("version", "Version"),
    ("section", "Section"),
    ("size", "Size"),
    ("MD5", "MD5sum"),
    ("SHA1", "SHA1"),
    ("SHA256", "SHA256"),
    ("origin", "Origin"),
    ("homepage", "Homepage"),
    ("status", "db:Status-Abbrev"),
    ("install_date", "db-fsys:Last-Modified"),
    ("description", "Description"),
];

/// What dpkg knows of these packages, or of all, under dpkg's names for it.
pub fn describe(cx: &Context, names: &[&str]) -> Result<Map> {
    let format: String = DETAILS.iter().map(|(_, field)| format!("${{{field}}}\x1f")).collect();
    let query = tool(cx, "dpkg-query").arg("--show").arg(format!("--showformat={format}\x1e"));
    let report = query.args(names).read()?;
    let mut packages = Map::new();
    for record in report.split('\x1e') {
        let mut details = Map::new();
        for ((key, _), value) in DETAILS.iter().zip(record.split('\x1f')) {
            match (*key, value.trim()) {
                ("description", _) => details.insert(key, format!("{value}\n")),
                (_, "") => None,
                ("install_date", seconds) => {
                    let time = seconds.parse().ok().map(crate::machine::utc_time);
                    details.insert(key, time.map(|time| time + "Z"))
                }
                (_, value) => details.insert(key, value),
            };
        }
        let Some(name) = details.get_str("package").map(String::from) else { continue };
        details.extend(licences(&name).map(|licences| ("license", licences)));
        packages.insert(name, details);
    }
    Ok(packages)
}

fn licences(package: &str) -> Option<String> {
    let copyright = fs::read(format!("/usr/share/doc/{package}/copyright")).ok()?;
    let copyright = String::from_utf8_lossy(&copyright);
    let named = copyright.lines().filter_map(|line| line.strip_prefix("License:"));
    let licences: BTreeSet<_> = named.map(str::trim).collect();
    Some(crate::request::listed(licences)).filter(|text| !text.is_empty())
}

/// The installed packages among those that [`describe`] gave, under the keys that all providers share.
pub fn installed_details(described: Map) -> Map {
    let rename = |(key, value): (&Value, &Value)| {
        let key = match key.as_str()? {
            "package" => "name",
            "origin" => "vendor",
            "section" => "group",
            "maintainer" => "packager",
            "homepage" => "url",
            "status" => return None,
            same => same,
        };
        Some((Value::from(key), value.clone()))
    };
    let installed = |(name, details): (Value, Value)| {
        let details = details.as_map()?;
        let is_installed = details.get_str("status")?.chars().nth(1) == Some('i');
        is_installed.then(|| (name, details.iter().filter_map(rename).collect::<Map>()))
    };
    described.into_iter().filter_map(installed).collect()
}

/// Selects packages for installation again, and returns those that are no longer to be purged.
pub fn unpurge(cx: &Context, names: &[String]) -> Result<Map> {
    let before = Database::current(cx)?;
    for name in names {
        select(cx, name, "install")?;
    }
    Ok(Database::current(cx)?
        .inventory
        .purge_desired
        .changes_since(&before.inventory.purge_desired))
}
