//! What is asked of rpm itself, for the providers that are built on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_function::prelude::*;

use super::{PackageFile, Verification};
use crate::inventory::Inventory;
use crate::machine::utc_time;
use crate::tool::Tool;

/// The query format that [`Architecture::package`] reads.
pub const FORMAT: &str = "%{name} %{epoch}:%{version}-%{release} %{arch}\n";

/// Architectures whose packages stand in for each other.
const FAMILIES: [&[&str]; 4] = [
    &["x86_64", "x86_64_v2", "x86_64_v3", "x86_64_v4", "amd64", "ia32e"],
    &["i386", "i486", "i586", "i686", "athlon", "geode"],
    &["armv5tel", "armv5tejl", "armv6l", "armv6hl", "armv7l", "armv7hl", "armv7hnl"],
    &["aarch64", "arm64"],
];
const OTHERS: [&str; 9] =
    ["noarch", "ppc", "ppc64", "ppc64le", "s390", "s390x", "riscv64", "sparc64", "ia64"];

/// The methods of [`super::Provider`] that rpm answers, whichever package manager is above it.
macro_rules! answered_by_rpm {
    () => {
        fn inventory(&self, cx: &Context) -> Result<std::sync::Arc<$crate::inventory::Inventory>> {
            rpm::inventory(cx)
        }

        fn normalize<'a>(&self, cx: &Context, name: &'a str) -> Result<&'a str> {
            Ok(rpm::Architecture::of(cx).normalize(name))
        }

        fn providers_of(&self, cx: &Context, capability: &str) -> Result<Vec<String>> {
            rpm::providers_of(cx, capability)
        }

        fn inspect(&self, cx: &Context, file: &std::path::Path) -> Result<PackageFile> {
            rpm::inspect(cx, file)
        }

        fn owner(&self, cx: &Context, path: &str) -> Result<Option<String>> {
            rpm::owner(cx, path)
        }

        fn files(&self, cx: &Context, package: &str) -> Result<Vec<String>> {
            rpm::files(cx, package)
        }

        fn details(&self, cx: &Context, names: &[&str]) -> Result<Map> {
            rpm::details(cx, names)
        }

        fn verify(&self, cx: &Context, names: &[&str], how: &super::Verification) -> Result<Map> {
            rpm::verify(cx, names, how)
        }
    };
}
pub(super) use answered_by_rpm;

/// The machine's own architecture.
pub struct Architecture(Str);

impl Architecture {
    pub fn of(cx: &Context) -> Self {
        Self(cx.grains().text("osarch"))
    }

    pub fn normalize<'a>(&self, name: &'a str) -> &'a str {
        split_arch(name).filter(|(_, arch)| self.is_native(arch)).map_or(name, |(bare, _)| bare)
    }

    /// Reads `name epoch:version-release arch`.
    pub fn package(&self, line: &str) -> Option<PackageFile> {
        let [name, version, arch] = *line.split_whitespace().collect::<Vec<_>>() else {
            return None;
        };
        let name = if self.is_native(arch) { name.into() } else { format!("{name}.{arch}") };
        Some(PackageFile { name, version: plain_version(version).into(), arch: arch.into() })
    }

    fn is_native(&self, arch: &str) -> bool {
        [&*self.0, "noarch", "(none)"].contains(&arch)
            || FAMILIES.iter().any(|family| family.contains(&arch) && family.contains(&&*self.0))
    }
}

pub fn split_arch(name: &str) -> Option<(&str, &str)> {
    let is_known =
        |arch| OTHERS.contains(&arch) || FAMILIES.iter().any(|family| family.contains(&arch));
    name.rsplit_once('.').filter(|(_, arch)| is_known(arch))
}

/// Without an epoch of zero.
pub fn plain_version(version: &str) -> &str {
    version.trim_start_matches("(none):").trim_start_matches("0:")
}

pub fn inventory(cx: &Context) -> Result<Arc<Inventory>> {
    super::listed_inventory::<Architecture>(cx, || {
        let all = packages(cx, query(cx).arg("--all"))?.into_iter();
        // rpm lists the keys that it trusts as packages.
        Ok(all
            .filter(|found| found.name != "gpg-pubkey")
            .map(|found| (found.name, found.version))
            .collect())
    })
}

pub fn providers_of(cx: &Context, capability: &str) -> Result<Vec<String>> {
    let found = packages(cx, query(cx).args(["--whatprovides", capability]).accepting(&[1]))?;
    Ok(found.into_iter().map(|package| package.name).collect())
}

pub fn inspect(cx: &Context, file: &Path) -> Result<PackageFile> {
    let found = packages(cx, query(cx).args(["--nomanifest", "--package"]).arg(file))?.pop();
    found.explain(|| format!("{} holds no package", file.display()))
}

/// The package files that match these wildcards.
pub fn downloaded(cx: &Context, patterns: &[&str]) -> Result<Vec<(PathBuf, PackageFile)>> {
    let files = patterns.iter().flat_map(brine_host::fs::glob);
    files.map(|file| Ok((file.clone(), inspect(cx, &file)?))).collect()
}

pub fn owner(cx: &Context, path: &str) -> Result<Option<String>> {
    Ok(packages(cx, query(cx).args(["--file", path]).accepting(&[1]))?
        .pop()
        .map(|package| package.name))
}

pub fn files(cx: &Context, package: &str) -> Result<Vec<String>> {
    let mut files = query(cx).args(["--list", package]).lines()?;
    files.retain(|file| file.starts_with('/'));
    Ok(files)
}

pub fn details(cx: &Context, names: &[&str]) -> Result<Map> {
    const DETAILS: [(&str, &str); 17] = [
        ("name", "name"),
        ("version", "version"),
        ("release", "release"),
        ("epoch", "epoch"),
        ("arch", "arch"),
        ("vendor", "vendor"),
        ("group", "group"),
        ("size", "longsize"),
        ("license", "license"),
        ("source_rpm", "sourcerpm"),
        ("build_host", "buildhost"),
        ("build_date", "buildtime"),
        ("install_date", "installtime"),
        ("packager", "packager"),
        ("url", "url"),
        ("summary", "summary"),
        ("description", "description"),
    ];
    let format: String = DETAILS.iter().map(|(_, tag)| format!("%{{{tag}}}\x1f")).collect();
    let query = query(cx).arg("--queryformat").arg(format + "\x1e").flag("--all", names.is_empty());
    let mut packages = Map::new();
    for record in query.args(names).read()?.split_terminator('\x1e') {
        let mut details = Map::new();
        for ((key, _), value) in
            DETAILS.iter().zip(record.split('\x1f')).filter(|(_, value)| *value != "(none)")
        {
            match value.parse::<i64>() {
                Ok(seconds) if key.ends_with("_date") => {
                    details.insert(key, utc_time(seconds) + "Z");
                    details.insert(format!("{key}_time_t"), seconds)
                }
                _ => details.insert(key, value),
            };
        }
        packages.extend(details.remove("name").map(|name| (name, details)));
    }
    Ok(packages)
}

pub fn verify(cx: &Context, names: &[&str], how: &Verification) -> Result<Map> {
    if let Some(option) = how.verify_options.0.iter().find(|option| !option.starts_with("no")) {
        bail!("`{option}` is not one of the `no...` options of `rpm --verify`");
    }
    let options = how.verify_options.0.iter().map(|option| format!("--{option}"));
    let output = Tool::new(cx, "rpm")
        .arg("--verify")
        .args(options)
        .flag("--all", names.is_empty())
        .args(names)
        .output()?;
    if !output.success() && output.stdout.is_empty() {
        return Err(output.failure());
    }
    let is_ignored = |file: &Map| {
        file.get_str("type")
            .is_some_and(|kind| how.ignore_types.0.iter().any(|ignored| ignored == kind))
    };
    Ok(output
        .text()
        .lines()
        .filter_map(altered_file)
        .filter(|(_, file)| !is_ignored(file))
        .collect())
}

/// Reads a line such as `S.5....T.  c /etc/app.conf`.
fn altered_file(line: &str) -> Option<(&str, Map)> {
    const TESTS: [&str; 9] = [
        "size",
        "mode",
        "md5sum",
        "device major/minor number",
        "readlink path",
        "user",
        "group",
        "mtime",
        "capabilities",
    ];
    const KINDS: [&str; 5] = ["config", "doc", "ghost", "license", "readme"];
    let (head, path) = line.split_at(line.find(" /").filter(|_| !line.starts_with('\t'))? + 1);
    let mut words = head.split_whitespace();
    let mut file = match words.next()? {
        "missing" => map! { "missing" => true },
        results => {
            let failed = TESTS
                .iter()
                .zip(results.chars())
                .filter(|(_, result)| result.is_ascii_alphanumeric());
            map! { "mismatch" => failed.map(|(test, _)| test).collect::<List>() }
        }
    };
    let kind = words.next().and_then(|letter| KINDS.iter().find(|kind| kind.starts_with(letter)));
    file.extend(kind.map(|kind| ("type", kind)));
    Some((path, file))
}

fn query(cx: &Context) -> Tool<'_> {
    Tool::new(cx, "rpm").args(["--query", "--nodigest", "--nosignature"])
}

fn packages(cx: &Context, query: Tool<'_>) -> Result<Vec<PackageFile>> {
    let architecture = Architecture::of(cx);
    let report = query.args(["--queryformat", FORMAT]).read()?;
    Ok(report.lines().filter_map(|line| architecture.package(line)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_foreign_packages_carry_their_architecture() {
        let machine = Architecture("x86_64".into());
        let read = |line| machine.package(line).map(|found| (found.name, found.version)).unwrap();
        assert_eq!(
            read("glibc (none):2.34-60.el9 i686"),
            ("glibc.i686".into(), "2.34-60.el9".into())
        );
        assert_eq!(read("vim 10:8.2-1 x86_64_v2"), ("vim".into(), "10:8.2-1".into()));
        assert_eq!(machine.normalize("python3.11"), "python3.11");
        assert_eq!(machine.normalize("tzdata.noarch"), "tzdata");
    }

    #[test]
    fn reads_what_verification_found() {
        let changed = map! { "mismatch" => list!["size", "md5sum", "mtime"], "type" => "config" };
        assert_eq!(altered_file("S.5....T.  c /etc/a b"), Some(("/etc/a b", changed)));
        assert_eq!(
            altered_file("missing     /bin/x"),
            Some(("/bin/x", map! { "missing" => true }))
        );
    }
}
