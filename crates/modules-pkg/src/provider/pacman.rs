//! The provider for Arch Linux.

use std::path::Path;
use std::sync::Arc;

use brine_function::prelude::*;

use super::{
    Available, Direction, Group, PackageFile, Profile, Provider, Refreshed, Removal, Step, Versions,
};
use crate::inventory::Inventory;
use crate::options::Options;
use crate::request::{Wanted, names, wildcard_matches};
use crate::tool::Tool;
use crate::version::Scheme;

pub struct Pacman;

impl Provider for Pacman {
    fn profile(&self) -> Profile {
        Profile {
            name: "pacman",
            scheme: Scheme::Pacman,
            configuration: &["/etc/pacman.conf", "/etc/pacman.d"],
        }
    }

    fn inventory(&self, cx: &Context) -> Result<Arc<Inventory>> {
        let package =
            |line: &str| line.split_once(' ').map(|(name, version)| (name.into(), version.into()));
        super::listed_inventory::<Self>(cx, || {
            Ok(query(cx, "--query").read()?.lines().filter_map(package).collect())
        })
    }

    fn providers_of(&self, cx: &Context, capability: &str) -> Result<Vec<String>> {
        query(cx, "--query").args(["--quiet", capability]).lines()
    }

    fn refresh(&self, cx: &Context, options: &Options) -> Result<Refreshed> {
        let report = transaction(cx, "--sync", options).arg("--refresh").read()?;
        let state = |line: &str| {
            let (name, state) = line.strip_prefix(' ')?.split_once(' ')?;
            Some((name.to_owned(), !state.contains("up to date")))
        };
        Ok(Refreshed::new(report.lines().filter_map(state).collect::<Map>()))
    }

    fn available(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Available> {
        let mut available = Available::new();
        for line in query(cx, "--sync").arg("--list").args(options.repositories()).read()?.lines() {
            // Only the first repository that has a package counts.
            if let [_, name, version, ..] = *line.split(' ').collect::<Vec<_>>()
                && (names.is_empty() || names.iter().any(|wanted| wildcard_matches(wanted, name)))
            {
                available.entry(name.into()).or_insert_with(|| vec![version.into()]);
            }
        }
        Ok(available)
    }

    fn upgrades(&self, cx: &Context, _options: &Options) -> Result<Versions> {
        let upgrade = |line: &str| match *line.split(' ').collect::<Vec<_>>() {
            [name, _, "->", version] => Some((name.into(), version.into())),
            _ => None,
        };
        Ok(query(cx, "--query").arg("--upgrades").read()?.lines().filter_map(upgrade).collect())
    }

    fn install(&self, cx: &Context, steps: &[Step], options: &Options) -> Result<()> {
        let from_files = steps.iter().any(|step| step.file.is_some());
        let repository = options.repositories().next().filter(|_| !from_files);
        let prefix = repository.map(|repository| format!("{repository}/")).unwrap_or_default();
        // Arch does not support installing from newer lists than the rest of the system came from.
        transaction(cx, if from_files { "--upgrade" } else { "--sync" }, options)
            .flag("--sysupgrade", !from_files && options.sysupgrade == Some(true))
            .flag("--needed", steps.iter().all(|step| step.direction != Direction::Reinstall))
            .flag("--downloadonly", options.downloadonly)
            .args(steps.iter().map(|step| prefix.clone() + &step.operand()))
            .transact()
    }

    fn remove(
        &self,
        cx: &Context,
        packages: &[Wanted],
        how: Removal,
        options: &Options,
    ) -> Result<()> {
        let removal = transaction(cx, "--remove", options).flag("-sc", how == Removal::Purge);
        removal.args(names(packages)).transact()
    }

    fn upgrade(&self, cx: &Context, names: &[&str], options: &Options) -> Result<()> {
        transaction(cx, "--sync", options)
            .arg(if names.is_empty() { "--sysupgrade" } else { "--needed" })
            .flag("--downloadonly", options.downloadonly)
            .args(names)
            .transact()
    }

    fn unneeded(&self, cx: &Context) -> Result<Vec<String>> {
        query(cx, "--query").args(["--deps", "--unrequired", "--quiet"]).lines()
    }

    fn inspect(&self, cx: &Context, file: &Path) -> Result<PackageFile> {
        let report =
            Tool::new(cx, "pacman").args(["--query", "--info", "--file"]).arg(file).read()?;
        let field = |name: &str| {
            let mut fields = report.lines().filter_map(|line| line.split_once(" : "));
            fields
                .find(|(key, _)| key.trim() == name)
                .map(|(_, value)| value.to_owned())
                .unwrap_or_default()
        };
        Ok(PackageFile {
            name: field("Name"),
            version: field("Version"),
            arch: field("Architecture"),
        })
    }

    fn owner(&self, cx: &Context, path: &str) -> Result<Option<String>> {
        Ok(query(cx, "--query").args(["--quiet", "--owns", path]).lines()?.into_iter().next())
    }

    fn files(&self, cx: &Context, package: &str) -> Result<Vec<String>> {
        query(cx, "--query").args(["--quiet", "--list", package]).lines()
    }

    fn group(&self, cx: &Context, name: &str, _options: &Options) -> Result<Group> {
        let default = query(cx, "--sync").args(["--quiet", "--groups", name]).lines()?;
        if default.is_empty() {
            bail!("there is no group `{name}`");
        }
        Ok(Group { name: name.into(), default, ..Group::default() })
    }
}

/// pacman exits with 1 when a query finds nothing.
fn query<'a>(cx: &'a Context, operation: &str) -> Tool<'a> {
    Tool::new(cx, "pacman").arg(operation).accepting(&[1])
}

fn transaction<'a>(cx: &'a Context, operation: &str, options: &Options) -> Tool<'a> {
    let tool = Tool::new(cx, "pacman").args([operation, "--noconfirm", "--noprogressbar"]);
    tool.waiting_while(&["unable to lock database"]).with(options)
}
