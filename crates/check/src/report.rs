//! The findings for all minions, each once, as text or as data.

use std::collections::HashMap;
use std::fmt;

use brine_diagnostic::Location;
use brine_value::{List, Str, Value, map};

use crate::{Finding, Level};

const FORMAT_VERSION: i64 = 1;

pub struct Report {
    entries: Vec<Entry>,
    positions: HashMap<(Level, Option<Location>, String), usize>,
    minions: Vec<Str>,
    states: usize,
}

struct Entry {
    finding: Finding,
    /// Empty if it concerns no minion in particular.
    minions: Vec<Str>,
}

impl Report {
    pub(crate) fn new(general: Vec<Finding>) -> Self {
        let mut report =
            Self { entries: Vec::new(), positions: HashMap::new(), minions: Vec::new(), states: 0 };
        general.into_iter().for_each(|finding| report.add_general(finding));
        report
    }

    pub(crate) fn add_general(&mut self, finding: Finding) {
        self.entry(finding);
    }

    pub(crate) fn add(&mut self, minion: &Str, states: usize, findings: Vec<Finding>) {
        self.minions.push(minion.clone());
        self.states += states;
        for finding in findings {
            let minions = &mut self.entry(finding).minions;
            if minions.last() != Some(minion) {
                minions.push(minion.clone());
            }
        }
    }

    fn entry(&mut self, finding: Finding) -> &mut Entry {
        let problem = &finding.problem;
        let key = (finding.level, problem.location().cloned(), problem.message().to_owned());
        let position = *self.positions.entry(key).or_insert(self.entries.len());
        if position == self.entries.len() {
            self.entries.push(Entry { finding, minions: Vec::new() });
        }
        &mut self.entries[position]
    }

    pub(crate) fn sorted(mut self) -> Self {
        self.positions.clear();
        self.entries.sort_by_cached_key(|Entry { finding, .. }| {
            (finding.level, finding.problem.location().map(|at| (at.file.clone(), at.line)))
        });
        self
    }

    pub fn count(&self, level: Level) -> usize {
        self.entries.iter().filter(|entry| entry.finding.level == level).count()
    }

    pub fn to_value(&self) -> Value {
        let describe = |Entry { finding, minions }: &Entry| {
            let location = finding.problem.location();
            map! {
                "level" => finding.level.as_str(),
                "kind" => finding.kind.as_str(),
                "file" => location.map(|at| &*at.file),
                "line" => location.map(|at| at.line),
                "message" => finding.problem.message(),
                "notes" => finding.problem.notes(),
                "minions" => minions.as_slice(),
            }
        };
        map! {
            "version" => FORMAT_VERSION,
            "minions" => self.minions.as_slice(),
            "states" => self.states,
            "errors" => self.count(Level::Error),
            "warnings" => self.count(Level::Warning),
            "not_evaluated" => self.count(Level::NotEvaluated),
            "findings" => self.entries.iter().map(describe).collect::<List>(),
        }
        .into()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Entry { finding, minions } in &self.entries {
            writeln!(f, "{}: {}", finding.level.as_str(), finding.problem)?;
            if !minions.is_empty() && minions.len() < self.minions.len() {
                writeln!(f, "  for {}", some_of(minions))?;
            }
        }
        write!(
            f,
            "Checked {} for {}: {}, {}, {} not evaluated",
            counted(self.states, "state"),
            counted(self.minions.len(), "minion"),
            counted(self.count(Level::Error), "error"),
            counted(self.count(Level::Warning), "warning"),
            self.count(Level::NotEvaluated),
        )
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn some_of(minions: &[Str]) -> String {
    const MOST_NAMED: usize = 10;
    match minions.split_at_checked(MOST_NAMED) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", named.join(", "), rest.len())
        }
        _ => minions.join(", "),
    }
}
