//! Checking, explaining and comparing state trees without applying them.
//!
//! A [`Setup`] says which tree and which minions. [`check`] and [`diff::compare`] compile it offline, where no
//! program runs and whatever would need one is guessed and reported. [`explain`] works in any context.

pub mod diff;
pub mod explain;
mod finding;
mod minions;
mod offline;
mod report;
mod review;
mod setup;

use std::collections::BTreeSet;

use brine_diagnostic::{Result, error};
use brine_function::Registry;

pub use finding::{Finding, Kind, Level};
pub use minions::Minion;
pub use report::Report;
pub use setup::{Request, Setup};

use offline::Offline;
use review::Review;

/// Compiles the tree for each minion. From here on the process can run no program.
pub fn check(setup: &Setup, built_in: Registry) -> Result<Report> {
    const MOST_NAMED: usize = 5;
    let offline = Offline::begin(built_in);
    let mut report = Report::new(setup.findings.clone());
    let mut unreached: Option<BTreeSet<String>> = None;
    for minion in &setup.minions {
        let review = Review::of(&offline, setup, minion, review::Depth::Templates)?;
        report.add(&minion.id, review.states.len(), review.findings);
        unreached = Some(match unreached {
            Some(earlier) => &earlier & &review.unreached,
            None => review.unreached,
        });
    }
    if let Some(unreached) = unreached.filter(|names| !names.is_empty()) {
        let mut names: Vec<&str> = unreached.iter().take(MOST_NAMED).map(String::as_str).collect();
        names.extend((unreached.len() > MOST_NAMED).then_some("..."));
        let problem = error!("SLS files that no checked minion gets: {}", unreached.len());
        let problem = problem.note(names.join(", ")).note("--all checks each of them by itself");
        report.add_general(Finding::skipped(problem));
    }
    Ok(report.sorted())
}
