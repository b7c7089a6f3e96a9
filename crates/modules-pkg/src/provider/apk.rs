//! The provider for Alpine Linux.

use std::path::Path;
use std::sync::Arc;

use brine_function::prelude::*;

use super::{
    Available, Direction, PackageFile, Profile, Provider, Refreshed, Removal, Step, Versions,
    collect_available,
};
use crate::inventory::Inventory;
use crate::options::Options;
use crate::request::{Wanted, names};
use crate::tool::{LOCK_PATIENCE, Tool};
use crate::version::Scheme;

/// One record for each package, whose lines start with a letter and a colon.
const DATABASE: &str = "/lib/apk/db/installed";

pub struct Apk;

impl Provider for Apk {
    fn profile(&self) -> Profile {
        Profile {
            name: "apk",
            scheme: Scheme::Apk,
            configuration: &["/etc/apk/repositories", "/etc/apk/repositories.d"],
        }
    }

    fn inventory(&self, cx: &Context) -> Result<Arc<Inventory>> {
        let package =
            |record: &str| Some((field(record, "P:")?.into(), field(record, "V:")?.into()));
        super::listed_inventory::<Self>(cx, || {
            Ok(database()?.split("\n\n").filter_map(package).collect())
        })
    }

    fn providers_of(&self, _cx: &Context, capability: &str) -> Result<Vec<String>> {
        let provides =
            |list: &str| list.split(' ').any(|item| item.split('=').next() == Some(capability));
        packages_where(|record| field(record, "p:").is_some_and(provides))
    }

    fn refresh(&self, cx: &Context, options: &Options) -> Result<Refreshed> {
        let report = tool(cx, "update", options).read()?;
        let repositories =
            report.lines().filter_map(|line| line.strip_suffix(']')?.rsplit_once('['));
        Ok(Refreshed::new(repositories.map(|(_, url)| (url, true)).collect::<Map>()))
    }

    fn available(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Available> {
        let report = tool(cx, "search", options).args(["--all", "--exact"]).args(names).read()?;
        Ok(collect_available(Scheme::Apk, report.lines().filter_map(split_version)))
    }

    fn upgrades(&self, cx: &Context, options: &Options) -> Result<Versions> {
        Ok(parse_upgrades(&tool(cx, "upgrade", options).arg("--simulate").read()?))
    }

    fn install(&self, cx: &Context, steps: &[Step], options: &Options) -> Result<()> {
        if options.downloadonly {
            return Err(self.cannot("download without installing"));
        }
        let (again, others): (Vec<_>, Vec<_>) = steps
            .iter()
            .partition(|step| step.direction == Direction::Reinstall && step.file.is_none());
        if !others.is_empty() {
            let inventory = self.inventory(cx)?;
            let upgrades = others.iter().any(|step| inventory.installed.contains(&step.name));
            let add = tool(cx, "add", options).flag("--upgrade", upgrades);
            add.args(others.iter().map(|step| step.operand())).transact()?;
        }
        if !again.is_empty() {
            tool(cx, "fix", options)
                .arg("--reinstall")
                .args(again.iter().map(|step| &step.name))
                .transact()?;
        }
        Ok(())
    }

    fn remove(
        &self,
        cx: &Context,
        packages: &[Wanted],
        how: Removal,
        options: &Options,
    ) -> Result<()> {
        tool(cx, "del", options)
            .flag("--purge", how == Removal::Purge)
            .args(names(packages))
            .transact()
    }

    fn upgrade(&self, cx: &Context, names: &[&str], options: &Options) -> Result<()> {
        if options.downloadonly {
            return Err(self.cannot("download without installing"));
        }
        tool(cx, "upgrade", options).args(names).transact()
    }

    fn inspect(&self, cx: &Context, file: &Path) -> Result<PackageFile> {
        let info = Tool::new(cx, "tar").arg("-xzOf").arg(file).arg(".PKGINFO").read()?;
        let value = |key| field(&info, key).unwrap_or_default().into();
        Ok(PackageFile {
            name: value("pkgname = "),
            version: value("pkgver = "),
            arch: value("arch = "),
        })
    }

    fn owner(&self, _cx: &Context, path: &str) -> Result<Option<String>> {
        Ok(packages_where(|record| files(record).iter().any(|file| file == path))?.pop())
    }

    fn files(&self, _cx: &Context, package: &str) -> Result<Vec<String>> {
        Ok(database()?
            .split("\n\n")
            .filter(|record| field(record, "P:") == Some(package))
            .flat_map(files)
            .collect())
    }
}

fn tool<'a>(cx: &'a Context, action: &str, options: &Options) -> Tool<'a> {
    Tool::new(cx, "apk")
        .args([action, "--no-progress", "--wait", &LOCK_PATIENCE.as_secs().to_string()])
        .flag("--allow-untrusted", options.skip_verify)
        .each("--repository", options.repositories())
        .with(options)
}

fn database() -> Result<String> {
    let bytes =
        std::fs::read(DATABASE).explain(|| format!("cannot read apk's database {DATABASE}"))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn packages_where(test: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let database = database()?;
    let records = database.split("\n\n").filter(|record| test(record));
    Ok(records.filter_map(|record| field(record, "P:")).map(String::from).collect())
}

fn field<'a>(record: &'a str, key: &str) -> Option<&'a str> {
    record.lines().find_map(|line| line.strip_prefix(key))
}

/// An `F:` line names a folder, and the `R:` lines after it the files in it.
fn files(record: &str) -> Vec<String> {
    let (mut folder, mut files) = ("", Vec::new());
    for line in record.lines() {
        folder = line.strip_prefix("F:").unwrap_or(folder);
        files.extend(
            line.strip_prefix("R:")
                .map(|file| Path::new("/").join(folder).join(file).display().to_string()),
        );
    }
    files
}

/// Splits `py3-yaml-6.0-r1`.
fn split_version(package: &str) -> Option<(String, String)> {
    let (name, version) = package.split_at(package.rmatch_indices('-').nth(1)?.0);
    Some((name.into(), version.trim_start_matches('-').into()))
}

/// Reads lines such as `(1/2) Upgrading musl (1.2.4-r1 -> 1.2.4-r2)`.
fn parse_upgrades(report: &str) -> Versions {
    let upgrade =
        |line: &str| match *line.split_once("Upgrading ")?.1.split(' ').collect::<Vec<_>>() {
            [name, _, "->", version] => {
                Some((name.split('@').next()?.into(), version.trim_end_matches(')').into()))
            }
            _ => None,
        };
    report.lines().filter_map(upgrade).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_apk_prints_and_stores() {
        assert_eq!(split_version("py3-yaml-6.0-r1"), Some(("py3-yaml".into(), "6.0-r1".into())));
        let upgrades = parse_upgrades(
            "(1/1) Upgrading musl@edge (1.2.4-r1 -> 1.2.4-r2)\nOK: 7 MiB in 15 packages",
        );
        assert_eq!(upgrades, [("musl".into(), "1.2.4-r2".into())].into());
        assert_eq!(
            files("P:a\nF:usr\nF:usr/bin\nR:a\nZ:Q1x\nF:etc\nR:a.conf"),
            ["/usr/bin/a", "/etc/a.conf"]
        );
    }
}
