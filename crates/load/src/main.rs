//! A load generator: it starts a master, connects thousands of simulated minions, and prints each figure beside its goal.

mod idle_minion;
mod keys;
mod peer;
mod process;
mod report;
mod scenarios;
mod site;
mod tree;

use std::path::PathBuf;
use std::process::ExitCode;

use brine_diagnostic::{Result, bail};
use clap::{Parser, ValueEnum, value_parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use peer::Kind;
use report::Report;
use scenarios::Scenario;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Descriptors besides the two of each minion.
const SPARE_FILES: u64 = 200;

/// Starts a master in a scratch folder, loads it with simulated minions over loopback, and checks every answer.
/// Exits with 1 if a goal is missed, and with 2 if the run breaks off
#[derive(Parser)]
#[command(name = "brine-load")]
struct Options {
    /// The binary to measure
    brine: PathBuf,
    /// How many minions are connected at once
    #[arg(long, default_value_t = 9000, value_parser = value_parser!(u32).range(1..=60_000))]
    minions: u32,
    /// How many jobs the master's memory is watched over
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(5..))]
    jobs: u32,
    /// Each of those jobs goes to one of this many groups of minions; 1 sends every job to all
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    groups: u32,
    /// How many states a simulated highstate reports
    #[arg(long, default_value_t = 20)]
    states: u32,
    /// How many jobs the real minion runs
    #[arg(long, default_value_t = 1000)]
    minion_jobs: u32,
    /// Which parts to run, each with a master of its own
    #[arg(long, value_delimiter = ',', default_value = "stock,brine,minion")]
    parts: Vec<Part>,
    /// What to do with each simulated fleet
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "idle,ping,jobs,slow-job,pillar,highstate,rotation,restart"
    )]
    scenarios: Vec<Scenario>,
    /// A line for the master's configuration, such as 'worker_threads: 2'
    #[arg(long, value_name = "LINE")]
    setting: Vec<String>,
    /// Where to make the scratch folder, and so which disk the job store is on
    #[arg(long, value_name = "FOLDER", default_value_os_t = std::env::temp_dir())]
    scratch: PathBuf,
    /// Judge only the answers, and not time or memory: for debug builds and busy machines
    #[arg(long)]
    answers_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Simulated minions that behave as Salt 3008's do
    Stock,
    /// Simulated minions that behave as Brine's do
    Brine,
    /// One real minion
    Minion,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let mut report = Report::new(options.answers_only);
    match run(&options, &mut report) {
        Ok(()) => report.conclude(),
        Err(problem) => {
            eprintln!("brine-load: {problem}");
            ExitCode::from(2)
        }
    }
}

fn run(options: &Options, report: &mut Report) -> Result<()> {
    let mut keys = Vec::new();
    if options.parts.iter().any(|part| *part != Part::Minion) {
        allow_open_files(u64::from(options.minions) * 2 + SPARE_FILES)?;
        keys = keys::weak_keys(options.minions as usize)?;
    }
    options.parts.iter().try_for_each(|part| match part {
        Part::Stock => scenarios::run(options, Kind::Stock, &keys, report),
        Part::Brine => scenarios::run(options, Kind::Brine, &keys, report),
        Part::Minion => idle_minion::run(options, report),
    })
}

fn allow_open_files(needed: u64) -> Result<()> {
    let limit = getrlimit(Resource::Nofile).maximum;
    if let Some(limit) = limit.filter(|limit| *limit < needed) {
        bail!("so many minions need {needed} open files, and `ulimit -Hn` allows {limit}");
    }
    Ok(setrlimit(Resource::Nofile, Rlimit { current: limit, maximum: limit })?)
}
