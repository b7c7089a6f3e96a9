//! `brine check` and `brine diff`, which look at trees offline, and `brine explain`.

pub mod explain;
mod options;

use std::ffi::OsString;
use std::path::PathBuf;

use brine_check::diff::{self, PillarValues, Revision};
use brine_check::{Level, Request, Setup};
use brine_diagnostic::Diagnostic;
use clap::Parser;

use crate::exit::{Ending, Status, Stop};
use crate::library;
use options::Shared;

/// The exit status when there is no answer, which CI must be able to tell from a finding.
const TROUBLE: i32 = 2;

/// Compiles a state tree and reports every mistake in it, changing nothing and running no command.
/// Exits with 1 if there are errors, and with 2 if the check could not be made
#[derive(Parser)]
#[command(name = "brine check", no_binary_name = true)]
struct CheckOptions {
    /// A folder of states, or one that holds `salt` and `pillar` [default: the configured roots]
    tree: Option<PathBuf>,
    /// Also check, each by itself, the SLS files that the top file does not give
    #[arg(long, conflicts_with = "sls")]
    all: bool,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    shared: Shared,
}

/// Shows which states and files would change for each minion between two versions of a tree.
/// Exits with 1 if any would, and with 2 if NEW has new errors or the comparison could not be made
#[derive(Parser)]
#[command(name = "brine diff", no_binary_name = true)]
struct DiffOptions {
    /// A folder, or a revision of the git repository that the current folder is in
    old: String,
    /// Likewise. Relative --file-root and --pillar-root folders are below each of the two
    new: String,
    /// Show pillar values, and what is computed from them
    #[arg(long)]
    show_pillar: bool,
    #[command(flatten)]
    shared: Shared,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let CheckOptions { tree, all, strict, shared } = options::parse(words)?;
    // Before the configuration is read, since that may hold links to other systems.
    brine_host::process::ban::impose();
    let setup =
        Setup::read(Request { tree, every_sls: all, ..shared.request() }).map_err(trouble)?;
    let report = brine_check::check(&setup, library::MINION).map_err(trouble)?;
    shared.print(|| report.to_string(), || report.to_value())?;
    let fails = report.count(Level::Error) > 0 || strict && report.count(Level::Warning) > 0;
    Ok(if fails { Status::FAILURE } else { Status::SUCCESS })
}

pub fn run_diff(words: Vec<OsString>) -> Ending {
    let DiffOptions { old, new, show_pillar, shared } = options::parse(words)?;
    let (old, new) =
        (Revision::open(&old).map_err(trouble)?, Revision::open(&new).map_err(trouble)?);
    let values = if show_pillar { PillarValues::Shown } else { PillarValues::Hidden };
    let comparison =
        diff::compare(&shared.request(), [&old, &new], library::MINION, values).map_err(trouble)?;
    shared.print(|| comparison.to_string(), || comparison.to_value())?;
    Ok(Status::from_retcode(if comparison.has_errors() {
        TROUBLE
    } else {
        comparison.has_changes().into()
    }))
}

fn trouble(problem: Diagnostic) -> Stop {
    Status::from_retcode(TROUBLE).because(problem)
}
