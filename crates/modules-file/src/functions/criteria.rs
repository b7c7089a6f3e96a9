//! What `file.find` can ask of a path.

use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use jiff::Timestamp;

use super::inspect::kind_of;
use crate::content::cannot_read;
use crate::owners::{group_id, user_id};

#[derive(Args)]
pub struct Criteria {
    /// A pattern with wildcards for the whole name.
    #[arg(keyword)]
    name: Option<String>,
    /// Like `name`, in any case.
    #[arg(keyword)]
    iname: Option<String>,
    /// A regular expression for the start of the name.
    #[arg(keyword)]
    regex: Option<String>,
    /// Like `regex`, in any case.
    #[arg(keyword)]
    iregex: Option<String>,
    /// Any of `f` file, `d` folder, `l` broken link, `b` and `c` device, `p` pipe, `s` socket.
    #[arg(keyword, name = "type")]
    kinds: Option<String>,
    /// Users, one of whom must own it.
    #[arg(keyword)]
    owner: Option<String>,
    /// Groups, one of which must own it.
    #[arg(keyword)]
    group: Option<String>,
    /// A size such as `2k`; `+` before it means at least, and `-` at most.
    #[arg(keyword)]
    size: Option<String>,
    /// How long ago it last changed at least, such as `1w3d`; `-` before it means at most.
    #[arg(keyword)]
    mtime: Option<String>,
    /// A regular expression that the content must hold.
    #[arg(keyword)]
    grep: Option<String>,
}

#[derive(Default)]
pub struct Tests {
    names: Vec<Regex>,
    on_metadata: Vec<MetadataTest>,
    content: Option<Regex>,
}

type MetadataTest = Box<dyn Fn(&Metadata) -> bool>;

impl Criteria {
    pub fn compile(self) -> Result<Tests> {
        let from_wildcards = |pattern: String| {
            pattern.replace('.', r"\.").replace('?', ".?").replace('*', ".*") + "$"
        };
        let mut tests = Tests::default();
        for (pattern, flags) in [
            (self.name.map(from_wildcards), Flags::NONE),
            (self.iname.map(from_wildcards), Flags::IGNORECASE),
            (self.regex, Flags::NONE),
            (self.iregex, Flags::IGNORECASE),
        ] {
            tests.names.extend(pattern.map(|pattern| Regex::new(&pattern, flags)).transpose()?);
        }
        if let Some(kinds) = self.kinds {
            tests.require_kinds(&kinds)?;
        }
        if let Some(uids) = self.owner.map(|users| ids(&users, user_id)).transpose()? {
            tests.require(move |found| uids.contains(&found.uid()));
        }
        if let Some(gids) = self.group.map(|groups| ids(&groups, group_id)).transpose()? {
            tests.require(move |found| gids.contains(&found.gid()));
        }
        if let Some(size) = self.size {
            let sizes = sizes(&size).explain(|| format!("`{size}` is not a size"))?;
            tests.require(move |found| sizes.contains(&found.len()));
        }
        if let Some(age) = self.mtime {
            let limit = Timestamp::now().as_second().saturating_sub(
                seconds(&age).explain(|| format!("`{age}` is not a span of time"))?,
            );
            let at_most = age.trim_start().starts_with('-');
            tests.require(
                move |found| if at_most { found.mtime() >= limit } else { found.mtime() <= limit },
            );
        }
        tests.content = self.grep.map(|pattern| Regex::new(&pattern, Flags::NONE)).transpose()?;
        Ok(tests)
    }
}

impl Tests {
    pub fn require_kinds(&mut self, letters: &str) -> Result<()> {
        let letters: String = words(letters).collect();
        if let Some(unknown) = letters.chars().find(|letter| !"bcdflps".contains(*letter)) {
            bail!("`{unknown}` is not a type of file");
        }
        self.require(move |found| letters.contains(kind_of(found).0));
        Ok(())
    }

    pub fn pass(&self, path: &Path, found: &Metadata) -> Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        for pattern in &self.names {
            if pattern.match_start(&*name)?.is_none() {
                return Ok(false);
            }
        }
        let passes = self.on_metadata.iter().all(|test| test(found));
        match &self.content {
            Some(pattern) if passes => {
                Ok(found.is_file() && holds(path, pattern).explain(|| cannot_read(path))?)
            }
            _ => Ok(passes),
        }
    }

    fn require(&mut self, test: impl Fn(&Metadata) -> bool + 'static) {
        self.on_metadata.push(Box::new(test));
    }
}

/// Searches overlapping windows, so that a file of any size fits in memory.
fn holds(path: &Path, pattern: &Regex) -> Result<bool> {
    const STEP: usize = 256 * 1024;
    let mut file = File::open(path)?;
    let mut window = Vec::new();
    while (&mut file).take(STEP as u64).read_to_end(&mut window)? > 0 {
        if pattern.is_found(&*String::from_utf8_lossy(&window))? {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(STEP));
    }
    Ok(false)
}

pub fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

fn ids(accounts: &str, look_up: fn(&Value) -> Option<u32>) -> Result<Vec<u32>> {
    words(accounts)
        .map(|name| {
            name.parse()
                .ok()
                .or_else(|| look_up(&name.into()))
                .explain(|| format!("there is no user or group `{name}`"))
        })
        .collect()
}

/// Without a sign, every size that rounds down to this one in its unit.
fn sizes(written: &str) -> Option<RangeInclusive<u64>> {
    let written = written.trim().to_lowercase();
    let number = written.trim_start_matches(['+', '-']);
    let unit = (0..)
        .zip("bkmgt".chars())
        .find_map(|(power, unit)| Some((number.strip_suffix(unit)?, 1024_u64.pow(power))));
    let (number, unit) = unit.unwrap_or((number, 1));
    let bytes = (number.trim().parse::<f64>().ok()? * unit as f64) as u64;
    Some(match written.chars().next() {
        Some('+') => bytes..=u64::MAX,
        Some('-') => 0..=bytes,
        _ => bytes..=bytes.saturating_add(unit - 1),
    })
}

/// Rounded down to the smallest unit that is named.
fn seconds(written: &str) -> Option<i64> {
    let written = written.trim().trim_start_matches(['+', '-']).to_lowercase();
    let (mut total, mut smallest) = (0.0, None);
    for part in written.split_inclusive(char::is_alphabetic) {
        let units = [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
        let (number, unit) = units
            .into_iter()
            .find_map(|(letter, unit)| Some((part.strip_suffix(letter)?, unit)))?;
        total += number.trim().parse::<f64>().ok()? * unit;
        smallest = Some(unit.min(smallest.unwrap_or(unit)));
    }
    smallest.map(|unit: f64| ((total / unit).floor() * unit) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_sizes_and_spans() {
        assert_eq!(
            ["2k", "-1.5K", "+3", "k"].map(sizes),
            [Some(2048..=3071), Some(0..=1536), Some(3..=u64::MAX), None]
        );
        assert_eq!(
            ["-1w 3d", "1.5h", "90", ""].map(seconds),
            [Some(864_000), Some(3600), None, None]
        );
    }
}
