//! The file system table. Lines that are not changed are kept as they are.

use std::fmt::{self, Display};
use std::path::Path;

use brine_function::prelude::*;
use brine_host::fs::read_text;

use crate::machine::{editing, join_lines, write_text};

/// One device of these types may be mounted in many places, so the place tells entries apart.
const SHARED_DEVICE_TYPES: &str = "none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs ceph";

choice! {
    pub enum Field {
        Auto = "auto",
        Device = "device",
        Name = "name",
        Kind = "fstype",
        Options = "opts",
        Dump = "dump",
        Pass = "pass_num",
    }
}

choice! { pub enum Standing { Present = "present", Missing = "new", Different = "change" } }

/// The fields are as in the file, with white space escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub device: String,
    pub name: String,
    pub kind: String,
    pub options: String,
    pub dump: String,
    pub pass: String,
}

impl Entry {
    pub fn new(
        name: &str,
        device: &str,
        kind: &str,
        options: &[String],
        order: [u32; 2],
    ) -> Result<Self> {
        if [name, device, kind].contains(&"") || device.starts_with('#') {
            bail!("an entry needs a mount point, a device and a type");
        }
        let [dump, pass] = order.map(|number| number.to_string());
        let options =
            if options.is_empty() { "defaults".into() } else { escape(&options.join(",")) };
        Ok(Self {
            device: escape(device),
            name: escape(name),
            kind: escape(kind),
            options,
            dump,
            pass,
        })
    }

    fn parse(line: &str) -> Option<Self> {
        let mut words =
            line.split_whitespace().take_while(|word| !word.starts_with('#')).map(String::from);
        Some(Self {
            device: words.next()?,
            name: words.next()?,
            kind: words.next()?,
            options: words.next()?,
            dump: words.next().unwrap_or_else(|| "0".into()),
            pass: words.next().unwrap_or_else(|| "0".into()),
        })
    }

    /// Whether this is the entry for a mount point and, if one is given, a device.
    pub fn is_for(&self, name: &str, device: Option<&str>) -> bool {
        Path::new(&self.name) == Path::new(&escape(name))
            && device.is_none_or(|device| self.device == escape(device))
    }

    fn agrees(&self, other: &Self, fields: &[Field]) -> bool {
        let sorted = |options: &str| {
            let mut options: Vec<_> = options.split(',').map(String::from).collect();
            options.sort();
            options
        };
        fields.iter().all(|field| match field {
            Field::Auto if SHARED_DEVICE_TYPES.split(' ').any(|kind| kind == self.kind) => {
                self.name == other.name
            }
            Field::Auto | Field::Device => self.device == other.device,
            Field::Name => self.name == other.name,
            Field::Kind => self.kind == other.kind,
            Field::Options => sorted(&self.options) == sorted(&other.options),
            Field::Dump => self.dump == other.dump,
            Field::Pass => self.pass == other.pass,
        })
    }

    pub fn standing(&self, table: &Path, match_on: &[Field]) -> Result<Standing> {
        Ok(self.put_in(&read_existing(table)?, match_on).0)
    }

    /// Returns how things stood before.
    pub fn put(&self, table: &Path, match_on: &[Field]) -> Result<Standing> {
        let _editing = editing();
        let (before, text) = self.put_in(&read_existing(table)?, match_on);
        if before != Standing::Present {
            write_text(table, &text)?;
        }
        Ok(before)
    }

    fn put_in(&self, text: &str, match_on: &[Field]) -> (Standing, String) {
        use Field::{Auto, Device, Dump, Kind, Name, Options, Pass};
        let match_on = if match_on.is_empty() { &[Auto] } else { match_on };
        let mut standing = Standing::Missing;
        let mut lines: Vec<String> = text.lines().map(String::from).collect();
        for line in &mut lines {
            let Some(old) = Self::parse(line).filter(|old| self.agrees(old, match_on)) else {
                continue;
            };
            if !self.agrees(&old, &[Device, Name, Kind, Options, Dump, Pass]) {
                (*line, standing) = (self.to_string(), Standing::Different);
            } else if standing == Standing::Missing {
                standing = Standing::Present;
            }
        }
        lines.extend((standing == Standing::Missing).then(|| self.to_string()));
        (standing, join_lines(lines))
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, name, kind, options, dump, pass } = self;
        write!(f, "{device}\t\t{name}\t{kind}\t{options}\t{dump} {pass}")
    }
}

/// A missing table has none.
pub fn entries(table: &Path) -> Result<Vec<Entry>> {
    Ok(read_text(table)?.lines().filter_map(Entry::parse).collect())
}

pub fn remove(table: &Path, name: &str, device: Option<&str>) -> Result<()> {
    let _editing = editing();
    let text = read_existing(table)?;
    let is_unwanted =
        |line: &str| Entry::parse(line).is_some_and(|entry| entry.is_for(name, device));
    if text.lines().any(is_unwanted) {
        write_text(table, &join_lines(text.lines().filter(|line| !is_unwanted(line))))?;
    }
    Ok(())
}

fn read_existing(table: &Path) -> Result<String> {
    if !table.is_file() {
        bail!("the table {} does not exist", table.display());
    }
    read_text(table)
}

/// A space may also have been written as `\ `, or be escaped already.
pub fn escape(text: &str) -> String {
    text.replace("\\ ", " ").replace(' ', "\\040").replace('\t', "\\011").replace('\n', "\\012")
}

pub fn unescape(text: &str) -> String {
    let spaced = text.replace("\\ ", " ").replace("\\040", " ");
    spaced.replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_only_the_matching_line() {
        let entry = |name, kind| {
            Entry::new(name, "/dev/a", kind, &["ro".into(), "nodev".into()], [0, 0]).unwrap()
        };
        let table = "  # /dev/a /old ext4 ro 0 0\n/dev/a /a ext4 nodev,ro 0 0 # data";
        assert_eq!(entry("/a", "ext4").put_in(table, &[]).0, Standing::Present);
        assert_eq!(
            entry("/b c", "ext4").put_in(table, &[]),
            (
                Standing::Different,
                "  # /dev/a /old ext4 ro 0 0\n/dev/a\t\t/b\\040c\text4\tro,nodev\t0 0\n".into()
            )
        );
        let (standing, text) = entry("/b", "btrfs").put_in(table, &[]);
        assert_eq!((standing, text.lines().count()), (Standing::Missing, 3));
    }
}
