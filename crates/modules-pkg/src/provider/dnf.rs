//! The provider for the Red Hat family: dnf 5, dnf, tdnf or yum, whichever is there.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::{
    Available, Direction, Group, Holding, Holds, PackageFile, Profile, Provider, Refreshed,
    Removal, Step, Versions, collect_available, rpm,
};
use crate::inventory::change;
use crate::options::Options;
use crate::repo::{self, Repositories};
use crate::request::Wanted;
use crate::tool::Tool;
use crate::version::Scheme;

pub struct Dnf;

impl Provider for Dnf {
    rpm::answered_by_rpm!();

    fn profile(&self) -> Profile {
        Profile { name: "dnf", scheme: Scheme::Rpm, configuration: &["/etc/yum.repos.d"] }
    }

    fn refresh(&self, cx: &Context, options: &Options) -> Result<Refreshed> {
        tool(cx, options)?.args(["--quiet", "clean", "expire-cache"]).read()?;
        let output = tool(cx, options)?.args(["--quiet", "check-update"]).output()?;
        // One broken repository need not stop an installation from the others.
        Ok(match output.code {
            0 => Refreshed::new(()),
            100 => Refreshed::new(true),
            _ => {
                Refreshed { report: false.into(), unreachable: vec![output.failure().to_string()] }
            }
        })
    }

    fn available(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Available> {
        let section = if program(cx)? == "dnf5" { "--available" } else { "available" };
        let list = tool(cx, options)?.args(["--quiet", "list", "--showduplicates", section]);
        listed(cx, list.args(names))
    }

    fn upgrades(&self, cx: &Context, options: &Options) -> Result<Versions> {
        let section = if program(cx)? == "dnf5" { "--upgrades" } else { "updates" };
        let list = tool(cx, options)?
            .args(["--quiet", "list", section])
            .flag("--security", options.security);
        Ok(super::newest(listed(cx, list)?))
    }

    fn install(&self, cx: &Context, steps: &[Step], options: &Options) -> Result<()> {
        let actions = [
            (Direction::Forward, "install"),
            (Direction::Downgrade, "downgrade"),
            (Direction::Reinstall, "reinstall"),
        ];
        for (direction, action) in actions {
            let operands: Vec<_> =
                steps.iter().filter(|step| step.direction == direction).map(operand).collect();
            if !operands.is_empty() {
                let replaces = direction == Direction::Forward && program(cx)?.starts_with("dnf");
                transaction(cx, action, options)?
                    .flag("--best", replaces)
                    .flag("--allowerasing", replaces)
                    .args(operands)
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
        let operands =
            packages.iter().map(|package| spec(&package.name, package.version.as_deref()));
        tool(cx, options)?.arg("remove").args(operands).transact()
    }

    fn upgrade(&self, cx: &Context, names: &[&str], options: &Options) -> Result<()> {
        let action =
            if options.minimal && program(cx)? != "dnf5" { "update-minimal" } else { "update" };
        transaction(cx, action, options)?
            .flag("--minimal", options.minimal && action == "update")
            .flag("--security", options.security)
            .arg(format!("--setopt=obsoletes={}", u8::from(options.obsoletes != Some(false))))
            .args(names)
            .transact()
    }

    fn unneeded(&self, cx: &Context) -> Result<Vec<String>> {
        let query = tool(cx, &Options::default())?.args(["--quiet", "repoquery", "--unneeded"]);
        let (report, machine) =
            (query.args(["--queryformat", rpm::FORMAT]).read()?, rpm::Architecture::of(cx));
        Ok(report.lines().filter_map(|line| Some(machine.package(line)?.name)).collect())
    }

    fn downloaded(&self, cx: &Context) -> Result<Vec<(PathBuf, PackageFile)>> {
        let caches = [
            "/var/cache/dnf/*/packages/*.rpm",
            "/var/cache/libdnf5/*/packages/*.rpm",
            "/var/cache/yum/*/*/*/packages/*.rpm",
        ];
        rpm::downloaded(cx, &caches)
    }

    fn group(&self, cx: &Context, name: &str, options: &Options) -> Result<Group> {
        let describe = |name: &str| {
            let report = tool(cx, options)?
                .args(["--quiet", "group", "info", name])
                .accepting(&[1])
                .read()?;
            parse_group(&report).explain(|| format!("there is no group `{name}`"))
        };
        let outer = describe(name)?;
        if !outer.is_environment {
            return Ok(outer);
        }
        let (mandatory, default, optional, conditional) = Default::default();
        let members = [&*outer.mandatory, &*outer.default].concat();
        let mut expanded = Group { mandatory, default, optional, conditional, ..outer };
        for inner in members {
            let inner = describe(&inner)?;
            expanded.mandatory.extend(inner.mandatory);
            expanded.default.extend(inner.default);
            expanded.optional.extend(inner.optional);
            expanded.conditional.extend(inner.conditional);
        }
        Ok(expanded)
    }

    fn holding(&self) -> Result<&'static dyn Holding> {
        Ok(&Dnf)
    }

    fn repositories(&self) -> Result<&'static dyn Repositories> {
        Ok(&repo::RepoFiles::Yum)
    }
}

impl Holding for Dnf {
    fn holds(&self, cx: &Context) -> Result<Holds> {
        let report =
            versionlock(cx, "list")?.read().explain(|| "holds need the versionlock plugin")?;
        Ok(report.lines().filter_map(locked_name).map(|name| (name.into(), None)).collect())
    }

    fn hold(&self, cx: &Context, package: &Wanted) -> Result<Map> {
        versionlock(cx, "add")?.arg(&package.name).change().map(|()| change("", "hold"))
    }

    fn release(&self, cx: &Context, name: &str) -> Result<Map> {
        // yum deletes by the whole entry.
        let report =
            if program(cx)? == "yum" { versionlock(cx, "list")?.read()? } else { String::new() };
        let entry = report.lines().find(|line| locked_name(line) == Some(name)).unwrap_or(name);
        versionlock(cx, "delete")?.arg(entry).change().map(|()| change("hold", ""))
    }
}

fn program(cx: &Context) -> Result<&'static str> {
    let found =
        ["dnf5", "dnf", "tdnf", "yum"].into_iter().find(|program| cx.which(program).is_some());
    found.explain(|| "the dnf provider needs one of dnf5, dnf, tdnf and yum, and none is installed")
}

/// dnf and yum wait for their lock by themselves.
pub fn tool<'a>(cx: &'a Context, options: &Options) -> Result<Tool<'a>> {
    let only: Vec<_> = options.repositories().collect();
    let tool = Tool::new(cx, program(cx)?).arg("-y").with(options);
    let tool = if only.is_empty() {
        tool.each("--disablerepo", &*options.disablerepo).each("--enablerepo", &*options.enablerepo)
    } else {
        tool.arg("--disablerepo=*").each("--enablerepo", only)
    };
    let CommaList(settings) = Value::from(&*options.setopt).parse()?;
    Ok(tool
        .each("--disableexcludes", &options.disableexcludes)
        .each("--exclude", &*options.exclude)
        .each("--setopt", settings))
}

fn transaction<'a>(cx: &'a Context, action: &str, options: &Options) -> Result<Tool<'a>> {
    let weak =
        options.install_recommends.map(|wanted| format!("install_weak_deps={}", u8::from(wanted)));
    let tool = tool(cx, options)?.each("--setopt", weak).flag("--nogpgcheck", options.skip_verify);
    Ok(tool.arg(action).flag("--downloadonly", options.downloadonly))
}

fn versionlock<'a>(cx: &'a Context, action: &str) -> Result<Tool<'a>> {
    Ok(tool(cx, &Options::default())?.args(["--quiet", "versionlock", action]))
}

fn operand(step: &Step) -> String {
    if step.file.is_some() { step.operand() } else { spec(&step.name, step.version.as_deref()) }
}

/// `name-version.arch`
fn spec(name: &str, version: Option<&str>) -> String {
    match (version, rpm::split_arch(name)) {
        (None, _) => name.into(),
        (Some(version), Some((bare, arch))) => format!("{bare}-{version}.{arch}"),
        (Some(version), None) => format!("{name}-{version}"),
    }
}

fn listed(cx: &Context, list: Tool<'_>) -> Result<Available> {
    let output = list.output()?;
    if !output.success() && !output.error_text().to_lowercase().contains("no match") {
        return Err(output.failure());
    }
    let machine = rpm::Architecture::of(cx);
    let report = output.text();
    let found = parse_list(&report)
        .into_iter()
        .map(|(name, version)| (machine.normalize(name).into(), version.into()));
    Ok(collect_available(Scheme::Rpm, found))
}

/// Reads rows of `name.arch version repository`, which yum wraps where they are long.
fn parse_list(report: &str) -> Vec<(&str, &str)> {
    let words: Vec<_> = report.split_whitespace().collect();
    let is_row = |name, version: &str| rpm::split_arch(name).is_some() && version.contains('-');
    let pairs = words.iter().zip(words.iter().skip(1));
    pairs
        .filter(|(name, version)| is_row(name, version))
        .map(|(name, version)| (*name, rpm::plain_version(version)))
        .collect()
}

/// The package in a line of `versionlock list`, as dnf 5, dnf or yum writes it.
fn locked_name(line: &str) -> Option<&str> {
    if let Some(name) = line.strip_prefix("Package name: ") {
        return Some(name.trim());
    }
    let entry = Some(line).filter(|line| line.contains(':') && !line.contains([' ', '!']))?;
    let name = entry.rsplitn(3, '-').nth(2)?;
    Some(crate::version::without_epoch(name))
}

fn parse_group(report: &str) -> Option<Group> {
    let mut group = Group::default();
    let mut heading = String::new();
    for line in report.lines() {
        let (key, value) = line.split_once(':').unwrap_or(("", line));
        if !key.trim().is_empty() {
            heading = key.trim().to_lowercase();
        }
        let value = value.trim().trim_start_matches(['=', '+', '-']).to_owned();
        group.is_environment |= heading.ends_with("groups");
        match heading.split([' ', '-']).collect::<Vec<_>>()[..] {
            _ if value.is_empty() => {}
            [.., "id"] => group.id = Some(value),
            [.., "group" | "name"] => group.name = value,
            ["description"] => group.description += &value,
            ["mandatory" | "required", _] => group.mandatory.push(value),
            ["default", _] => group.default.push(value),
            ["optional", _] => group.optional.push(value),
            ["conditional", _] => group.conditional.push(value),
            _ => {}
        }
    }
    Some(group).filter(|group| !group.name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_wrapped_rows() {
        let report = "Available Packages\nbash.x86_64  5.1.8-6.el9  baseos\nvery-long.noarch\n    2:1.0-1   epel\n";
        assert_eq!(
            parse_list(report),
            [("bash.x86_64", "5.1.8-6.el9"), ("very-long.noarch", "2:1.0-1")]
        );
    }

    #[test]
    fn reads_the_locks_of_each_generation() {
        for line in
            ["0:vim-common-7.4-8.el7.*", "vim-common-2:8.2-20.el9.*", "Package name: vim-common"]
        {
            assert_eq!(locked_name(line), Some("vim-common"));
        }
        assert_eq!(locked_name("evr = 2:9.1-1.fc41"), None);
    }

    #[test]
    fn reads_a_group_of_dnf_5() {
        let report = "Id                   : editors\nName                 : Editors\n\
                      Mandatory packages   : nano\n                     : vim\nOptional packages    : joe\n";
        let group = parse_group(report).unwrap();
        assert_eq!(
            (group.mandatory, group.optional),
            (vec!["nano".into(), "vim".into()], vec!["joe".to_owned()])
        );
    }
}
