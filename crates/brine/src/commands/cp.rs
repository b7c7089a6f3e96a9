//! `salt-cp`: copies files to the minions that a target names.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use brine_client::copy::{Chunking, Copying, is_done};
use brine_diagnostic::error;
use brine_output::Outputter;
use brine_value::{Map, Value};
use clap::Parser;

use crate::commands::master::shared::{
    self, NO_MINIONS, NO_MINIONS_MATCHED, TargetOptions, seconds,
};
use crate::exit::{Ending, Status};
use crate::options::{self, CommonOptions, OutputOptions, Overrides};
use crate::printer::Printer;

/// Salt's return code for a source that is not there.
const NO_SUCH_FILE: i32 = 42;
const CHUNK_BYTES: u64 = 65_536;

/// Copies files to the minions that a target names
#[derive(Parser)]
#[command(override_usage = "salt-cp [OPTIONS] TARGET SOURCE... DESTINATION")]
struct Options {
    /// The minions
    #[arg(id = "tgt", value_name = "TARGET")]
    minions: Option<String>,
    /// The files here, and then where they go on each minion
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Send in pieces, which also suits folders and files that are large or not text
    #[arg(short = 'C', long)]
    chunked: bool,
    /// Do not compress the pieces
    #[arg(short, long)]
    no_compression: bool,
    /// How long a minion may be silent
    #[arg(short, long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let options: Options = options::parse("salt-cp", words)?;
    let (Some(minions), [sources @ .., destination], true) =
        (&options.minions, options.paths.as_slice(), options.paths.len() > 1)
    else {
        return Err(Status::USAGE.because(error!("name a target, the files, and where they go")));
    };
    if let Some(missing) = sources.iter().find(|source| !source.exists()) {
        return Err(Status::from_retcode(NO_SUCH_FILE)
            .because(error!("{} does not exist", missing.display())));
    }
    let mut settings = Map::new();
    settings.set("timeout", options.timeout.map(|timeout| timeout.as_secs_f64()));
    options.common.apply(&mut settings);
    options.output.apply(&mut settings);
    let config = shared::configure(&options.common, Ok(settings))?;
    let mut printer = Printer::new(&config.raw)?;

    let copying = Copying {
        fleet: &shared::client(&config)?,
        target: options.target.target(minions).map_err(|problem| Status::USAGE.because(problem))?,
        sources,
        destination: &destination.to_string_lossy(),
    };
    shared::refuse_malformed(&copying.target, &config)?;
    let results = Value::from(if options.chunked {
        let bytes = config.setting("salt_cp_chunk_size")?.unwrap_or(CHUNK_BYTES);
        copying.in_chunks(Chunking { bytes, compressed: !options.no_compression })?
    } else {
        copying.whole()?
    });
    printer.print(&results, Outputter::Nested, 0)?;
    if !results.is_truthy() {
        return Err(Status::from_retcode(NO_MINIONS).because(error!("{NO_MINIONS_MATCHED}")));
    }
    Ok(if is_done(&results) { Status::SUCCESS } else { Status::FAILURE })
}
