//! A crontab: lines written by hand, then a marker, then the managed variables and jobs.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use brine_function::prelude::*;

use crate::machine::{first_word, one_line};

/// Salt reads and writes these three too, so both can manage the same crontab.
const MARKER: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const DISABLED: &str = "#DISABLED#";

/// Each field of a schedule, with the values that `random` picks from.
pub const FIELDS: [(&str, RangeInclusive<u8>); 5] = [
    ("minute", 0..=59),
    ("hour", 0..=23),
    ("daymonth", 1..=28),
    ("month", 1..=12),
    ("dayweek", 0..=6),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub by_hand: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub jobs: Vec<Job>,
    /// Lines below the marker that belong to no variable or job.
    strays: Vec<String>,
    closing_comments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub schedule: Schedule,
    pub command: String,
    pub identifier: Option<String>,
    pub comment: Option<String>,
    pub commented: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// In the order of [`FIELDS`].
    Fields([String; 5]),
    /// Such as `@reboot`.
    Special(String),
}

choice! {
    /// What an edit did.
    pub enum Edit {
        Present = "present",
        New = "new",
        Updated = "updated",
        Absent = "absent",
        Removed = "removed",
    }
}

impl Edit {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Present | Self::Absent)
    }
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let mut lines = text.lines();
        let by_hand = lines.by_ref().take_while(|line| *line != MARKER).map(String::from).collect();
        let mut table = Self { by_hand, ..Self::default() };
        let mut comments = Vec::new();
        for line in lines.filter(|line| *line != MARKER && !line.trim().is_empty()) {
            if let Some(job) = Job::parse(line, &comments) {
                table.jobs.push(job);
                comments.clear();
            } else if line.trim_start().starts_with('#') {
                comments.push(line.to_owned());
            } else if let Some((name, value)) =
                line.split_once('=').filter(|(name, _)| is_variable_name(name))
            {
                table.variables.push((name.into(), value.into()));
            } else {
                table.strays.push(line.into());
            }
        }
        Self { closing_comments: comments, ..table }
    }

    /// A job that differs is moved to the end. One that is given no comment keeps its own.
    pub fn set_job(&mut self, mut wanted: Job) -> Result<Edit> {
        wanted.validate()?;
        let place =
            self.jobs.iter().position(|job| job.is(&wanted.command, wanted.identifier.as_deref()));
        let old = place.and_then(|place| self.jobs.get(place));
        wanted.schedule.settle(old.map(|old| &old.schedule));
        if let Some(old) = old {
            wanted.comment = wanted.comment.or_else(|| old.comment.clone());
            // Compared as it would be read back, since writing tidies white space.
            if Self::parse(&format!("{MARKER}\n{wanted}")).jobs.first() == Some(old) {
                return Ok(Edit::Present);
            }
        }
        self.jobs.push(wanted);
        Ok(place.map(|place| self.jobs.remove(place)).map_or(Edit::New, |_| Edit::Updated))
    }

    pub fn remove_job(&mut self, is_meant: impl Fn(&Job) -> bool) -> Edit {
        let place = self.jobs.iter().position(is_meant);
        place.map(|place| self.jobs.remove(place)).map_or(Edit::Absent, |_| Edit::Removed)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) -> Result<Edit> {
        if !is_variable_name(name) {
            bail!("{name:?} is not a valid name for a variable");
        }
        let value = if one_line("value", value)?.is_empty() { "\"\"" } else { value };
        if self.variables.iter().rfind(|(known, _)| known == name).is_some_and(|old| old.1 == value)
        {
            return Ok(Edit::Present);
        }
        let existed = self.remove_variable(name).is_change();
        self.variables.push((name.into(), value.into()));
        Ok(if existed { Edit::Updated } else { Edit::New })
    }

    pub fn remove_variable(&mut self, name: &str) -> Edit {
        let before = self.variables.len();
        self.variables.retain(|(known, _)| known != name);
        if self.variables.len() < before { Edit::Removed } else { Edit::Absent }
    }
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with(['#', '@'])
        && !name.contains(|letter: char| letter == '=' || letter.is_whitespace())
}

impl Job {
    /// A job with an identifier is known by that alone, and any other by its command.
    pub fn is(&self, command: &str, identifier: Option<&str>) -> bool {
        match &self.identifier {
            Some(own) => Some(own.as_str()) == identifier,
            None => self.command == command,
        }
    }

    pub fn is_special(&self) -> bool {
        matches!(self.schedule, Schedule::Special(_))
    }

    pub fn describe(&self) -> Map {
        let mut job: Map = match &self.schedule {
            Schedule::Fields(fields) => FIELDS.iter().map(|(name, _)| *name).zip(fields).collect(),
            Schedule::Special(word) => map! { "spec" => word },
        };
        job.insert("identifier", self.identifier.as_ref());
        job.insert("cmd", &self.command);
        job.insert("comment", self.comment.as_ref());
        job.insert("commented", self.commented);
        job
    }

    fn parse(line: &str, comments: &[String]) -> Option<Self> {
        let enabled = line.strip_prefix(DISABLED).unwrap_or(line);
        let mut rest = enabled;
        let mut word = || {
            let word;
            (word, rest) = first_word(rest);
            word.to_owned()
        };
        let schedule = match first_word(enabled).0 {
            first if first.starts_with('@') => Schedule::Special(word()),
            first if first.starts_with(|c: char| c.is_ascii_digit() || "*-~".contains(c)) => {
                Schedule::Fields(std::array::from_fn(|_| word()))
            }
            _ => return None,
        };
        let mut identifier = None;
        let comments = comments.iter().map(|line| {
            let text = line.trim_start_matches(['#', ' ']);
            let Some((text, name)) = text.split_once(IDENTIFIER) else { return text };
            identifier = Some(name.to_owned()).filter(|name| !name.is_empty());
            text.trim_end()
        });
        let comments: Vec<_> = comments.collect();
        let comment = (!comments.is_empty()).then(|| comments.join("\n"));
        let commented = enabled.len() < line.len();
        (!rest.is_empty()).then(|| Self {
            schedule,
            command: rest.into(),
            identifier,
            comment,
            commented,
        })
    }

    fn validate(&self) -> Result<()> {
        if one_line("the command", &self.command)?.trim().is_empty() {
            bail!("the command is empty");
        }
        one_line("identifier", self.identifier.as_deref().unwrap_or_default())?;
        let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
        match &self.schedule {
            Schedule::Special(word) if !is_word(word) || !word.starts_with('@') => {
                bail!("`special` must be a word such as `@reboot`, not {word:?}")
            }
            Schedule::Special(_) => Ok(()),
            Schedule::Fields(fields) => {
                match FIELDS.iter().zip(fields).find(|(_, text)| !is_word(text)) {
                    Some(((name, _), text)) => bail!("`{name}` must be one word, not {text:?}"),
                    None => Ok(()),
                }
            }
        }
    }
}

impl Schedule {
    /// Picks a value for `random` and `low:high`, unless the old schedule has one that fits.
    fn settle(&mut self, old: Option<&Self>) {
        let Self::Fields(fields) = self else { return };
        for (index, (field, (_, whole))) in fields.iter_mut().zip(FIELDS).enumerate() {
            let old = match old {
                Some(Self::Fields(old)) => old.get(index),
                _ => None,
            };
            let (kept, range) = if *field == "random" {
                (old.filter(|old| *old != "*"), whole)
            } else if let Some(range) = bounds(field) {
                (old.filter(|old| old.parse().is_ok_and(|old: u8| range.contains(&old))), range)
            } else {
                continue;
            };
            *field = kept.cloned().unwrap_or_else(|| fastrand::u8(range).to_string());
        }
    }
}

fn bounds(field: &str) -> Option<RangeInclusive<u8>> {
    let (first, second) = field.split_once(':')?;
    let (first, second): (u8, u8) = (first.parse().ok()?, second.parse().ok()?);
    Some(first.min(second)..=first.max(second))
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by_hand.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "{MARKER}")?;
        self.variables.iter().try_for_each(|(name, value)| writeln!(f, "{name}={value}"))?;
        self.strays.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        let (special, timed): (Vec<&Job>, Vec<&Job>) =
            self.jobs.iter().partition(|job| job.is_special());
        timed.iter().chain(&special).try_for_each(|job| write!(f, "{job}"))?;
        self.closing_comments.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.comment.is_some() || self.identifier.is_some() {
            f.write_str("#")?;
            let comment = self.comment.as_deref().unwrap_or_default();
            let comment = if self.is_special() { comment.trim_end() } else { comment };
            if !comment.is_empty() {
                write!(f, " {}", comment.replace('\n', "\n# "))?;
            }
            self.identifier.iter().try_for_each(|name| write!(f, " {IDENTIFIER}{name}"))?;
            writeln!(f)?;
        }
        let schedule = match &self.schedule {
            Schedule::Fields(fields) => fields.join(" "),
            Schedule::Special(word) => word.clone(),
        };
        writeln!(f, "{}{schedule} {}", if self.commented { DISABLED } else { "" }, self.command)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn keeps_what_was_added_by_hand_below_the_marker() {
        let text = format!("a\n{MARKER}\nA=1\nB = 2\n@daily x  y\n# the end\n");
        assert_eq!(Table::parse(&text).to_string(), text);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_job_that_was_set_is_present(
            minute in "random|5:40|\\*/5|7",
            command in "[a-z][a-z =#%]{0,9}",
            comment in proptest::option::of("[a-z #\n]{0,9}"),
            identifier in proptest::option::of("[a-z :]{1,5}"),
            commented: bool,
        ) {
            let schedule = Schedule::Fields([&*minute, "*", "*", "*", "*"].map(String::from));
            let job = Job { schedule, command, identifier, comment, commented };
            let mut table = Table::default();
            prop_assert_eq!(table.set_job(job.clone()).unwrap(), Edit::New);
            prop_assert_eq!(Table::parse(&table.to_string()).set_job(job).unwrap(), Edit::Present);
        }
    }
}
