//! States that remove old files and empty folders.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use brine_formats::regex::{Flags, Regex};
use brine_formats::size::{Kilobyte, unit_factor};
use brine_function::prelude::*;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::clean::remove_reporting;
use crate::paths::{AbsolutePath, entry_at};
use crate::prune::Pruning;
use crate::walk::{Entry, Walk};

choice! { enum Clock { Accessed = "atime", Changed = "ctime", Modified = "mtime" } }
choice! { enum Operator { Or = "or", And = "and" } }
choice! { enum Measure { Age = "age", Size = "size" } }

#[derive(Args)]
pub struct Tidied {
    /// The folder to tidy, with all below it.
    name: AbsolutePath,
    /// The age in days from which to remove.
    #[arg(default = 0)]
    age: i64,
    /// Regular expressions, one of which must match at the start of a name; by default any name.
    matches: Option<OneOrMany<String>>,
    /// Whether to remove folders too, with all that is in them.
    rmdirs: bool,
    /// The size from which to remove, in bytes or as in `10M`.
    #[arg(default)]
    size: Size,
    /// Regular expressions for names to leave alone.
    exclude: OneOrMany<String>,
    /// Whether the expressions see the whole path, and not only the name.
    full_path_match: bool,
    /// Whether to look inside links to folders.
    followlinks: bool,
    /// Which time tells the age.
    #[arg(default = Clock::Accessed)]
    time_comparison: Clock,
    /// Whether either of `age` and `size` is enough, or both are needed.
    #[arg(default = Operator::Or)]
    age_size_logical_operator: Operator,
    /// The only one of `age` and `size` to look at.
    age_size_only: Option<Measure>,
    /// Whether to remove symbolic links.
    #[arg(default = true)]
    rmlinks: bool,
}

/// Removes the files in a folder that are old or large enough, and have a matching name.
#[state]
pub fn tidied(#[arg(flatten)] rules: Tidied) -> Result<Plan> {
    if !rules.name.is_dir() {
        bail!("{} is not a folder", rules.name.display());
    }
    let compile = |patterns: &[String]| {
        patterns.iter().map(|pattern| Regex::new(pattern, Flags::NONE)).collect::<Result<Vec<_>>>()
    };
    let wanted = compile(rules.matches.as_deref().unwrap_or(&[String::new()]))?;
    let excluded = compile(&rules.exclude)?;
    let now = ZonedDateTime::now();
    let mut doomed = Vec::new();
    for entry in (Walk { deepest_first: true, follow_links: rules.followlinks, ..Walk::default() })
        .below(&rules.name)?
    {
        let name = if rules.full_path_match {
            entry.path.as_os_str()
        } else {
            entry.path.file_name().unwrap_or_default()
        };
        let name = name.to_string_lossy();
        let any = |patterns: &[Regex]| {
            patterns.iter().try_fold(false, |found, regex| {
                regex.match_start(&*name).map(|at| found || at.is_some())
            })
        };
        if any(&wanted)? && !any(&excluded)? && rules.condemns(&entry, &now)? {
            doomed.push(entry.path);
        }
    }
    if doomed.is_empty() {
        return Ok(Plan::unchanged(format!("Nothing to remove from {}", rules.name.display())));
    }
    let comment = format!("{} is set to be tidied", rules.name.display());
    Ok(Plan::change(comment, map! { "removed" => doomed.clone() }, move |_, outcome| {
        outcome.say(format!(
            "Removing {} files or folders from {}",
            doomed.len(),
            rules.name.display()
        ));
        remove_reporting(doomed, "removed", outcome)
    }))
}

impl Tidied {
    fn condemns(&self, entry: &Entry, now: &ZonedDateTime) -> Result<bool> {
        let removable = if entry.is_link { self.rmlinks } else { !entry.is_folder || self.rmdirs };
        let Some(found) = entry_at(&entry.path)?.filter(|_| removable) else { return Ok(false) };
        let large =
            self.size.0 <= if found.is_dir() || found.is_symlink() { 0 } else { found.len() };
        let old = self.age <= self.days_old(&found, now)?;
        Ok(match (self.age_size_only, self.age_size_logical_operator) {
            (Some(Measure::Age), _) => old,
            (Some(Measure::Size), _) => large,
            (None, Operator::And) => old && large,
            // Salt counts a limit that is not given as reached, and so removes everything.
            (None, Operator::Or) if self.age == 0 || self.size.0 == 0 => old && large,
            (None, Operator::Or) => old || large,
        })
    }

    /// In calendar days.
    fn days_old(&self, found: &Metadata, now: &ZonedDateTime) -> Result<i64> {
        let seconds = match self.time_comparison {
            Clock::Accessed => found.atime(),
            Clock::Changed => found.ctime(),
            Clock::Modified => found.mtime(),
        };
        let then = TimeZone::to_datetime(now.time_zone(), Timestamp::from_second(seconds)?).date();
        Ok(now.date().duration_since(then).as_hours().abs() / 24)
    }
}

/// A number of bytes. `K` and `KiB` are 1024, and `KB` is 1000.
#[derive(Default)]
struct Size(u64);

impl FromValue for Size {
    const EXPECTED: &'static str = "a size such as 512 or 10M";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let text = value.to_text();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let factor =
            if unit.is_empty() { Some(1) } else { unit_factor(unit.trim(), Kilobyte::Decimal) };
        let parts = number.trim().parse::<f64>().ok().zip(factor);
        let bytes = parts.map(|(number, factor)| (number * factor as f64) as u64);
        bytes.map(Self).ok_or_else(|| TypeError::expected::<Self>(value))
    }
}

/// Removes a folder if it is empty.
#[state(strict)]
pub fn pruned(
    /// The folder.
    name: AbsolutePath,
    /// Whether to remove the empty folders below it first.
    recurse: bool,
    /// Whether to recurse, and to accept that some folders are not empty.
    ignore_errors: bool,
    /// Spares folders that changed within this many days.
    older_than: Option<u32>,
) -> Result<Plan> {
    let pruning = Pruning { recurse: recurse || ignore_errors, older_than };
    if !name.is_dir() || (ignore_errors && !pruning.finds_work(&name)?) {
        return Ok(Plan::unchanged(format!("There is nothing to prune at {}", name.display())));
    }
    let comment = format!("{} is set to be pruned", name.display());
    Ok(Plan::change(comment, map! { "deleted" => &*name }, move |_, outcome| {
        let mut pruned = pruning.run(&name)?;
        if !pruned.succeeded && !ignore_errors {
            outcome.changes = map! { "deleted" => pruned.deleted, "errors" => pruned.errors };
            bail!("Failed to remove the folder {}", name.display());
        }
        pruned.deleted.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        outcome.say(format!("Removed {} empty folders", pruned.deleted.len()));
        if !pruned.deleted.is_empty() {
            outcome.changes.insert(
                "deleted",
                if pruning.recurse { pruned.deleted.into() } else { Value::from(name.0) },
            );
        }
        Ok(())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_and_decimal_units() {
        let bytes = |text: &str| Value::from(text).parse::<Size>().map(|size| size.0).ok();
        assert_eq!(
            ["7", "7b", "2k", "1.5 KiB", "2MB"].map(bytes),
            [7, 7, 2048, 1536, 2_000_000].map(Some)
        );
        assert_eq!(["", "k", "3x", "3é"].map(bytes), [None; 4]);
    }
}
