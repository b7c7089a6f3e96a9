//! The files in which a distribution describes itself.

use std::collections::BTreeMap;

use crate::probe;

#[derive(Default)]
pub struct ReleaseFiles {
    pub os_release: Assignments,
    pub lsb_release: Assignments,
    /// The one line of `/etc/redhat-release` or its like.
    pub banner: String,
    pub debian_version: String,
}

impl ReleaseFiles {
    pub fn read() -> Self {
        let first = |paths: &[&str]| paths.iter().find_map(probe::read_trimmed).unwrap_or_default();
        let mut files = Self {
            os_release: Assignments::parse(&first(&["/etc/os-release", "/usr/lib/os-release"])),
            lsb_release: Assignments::parse(&first(&["/etc/lsb-release"])),
            ..Self::default()
        };
        if files.is_like("debian") {
            if files.os_release.get("VERSION_ID").is_none() {
                files.debian_version = first(&["/etc/debian_version"]);
            }
        } else {
            files.banner =
                first(&["/etc/centos-release", "/etc/redhat-release", "/etc/system-release"]);
        }
        files
    }

    pub fn is_like(&self, id: &str) -> bool {
        let ids = ["ID", "ID_LIKE"].into_iter().filter_map(|key| self.os_release.get(key));
        ids.flat_map(str::split_whitespace).any(|other| other == id)
    }
}

/// Lines of `KEY=value`, quoted as in a shell.
#[derive(Default)]
pub struct Assignments(BTreeMap<String, String>);

impl Assignments {
    pub fn parse(text: &str) -> Self {
        let assignment = |line: &str| {
            let (key, value) = line.trim().split_once('=')?;
            let unquoted = value.starts_with(['"', '\'']).then(|| shlex::split(value)).flatten();
            Some((
                key.to_owned(),
                unquoted.map_or_else(|| value.to_owned(), |words| words.join(" ")),
            ))
        };
        Self(text.lines().filter_map(assignment).collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}
