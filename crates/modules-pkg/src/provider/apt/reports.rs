//! Reading what apt prints.

use brine_function::prelude::*;

use super::control::{fields, paragraphs};
use crate::provider::Versions;

/// From `apt-cache policy`.
pub fn candidates(report: &str) -> Versions {
    let mut candidates = Versions::new();
    let mut package = "";
    for line in report.lines() {
        if !line.starts_with(' ') {
            package = line.trim_end_matches(':');
        } else if let Some(version) = line.trim().strip_prefix("Candidate: ")
            && version != "(none)"
        {
            candidates.insert(package.into(), version.into());
        }
    }
    candidates
}

/// From a simulated run: the packages that an `action` such as `Conf` or `Remv` applies to, with their versions.
pub fn simulated(report: &str, action: &str) -> Versions {
    let entry = |line: &str| {
        let mut words = line.split(' ');
        let name = words.next().filter(|word| *word == action).and(words.next())?;
        Some((name.into(), words.next().unwrap_or_default().trim_matches(['(', '[', ']']).into()))
    };
    report.lines().filter_map(entry).collect()
}

/// From `apt-get update`: true for a list that was fetched, null for one that was current, false for a failure.
pub fn refreshed(report: &str) -> Map {
    let entry = |line: &str| {
        let (verb, list) = line.split_once(' ')?;
        let (list, state) = match verb.split(':').next()? {
            "Get" if list.ends_with("B]") => (list.rsplit_once(" [")?.0, Some(true)),
            "Get" => (list, Some(true)),
            "Hit" => (list, None),
            "Ign" | "Err" => (list, Some(false)),
            _ => return None,
        };
        Some((list.split_whitespace().collect::<Vec<_>>().join(" "), state))
    };
    report.lines().filter_map(entry).collect()
}

/// From `apt-cache show`: the fields that `keep` accepts, by package and version.
pub fn records(report: &str, keep: impl Fn(&str) -> bool) -> Map {
    let mut records = Map::new();
    for paragraph in paragraphs(report) {
        let mut record: Map = fields(paragraph).collect();
        if let (Some(name), Some(version)) = (record.remove("Package"), record.remove("Version")) {
            record.retain(|field, _| keep(&field.to_text()));
            records.child(name).child(version).extend(record);
        }
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_package_has_no_candidate() {
        let report = "awk:\n  Installed: (none)\n  Candidate: (none)\n  Version table:\n\
                      zlib1g:i386:\n  Installed: (none)\n  Candidate: 1:1.2.13\n  Version table:\n";
        assert_eq!(candidates(report), [("zlib1g:i386".into(), "1:1.2.13".into())].into());
    }

    #[test]
    fn a_refresh_reports_each_list() {
        let report = "Hit:1 http://a stable InRelease\nGet:2 http://b ./ Packages [1234 kB]\n\
                      Err:3 http://c x Release\n  404 Not Found\nReading package lists...\n";
        let expected = map! {
            "http://a stable InRelease" => (), "http://b ./ Packages" => true, "http://c x Release" => false
        };
        assert_eq!(refreshed(report), expected);
    }
}
