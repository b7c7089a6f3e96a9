//! The provider for Debian and its kin.

mod control;
pub mod dpkg;
pub mod reports;
mod status;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_function::prelude::*;
pub use status::Database;

use super::{
    Available, Direction, Holding, PackageFile, Profile, Provider, Refreshed, Removal, Step,
    Versions, collect_available,
};
use crate::inventory::Inventory;
use crate::options::Options;
use crate::repo::{self, Repositories};
use crate::request::{Wanted, names};
use crate::tool::Tool;
use crate::version::Scheme;

const LISTS: &str = "/var/lib/apt/lists";
const ARCHIVES: &str = "/var/cache/apt/archives";

/// Keeps apt's hooks and the packages' scripts from asking questions.
const UNATTENDED: [(&str, &str); 4] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

pub struct Apt;

/// One of apt's, dpkg's or debconf's programs.
pub fn tool<'a>(cx: &'a Context, program: &str) -> Tool<'a> {
    const BUSY: &[&str] =
        &["Could not get lock", "locked by another process", "lock was locked by"];
    Tool::new(cx, program).envs(UNATTENDED).waiting_while(BUSY)
}

/// Fails unless apt is the machine's provider.
pub fn require(cx: &Context, ability: &str) -> Result<()> {
    let provider = super::current(cx)?;
    if provider.name() == Apt.name() { Ok(()) } else { Err(provider.cannot(ability)) }
}

impl Provider for Apt {
    fn profile(&self) -> Profile {
        Profile {
            name: "apt",
            scheme: Scheme::Dpkg,
            configuration: &[
                "/etc/apt/sources.list",
                "/etc/apt/sources.list.d",
                "/var/lib/dpkg/arch",
            ],
        }
    }

    fn inventory(&self, cx: &Context) -> Result<Arc<Inventory>> {
        Ok(Arc::clone(&Database::current(cx)?.inventory))
    }

    fn normalize<'a>(&self, cx: &Context, name: &'a str) -> Result<&'a str> {
        Ok(if name.contains(':') { Database::current(cx)?.normalize(name) } else { name })
    }

    fn providers_of(&self, cx: &Context, capability: &str) -> Result<Vec<String>> {
        Database::current(cx)?.providers_of(capability)
    }

    fn refresh(&self, cx: &Context, options: &Options) -> Result<Refreshed> {
        let age = || fs::metadata(LISTS).ok()?.modified().ok()?.elapsed().ok();
        if options.cache_valid_time.is_some_and(|valid| age().is_some_and(|age| age < valid)) {
            return Ok(Refreshed::new(Map::new()));
        }
        let report = tool(cx, "apt-get").args(["-q", "update"]).with(options).read()?;
        let failures = report.lines().filter_map(|line| line.strip_prefix("Err:")?.split_once(' '));
        let unreachable = failures.map(|(_, list)| list.into()).collect();
        Ok(Refreshed { report: reports::refreshed(&report).into(), unreachable })
    }

    fn available(&self, cx: &Context, names: &[&str], _options: &Options) -> Result<Available> {
        let action = if names.is_empty() { "dumpavail" } else { "show" };
        // apt fails if it knows none of the names.
        let report = tool(cx, "apt-cache").arg(action).args(names).accepting(&[100]).read()?;
        let database = Database::current(cx)?;
        let found = control::paragraphs(&report)
            .map(|record| control::pick(record, ["Package", "Architecture", "Version"]))
            .filter(|[.., version]| !version.is_empty())
            .map(|[name, arch, version]| (database.name_of(name, arch).into(), version.into()));
        Ok(collect_available(Scheme::Dpkg, found))
    }

    fn candidates(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Versions> {
        let policy = tool(cx, "apt-cache").args(["-q", "policy"]).args(release(options));
        // apt fails on a release that it has no list for, which then offers nothing.
        Ok(reports::candidates(&policy.args(names).accepting(&[100]).read()?))
    }

    fn upgrades(&self, cx: &Context, options: &Options) -> Result<Versions> {
        let action = if options.dist_upgrade.unwrap_or(true) { "dist-upgrade" } else { "upgrade" };
        let report =
            tool(cx, "apt-get").args(["--simulate", action]).args(release(options)).read()?;
        Ok(reports::simulated(&report, "Conf"))
    }

    fn install(&self, cx: &Context, steps: &[Step], options: &Options) -> Result<()> {
        if let Some(answers) = &options.debconf {
            crate::debconf::load(cx, &crate::machine::download(cx, answers, options)?)?;
        }
        let (again, others): (Vec<_>, Vec<_>) =
            steps.iter().partition(|step| step.direction == Direction::Reinstall);
        let from_files = steps.iter().any(|step| step.file.is_some());
        let downgrades = steps.iter().any(|step| step.direction == Direction::Downgrade);
        for (steps, reinstall) in [(others, false), (again, true)] {
            if !steps.is_empty() {
                unpacking(cx, options)
                    .flag("--allow-downgrades", downgrades)
                    .flag("--reinstall", reinstall)
                    .flag("--only-upgrade", options.only_upgrade)
                    .args(release(options).filter(|_| !from_files))
                    .arg("install")
                    .args(steps.iter().map(|step| step.operand()))
                    .transact()?;
            }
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
        let action = if how == Removal::Purge { "purge" } else { "remove" };
        tool(cx, "apt-get")
            .args(["-q", "-y", action])
            .args(names(packages))
            .with(options)
            .transact()
    }

    fn upgrade(&self, cx: &Context, names: &[&str], options: &Options) -> Result<()> {
        let action: &[&str] = match (names, options.dist_upgrade) {
            ([], Some(true)) => &["dist-upgrade"],
            ([], _) => &["upgrade"],
            _ => &["--only-upgrade", "install"],
        };
        unpacking(cx, options).args(release(options)).args(action).args(names).transact()
    }

    fn unneeded(&self, cx: &Context) -> Result<Vec<String>> {
        let report = tool(cx, "apt-get").args(["--simulate", "autoremove"]).read()?;
        Ok(reports::simulated(&report, "Remv").into_keys().collect())
    }

    fn inspect(&self, cx: &Context, file: &Path) -> Result<PackageFile> {
        let report = tool(cx, "dpkg-deb").arg("--field").arg(file).read()?;
        let [name, arch, version] = control::pick(&report, ["Package", "Architecture", "Version"]);
        let name = Database::current(cx)?.name_of(name, arch).into();
        Ok(PackageFile { name, version: version.into(), arch: arch.into() })
    }

    fn downloaded(&self, cx: &Context) -> Result<Vec<(PathBuf, PackageFile)>> {
        let database = Database::current(cx)?;
        // apt names each file after the package in it.
        let package = |path: PathBuf| {
            let stem = path.file_stem()?.to_str()?.replace("%3a", ":");
            let [name, version, arch] = *stem.split('_').collect::<Vec<_>>() else { return None };
            let name = database.name_of(name, arch).into();
            Some((path, PackageFile { name, version: version.into(), arch: arch.into() }))
        };
        Ok(crate::machine::files_in(Path::new(ARCHIVES), &["deb"])?
            .into_iter()
            .filter_map(package)
            .collect())
    }

    fn owner(&self, cx: &Context, path: &str) -> Result<Option<String>> {
        let report = tool(cx, "dpkg").args(["--search", path]).accepting(&[1]).read()?;
        let line = report.lines().find(|line| !line.contains("diversion "));
        Ok(line.and_then(|line| line.split(':').next()).map(String::from))
    }

    fn files(&self, cx: &Context, package: &str) -> Result<Vec<String>> {
        tool(cx, "dpkg").args(["--listfiles", package]).lines()
    }

    fn details(&self, cx: &Context, names: &[&str]) -> Result<Map> {
        dpkg::describe(cx, names).map(dpkg::installed_details)
    }

    fn holding(&self) -> Result<&'static dyn Holding> {
        Ok(&Apt)
    }

    fn repositories(&self) -> Result<&'static dyn Repositories> {
        Ok(&repo::apt::AptSources)
    }
}

/// `apt-get`, ready to install or upgrade without asking.
fn unpacking<'a>(cx: &'a Context, options: &Options) -> Tool<'a> {
    let conffiles: &[&str] = if options.force_conf_new { &["new"] } else { &["old", "def"] };
    tool(cx, "apt-get")
        .args(["-q", "-y"])
        .args(conffiles.iter().map(|keep| format!("-oDPkg::Options::=--force-conf{keep}")))
        .flag("--force-yes", options.force_yes)
        .flag("--allow-downgrades", options.allow_downgrades)
        .flag("--allow-unauthenticated", options.skip_verify)
        .flag("--download-only", options.downloadonly)
        .flag("--install-recommends", options.install_recommends == Some(true))
        .flag("--no-install-recommends", options.install_recommends == Some(false))
        .with(options)
}

fn release(options: &Options) -> impl Iterator<Item = String> {
    options.repositories().map(|release| format!("-oAPT::Default-Release={release}"))
}
