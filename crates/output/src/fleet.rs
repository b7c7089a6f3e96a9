//! The closing summary of a job on many minions, in which equal failures are told once.

use std::collections::BTreeMap;

use brine_value::Value;

use crate::palette::push_line;
use crate::{Colour, Settings};

const NAMES_SHOWN: usize = 8;
const FAILURES_SHOWN: usize = 20;
const FAILURE_CHARACTERS: usize = 160;

#[derive(Default)]
pub struct Tally {
    succeeded: usize,
    failed: usize,
    absent: usize,
    /// The minions that had each failure.
    failures: BTreeMap<String, Vec<String>>,
}

impl Tally {
    pub fn returned(&mut self, minion: &str, value: &Value, retcode: i32) {
        if retcode == 0 {
            self.succeeded += 1;
            return;
        }
        self.failed += 1;
        let mut failures = failed_states(value);
        if failures.is_empty() {
            failures.push(format!("return code {retcode}: {}", gist(value)));
        }
        for failure in failures {
            // Failures that differ only in the minion's own name are the same failure.
            self.note(minion, failure.replace(minion, "{id}"));
        }
    }

    pub fn absent(&mut self, minion: &str, reason: &str) {
        self.absent += 1;
        self.note(minion, format!("did not return: {reason}"));
    }

    /// Empty for a single minion, whose own output says it all.
    pub fn summary(&self, settings: &Settings) -> String {
        let total = self.succeeded + self.failed + self.absent;
        let mut out = String::new();
        if total < 2 {
            return out;
        }
        let counts = [
            (self.succeeded, "succeeded", Colour::Green),
            (self.failed, "failed", Colour::Red),
            (self.absent, "did not return", Colour::LightYellow),
        ];
        let counts: Vec<_> = counts
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, label, colour)| {
                settings.palette.paint(colour, format!("{count} {label}")).to_string()
            })
            .collect();
        push_line!(out, "\n{total} minions: {}", counts.join(", "));
        let mut failures: Vec<_> = self.failures.iter().collect();
        failures.sort_by_key(|(_, minions)| std::cmp::Reverse(minions.len()));
        for (failure, minions) in failures.iter().take(FAILURES_SHOWN) {
            let failure: String = failure
                .chars()
                .take(FAILURE_CHARACTERS)
                .map(|c| if c.is_control() { ' ' } else { c })
                .collect();
            push_line!(
                out,
                "{:>5} x {}",
                minions.len(),
                settings.palette.paint(Colour::Red, failure)
            );
            push_line!(out, "        {}", names(minions));
        }
        if failures.len() > FAILURES_SHOWN {
            push_line!(out, "        and {} other failures", failures.len() - FAILURES_SHOWN);
        }
        out
    }

    fn note(&mut self, minion: &str, failure: String) {
        let minions = self.failures.entry(failure).or_default();
        if minions.last().is_none_or(|last| last != minion) {
            minions.push(minion.into());
        }
    }
}

/// The first few, sorted, and how many more there are.
pub fn names(minions: &[String]) -> String {
    let mut sorted: Vec<_> = minions.iter().map(String::as_str).collect();
    sorted.sort_unstable();
    sorted.truncate(NAMES_SHOWN);
    match minions.len() - sorted.len() {
        0 => sorted.join(", "),
        more => format!("{} and {more} more", sorted.join(", ")),
    }
}

/// States that failed only because of another are left out.
fn failed_states(value: &Value) -> Vec<String> {
    let describe = |(key, report): (&Value, &Value)| {
        report.get("result").filter(|result| result.as_bool() == Some(false))?;
        let [module, id, .., function] = key.as_str()?.split("_|-").collect::<Vec<_>>()[..] else {
            return None;
        };
        let comment = report.get("comment").map(gist).unwrap_or_default();
        (!comment.starts_with("One or more requisite failed"))
            .then(|| format!("{module}.{function} {id}: {comment}"))
    };
    value.as_map().into_iter().flatten().filter_map(describe).collect()
}

fn gist(value: &Value) -> String {
    match value {
        Value::List(items) => items.first().map(gist).unwrap_or_default(),
        Value::Map(entries) => {
            entries.get("stderr").or(entries.get("comment")).map(gist).unwrap_or_default()
        }
        _ => value
            .to_text()
            .lines()
            .find(|line| !line.trim().is_empty())
            .unwrap_or_default()
            .trim()
            .into(),
    }
}
