//! `file.retention_schedule`: thinning out a folder of backups.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;

use brine_function::prelude::*;
use brine_host::fs::remove_tree;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use crate::content::cannot_read;
use crate::paths::UserPath;

choice! {
    enum Rule {
        MostRecent = "most_recent",
        Hour = "first_of_hour",
        Day = "first_of_day",
        Week = "first_of_week",
        Month = "first_of_month",
        Year = "first_of_year",
    }
}

/// Keeps the latest backups and the first of each recent period, and removes the rest.
#[state(strict)]
pub fn retention_schedule(
    /// The folder of backups.
    name: UserPath,
    /// How many to keep, or `all`, for `most_recent` and `first_of_hour`, `_day`, `_week`, `_month` and `_year`.
    retain: Map,
    /// How names spell their time, as in `db-%Y%m%d.gz`; other names are ignored. By default, times of change are used.
    strptime_format: Option<String>,
    /// The time zone in which times of change are read; the machine's by default.
    timezone: Option<String>,
) -> Result<Plan> {
    let zone = timezone.map_or(Ok(TimeZone::system()), |zone| TimeZone::get(&zone))?;
    let mut dated = BTreeSet::new();
    let mut ignored = vec![OsString::from("."), "..".into()];
    for entry in fs::read_dir(&name).explain(|| cannot_read(&name))? {
        let entry = entry?;
        let time = match &strptime_format {
            Some(format) => time_in_name(format, entry.file_name().as_encoded_bytes()),
            None => Some(zone.to_datetime(Timestamp::try_from(entry.metadata()?.modified()?)?)),
        };
        match time {
            Some(time) => drop(dated.insert((time, entry.file_name()))),
            None => ignored.push(entry.file_name()),
        }
    }
    let mut retained = BTreeSet::new();
    for (rule, count) in &retain {
        let count = if *count == "all" {
            usize::MAX
        } else {
            count.parse().explain(|| format!("`retain`: `{rule}`"))?
        };
        retained.extend(
            rule.parse::<Rule>()
                .explain(|| format!("`retain`: `{rule}`"))?
                .keeps(&dated, count)
                .cloned(),
        );
    }
    let deleted: Vec<_> =
        dated.into_iter().map(|(_, file)| file).filter(|file| !retained.contains(file)).collect();
    if deleted.is_empty() {
        return Ok(Plan::unchanged(format!("No backups to remove from {}", name.display())));
    }
    let changes = map! { "retained" => descending(&retained), "deleted" => descending(&deleted), "ignored" => descending(&ignored) };
    let summary = format!("{} backups from {}", deleted.len(), name.display());
    Ok(Plan::change(format!("Would remove {summary}"), changes.clone(), move |_, outcome| {
        outcome.changes = changes;
        deleted.iter().try_for_each(|file| remove_tree(&name.join(file)).map(drop))?;
        outcome.say(format!("Removed {summary}"));
        Ok(())
    }))
}

impl Rule {
    /// The first file of each of the latest `count` periods that have one.
    fn keeps(
        self,
        dated: &BTreeSet<(DateTime, OsString)>,
        count: usize,
    ) -> impl Iterator<Item = &OsString> {
        let mut firsts = BTreeMap::new();
        for (position, (time, file)) in (0..).zip(dated) {
            let [year, month, day, hour] =
                [time.year(), time.month().into(), time.day().into(), time.hour().into()]
                    .map(i64::from);
            let period = match self {
                Self::MostRecent => [position, 0, 0, 0],
                Self::Hour => [year, month, day, hour],
                Self::Day => [year, month, day, 0],
                Self::Week => [year, time.date().iso_week_date().week().into(), 0, 0],
                Self::Month => [year, month, 0, 0],
                Self::Year => [year, 0, 0, 0],
            };
            firsts.entry(period).or_insert(file);
        }
        // Salt keeps one week more, as the week around New Year counts twice.
        firsts.into_values().rev().take(count.saturating_add(usize::from(self == Self::Week)))
    }
}

/// What the format leaves out is the start of its period, as with Python's `strptime`.
fn time_in_name(format: &str, name: &[u8]) -> Option<DateTime> {
    let parts = strtime::parse(format, name).ok()?;
    let date = || {
        Date::new(
            parts.year().unwrap_or(1900),
            parts.month().unwrap_or(1),
            parts.day().unwrap_or(1),
        )
    };
    Some(
        parts
            .to_date()
            .or_else(|_| date())
            .ok()?
            .to_datetime(parts.to_time().unwrap_or(Time::midnight())),
    )
}

fn descending<'a>(files: impl IntoIterator<Item = &'a OsString>) -> List {
    let sorted: BTreeSet<_> = files.into_iter().collect();
    sorted.into_iter().rev().map(std::path::Path::new).collect()
}
