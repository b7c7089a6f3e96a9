//! From release files to the `os*` and `lsb_*` grains.

use brine_value::{List, ListKind, Map, Value};

use super::names;
use super::release_files::ReleaseFiles;

pub fn identify(files: &ReleaseFiles) -> Map {
    let lsb = Lsb::of(files);
    let identity = Identity::of(files, &lsb);
    let mut grains = Map::new();
    grains.insert("os", &identity.os);
    grains.insert("os_family", names::family(&identity.os));
    grains.insert("oscodename", &identity.codename);
    grains.insert("osfullname", &identity.full_name);
    grains.insert("osrelease", &identity.release);
    let lsb_grains = [
        ("lsb_distrib_id", lsb.id),
        ("lsb_distrib_release", lsb.release),
        ("lsb_distrib_codename", lsb.codename),
        ("lsb_distrib_description", lsb.description),
    ];
    grains.extend(lsb_grains.into_iter().filter_map(|(name, value)| Some((name, value?))));
    if !identity.release.is_empty() {
        identity.add_release_parts(&mut grains);
    }
    grains
}

/// What `/etc/lsb-release` says, or else what os-release says in its terms.
struct Lsb<'a> {
    id: Option<&'a str>,
    release: Option<&'a str>,
    codename: Option<&'a str>,
    description: Option<&'a str>,
    /// The vendor in `CPE_NAME` is SUSE or openSUSE.
    suse: bool,
}

impl<'a> Lsb<'a> {
    fn of(files: &'a ReleaseFiles) -> Self {
        let written = |key| files.lsb_release.get(key).and_then(leading_words);
        let mut lsb = Self {
            id: written("DISTRIB_ID"),
            release: written("DISTRIB_RELEASE"),
            codename: written("DISTRIB_CODENAME"),
            description: written("DISTRIB_DESCRIPTION"),
            suse: false,
        };
        let os = &files.os_release;
        if lsb.id.is_none() {
            lsb.id = os.get("NAME").map(str::trim);
            lsb.release = os.get("VERSION_ID").or(lsb.release);
            lsb.codename = os.get("VERSION_CODENAME").or(os.get("PRETTY_NAME")).or(lsb.codename);
            if let Some((vendor, version)) = os.get("CPE_NAME").and_then(vendor_and_version) {
                lsb.suse = matches!(vendor, "suse" | "opensuse");
                if vendor == "opensuse" && version != "*" {
                    lsb.release = Some(version);
                }
            }
        }
        // CentOS 7 and 8 give the minor version only in their banner.
        if lsb.codename.is_some_and(|name| {
            ["CentOS Linux 7", "CentOS Linux 8"].iter().any(|old| name.contains(old))
        }) {
            lsb.release = None;
        }
        if matches!(os.get("ID"), Some("rocky" | "almalinux")) {
            lsb.codename = lsb.codename.map(|name| parenthesised(name).unwrap_or(name));
        }
        lsb
    }
}

struct Identity {
    os: String,
    full_name: String,
    release: String,
    codename: String,
}

impl Identity {
    fn of(files: &ReleaseFiles, lsb: &Lsb<'_>) -> Self {
        let field = |key| files.os_release.get(key);
        let banner_name = files.banner.split_once(" release ").map(|(name, _)| name);
        let mut full_name = field("NAME").or(lsb.id).or(banner_name).unwrap_or("Linux").trim();
        let mut os = names::os(field("ID").unwrap_or_default(), full_name);
        if lsb.suse {
            os = "SUSE".into();
            if full_name == "openSUSE Leap" {
                full_name = "Leap";
            } else if field("VERSION") == Some("Tumbleweed") {
                full_name = "Tumbleweed";
            }
        }
        let mut release = lsb.release.unwrap_or_else(|| most_exact_version(files));
        let mut codename = match lsb.codename.map(str::trim) {
            Some(name) if !name.is_empty() && !name.contains("Red Hat") => name,
            _ => fallback_codename(files),
        }
        .to_owned();
        if let (Some(product), Some(version)) =
            (field("SUSE_SUPPORT_PRODUCT"), field("SUSE_SUPPORT_PRODUCT_VERSION"))
        {
            codename = field("SUSE_PRETTY_NAME")
                .map_or_else(|| format!("{product} {version}"), String::from);
            release = version;
            if product == "SUSE Linux Micro" {
                full_name = "SL-Micro";
            }
        }
        Self { os, full_name: full_name.into(), release: release.trim().into(), codename }
    }

    fn add_release_parts(&self, grains: &mut Map) {
        let part = |text: &str| text.parse::<u64>().map_or_else(|_| text.into(), Value::from);
        let parts: List = self.release.split('.').map(part).collect();
        let major = parts.first().cloned().unwrap_or_default();
        grains.insert("osrelease_info", parts.with_kind(ListKind::Tuple));
        if major.as_i64().is_some() {
            grains.insert("osmajorrelease", &major);
        }
        let finger = match self.os.as_str() {
            "Debian" | "Raspbian" | "AlmaLinux" => format!("{}-{major}", self.os),
            "Ubuntu" | "Pop" | "NixOS" => format!("{}-{}", self.full_name, self.release),
            _ => format!("{}-{major}", self.full_name),
        };
        grains.insert("osfinger", finger);
    }
}

/// Of the versions that the files give, the first with the most parts.
fn most_exact_version(files: &ReleaseFiles) -> &str {
    let in_banner =
        files.banner.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    [Some(files.debian_version.as_str()), in_banner, files.os_release.get("VERSION_ID")]
        .into_iter()
        .flatten()
        .filter(|version| !version.is_empty())
        .max_by_key(|version| version.matches('.').count())
        .unwrap_or_default()
}

fn fallback_codename(files: &ReleaseFiles) -> &str {
    let field = |key| files.os_release.get(key);
    let in_version =
        field("VERSION").and_then(parenthesised).filter(|name| !name.contains(char::is_numeric));
    field("VERSION_CODENAME")
        .or(field("UBUNTU_CODENAME"))
        .or(in_version)
        .or(parenthesised(&files.banner))
        .unwrap_or_default()
}

fn parenthesised(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

/// Salt reads a value of `/etc/lsb-release` only up to its first unusual character.
fn leading_words(value: &str) -> Option<&str> {
    let words = value.split(|c: char| !(c.is_alphanumeric() || " .-_".contains(c))).next()?;
    Some(words.trim_end()).filter(|words| !words.is_empty())
}

/// From `cpe:/o:VENDOR:PRODUCT:VERSION` or `cpe:2.3:o:VENDOR:PRODUCT:VERSION`.
fn vendor_and_version(cpe: &str) -> Option<(&str, &str)> {
    match *cpe.split(':').collect::<Vec<_>>() {
        ["cpe", "2.3", _, vendor, _, version, ..] | ["cpe", _, vendor, _, version, ..] => {
            Some((vendor, version))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::release_files::Assignments;

    /// `;` stands for a line break. The result is os, family, full name, release, code name and finger.
    fn check(os_release: &str, lsb_release: &str, banner: &str, expected: &str) {
        let grains = identify(&ReleaseFiles {
            os_release: Assignments::parse(&os_release.replace(';', "\n")),
            lsb_release: Assignments::parse(&lsb_release.replace(';', "\n")),
            banner: banner.into(),
            debian_version: String::new(),
        });
        let names = ["os", "os_family", "osfullname", "osrelease", "oscodename", "osfinger"];
        assert_eq!(names.map(|name| grains.get_str(name).unwrap_or("-")).join("|"), expected);
    }

    #[test]
    fn debian_family() {
        check(
            "NAME='Debian GNU/Linux';ID=debian;VERSION_ID=\"12\";VERSION_CODENAME=bookworm",
            "",
            "",
            "Debian|Debian|Debian GNU/Linux|12|bookworm|Debian-12",
        );
        check(
            "NAME=Ubuntu;ID=ubuntu;VERSION_ID=24.04;VERSION_CODENAME=noble",
            "DISTRIB_ID=Ubuntu;DISTRIB_RELEASE=24.04;DISTRIB_CODENAME=noble",
            "",
            "Ubuntu|Debian|Ubuntu|24.04|noble|Ubuntu-24.04",
        );
        check(
            "NAME='Linux Mint';ID=linuxmint;VERSION_ID=21.3",
            "DISTRIB_ID=LinuxMint;DISTRIB_RELEASE=21.3;DISTRIB_CODENAME=virginia",
            "",
            "Mint|Debian|Linux Mint|21.3|virginia|Linux Mint-21",
        );
        check(
            "NAME='Raspbian GNU/Linux';ID=raspbian;VERSION_ID=11;VERSION_CODENAME=bullseye",
            "",
            "",
            "Raspbian|Debian|Raspbian GNU/Linux|11|bullseye|Raspbian-11",
        );
    }

    #[test]
    fn red_hat_family() {
        check(
            "NAME='Red Hat Enterprise Linux';ID=rhel;VERSION='9.4 (Plow)';VERSION_ID=9.4;PRETTY_NAME='Red Hat Enterprise Linux 9.4 (Plow)'",
            "",
            "",
            "RedHat|RedHat|Red Hat Enterprise Linux|9.4|Plow|Red Hat Enterprise Linux-9",
        );
        check(
            "NAME='Rocky Linux';ID=rocky;VERSION_ID=9.3;PRETTY_NAME='Rocky Linux 9.3 (Blue Onyx)'",
            "",
            "",
            "Rocky|RedHat|Rocky Linux|9.3|Blue Onyx|Rocky Linux-9",
        );
        check(
            "NAME=AlmaLinux;ID=almalinux;VERSION_ID=8.9;PRETTY_NAME='AlmaLinux 8.9 (Midnight Oncilla)'",
            "",
            "",
            "AlmaLinux|RedHat|AlmaLinux|8.9|Midnight Oncilla|AlmaLinux-8",
        );
        check(
            "NAME='CentOS Linux';ID=centos;VERSION_ID=7;PRETTY_NAME='CentOS Linux 7 (Core)'",
            "",
            "CentOS Linux release 7.9.2009 (Core)",
            "CentOS|RedHat|CentOS Linux|7.9.2009|CentOS Linux 7 (Core)|CentOS Linux-7",
        );
        check(
            "NAME='Oracle Linux Server';ID=ol;VERSION_ID=8.9;PRETTY_NAME='Oracle Linux Server 8.9'",
            "",
            "",
            "OEL|RedHat|Oracle Linux Server|8.9|Oracle Linux Server 8.9|Oracle Linux Server-8",
        );
        check(
            "NAME='Fedora Linux';ID=fedora;VERSION_ID=40;VERSION_CODENAME=\"\"",
            "",
            "Fedora release 40 (Forty)",
            "Fedora|RedHat|Fedora Linux|40||Fedora Linux-40",
        );
        check(
            "NAME='Amazon Linux';ID=amzn;VERSION_ID=2023;PRETTY_NAME='Amazon Linux 2023'",
            "",
            "",
            "Amazon|RedHat|Amazon Linux|2023|Amazon Linux 2023|Amazon Linux-2023",
        );
    }

    #[test]
    fn other_families() {
        check(
            "NAME='openSUSE Leap';VERSION_ID=15.5;PRETTY_NAME='openSUSE Leap 15.5';CPE_NAME=cpe:/o:opensuse:leap:15.5",
            "",
            "",
            "SUSE|Suse|Leap|15.5|openSUSE Leap 15.5|Leap-15",
        );
        check(
            "NAME=SLES;VERSION_ID=15.5;PRETTY_NAME='SLES 15 SP5';CPE_NAME=cpe:/o:suse:sles:15:sp5",
            "",
            "",
            "SUSE|Suse|SLES|15.5|SLES 15 SP5|SLES-15",
        );
        check(
            "NAME='Arch Linux';ID=arch;PRETTY_NAME='Arch Linux'",
            "",
            "",
            "Arch|Arch|Arch Linux||Arch Linux|-",
        );
        check(
            "NAME='Alpine Linux';ID=alpine;VERSION_ID=3.20.1;PRETTY_NAME='Alpine Linux v3.20'",
            "",
            "",
            "Alpine|Alpine|Alpine Linux|3.20.1|Alpine Linux v3.20|Alpine Linux-3",
        );
    }
}
