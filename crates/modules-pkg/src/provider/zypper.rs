//! The provider for SUSE.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs::read_text;

use super::{
    Available, Direction, Holding, Holds, PackageFile, Profile, Provider, Refreshed, Removal, Step,
    Versions, collect_available, rpm,
};
use crate::inventory::change;
use crate::options::Options;
use crate::repo::{self, Repositories};
use crate::request::Wanted;
use crate::tool::Tool;
use crate::version::Scheme;

const LOCKS: &str = "/etc/zypp/locks";
/// Statuses that only give news: updates are waiting, or a reboot or restart is due.
const NEWS: &[i32] = &[100, 101, 102, 103];
const NEWS_OR_SKIPPED_REPOSITORY: &[i32] = &[100, 101, 102, 103, 106];
const NOTHING_FOUND_OR_SKIPPED_REPOSITORY: &[i32] = &[104, 106];

pub struct Zypper;

impl Provider for Zypper {
    rpm::answered_by_rpm!();

    fn profile(&self) -> Profile {
        Profile { name: "zypper", scheme: Scheme::Rpm, configuration: &["/etc/zypp/repos.d"] }
    }

    fn refresh(&self, cx: &Context, options: &Options) -> Result<Refreshed> {
        let report = tool(cx, options).args(["refresh", "--force"]).read()?;
        let fetched = report
            .lines()
            .filter_map(|line| line.strip_prefix("Building repository '")?.split_once('\''));
        Ok(Refreshed::new(fetched.map(|(name, _)| (name, true)).collect::<Map>()))
    }

    fn available(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Available> {
        let bare = names.iter().map(|name| rpm::split_arch(name).map_or(*name, |(bare, _)| bare));
        let search =
            query(cx, options).args(["search", "--details", "--match-exact", "--type=package"]);
        let report = search.each("--repo", options.repositories()).args(bare).read()?;
        let offered = elements(&report, "solvable")
            .filter(|found| attribute(found, "repository") != Some("(System Packages)"));
        Ok(collect_available(Scheme::Rpm, packages(cx, offered)))
    }

    fn upgrades(&self, cx: &Context, options: &Options) -> Result<Versions> {
        let report =
            query(cx, options).arg("list-updates").each("--repo", options.repositories()).read()?;
        Ok(packages(cx, elements(&report, "update")).into_iter().collect())
    }

    fn install(&self, cx: &Context, steps: &[Step], options: &Options) -> Result<()> {
        let (forward, forced): (Vec<_>, Vec<_>) =
            steps.iter().partition(|step| step.direction == Direction::Forward);
        for (steps, force) in [(forward, false), (forced, true)] {
            if !steps.is_empty() {
                transaction(cx, "install", options)
                    .arg(if options.resolve_capabilities && !force {
                        "--capability"
                    } else {
                        "--name"
                    })
                    .flag("--force", force)
                    .each("--from", options.repositories())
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
        _how: Removal,
        options: &Options,
    ) -> Result<()> {
        tool(cx, options)
            .args(["--no-refresh", "remove"])
            .args(packages.iter().map(Wanted::to_string))
            .transact()
    }

    fn upgrade(&self, cx: &Context, names: &[&str], options: &Options) -> Result<()> {
        let upgrade = if names.is_empty() && options.dist_upgrade == Some(true) {
            let upgrade =
                transaction(cx, "dist-upgrade", options).each("--from", options.repositories());
            upgrade.flag("--no-allow-vendor-change", options.novendorchange)
        } else {
            transaction(cx, "update", options).each("--repo", options.repositories())
        };
        upgrade.args(names).transact()
    }

    fn downloaded(&self, cx: &Context) -> Result<Vec<(PathBuf, PackageFile)>> {
        rpm::downloaded(
            cx,
            &["/var/cache/zypp/packages/*/*.rpm", "/var/cache/zypp/packages/*/*/*.rpm"],
        )
    }

    fn holding(&self) -> Result<&'static dyn Holding> {
        Ok(&Zypper)
    }

    fn repositories(&self) -> Result<&'static dyn Repositories> {
        Ok(&repo::RepoFiles::Zypper)
    }
}

impl Holding for Zypper {
    fn holds(&self, _cx: &Context) -> Result<Holds> {
        let lock = |record: &str| {
            let field =
                |name| record.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            let version =
                field("version:").map(|version| version.trim_start_matches(['=', ' ']).into());
            let name = field("solvable_name:")
                .filter(|_| field("type:").is_none_or(|kind| kind == "package"))?;
            Some((name.to_owned(), version))
        };
        Ok(read_text(LOCKS)?.split("\n\n").filter_map(lock).collect())
    }

    fn hold(&self, cx: &Context, package: &Wanted) -> Result<Map> {
        tool(cx, &Options::default()).arg("addlock").arg(package.to_string()).change()?;
        Ok(change("", "hold"))
    }

    fn release(&self, cx: &Context, name: &str) -> Result<Map> {
        let lock =
            Wanted { version: self.holds(cx)?.remove(name).flatten(), ..Wanted::named(name) };
        tool(cx, &Options::default()).arg("removelock").arg(lock.to_string()).change()?;
        Ok(change("hold", ""))
    }

    fn is_by_version(&self) -> bool {
        true
    }
}

pub fn tool<'a>(cx: &'a Context, options: &Options) -> Tool<'a> {
    Tool::new(cx, "zypper")
        .arg("--non-interactive")
        .flag("--no-gpg-checks", options.skip_verify)
        .envs([("ZYPP_LOCK_TIMEOUT", crate::tool::LOCK_PATIENCE.as_secs())])
        .accepting(if options.ignore_repo_failure { NEWS_OR_SKIPPED_REPOSITORY } else { NEWS })
        .with(options)
}

fn query<'a>(cx: &'a Context, options: &Options) -> Tool<'a> {
    tool(cx, options)
        .args(["--no-refresh", "--xmlout"])
        .accepting(NOTHING_FOUND_OR_SKIPPED_REPOSITORY)
}

fn transaction<'a>(cx: &'a Context, action: &str, options: &Options) -> Tool<'a> {
    tool(cx, options)
        .args(["--no-refresh", action, "--auto-agree-with-licenses"])
        .flag("--download-only", options.downloadonly)
        .flag("--no-recommends", options.no_recommends || options.install_recommends == Some(false))
        .flag("--recommends", options.install_recommends == Some(true))
}

fn packages<'a>(cx: &Context, elements: impl Iterator<Item = &'a str>) -> Vec<(String, String)> {
    let machine = rpm::Architecture::of(cx);
    let package = |element| {
        let fields =
            ["name", "edition", "arch"].map(|name| attribute(element, name).unwrap_or_default());
        machine.package(&fields.join(" ")).map(|found| (found.name, found.version))
    };
    elements.filter_map(package).collect()
}

/// The attributes of each XML element with this tag.
fn elements<'a>(xml: &'a str, tag: &'a str) -> impl Iterator<Item = &'a str> {
    xml.split('<')
        .filter_map(move |element| element.strip_prefix(tag))
        .filter(|rest| rest.starts_with(' '))
}

/// Names and versions have no characters that XML escapes.
fn attribute<'a>(element: &'a str, name: &str) -> Option<&'a str> {
    element.split_once(&format!(" {name}=\""))?.1.split('"').next()
}
