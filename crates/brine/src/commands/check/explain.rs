//! `brine explain`. Unlike a check, it renders as a run would, and asks external pillars.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use brine_check::explain::{self, Answer};
use brine_check::{Level, Request, Setup};
use brine_diagnostic::{Result, bail};
use brine_function::Context;
use brine_function::services::{Grains, PillarCell, PillarRequest};
use brine_pillar::LocalPillar;
use clap::{Args, Parser, Subcommand};

use super::options::{self, Shared};
use crate::exit::{Ending, Status};
use crate::session;

/// Tells where a pillar value or a state comes from
#[derive(Parser)]
#[command(name = "brine explain", bin_name = "brine explain", no_binary_name = true)]
struct Options {
    #[command(subcommand)]
    question: Question,
}

#[derive(Subcommand)]
enum Question {
    /// Which files or external sources set a key, and what each overrode
    Pillar {
        /// The key, such as `nginx:port`
        key: String,
        /// What separates the levels of the key
        #[arg(long, default_value = ":", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        delimiter: String,
        #[command(flatten)]
        place: Place,
    },
    /// Where a state is declared and extended, its final arguments, and what it waits for and triggers
    State {
        /// The state's ID or name
        id: String,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(Args)]
struct Place {
    /// A folder of states, or one that holds `salt` and `pillar` [default: the configured roots]
    tree: Option<PathBuf>,
    #[command(flatten)]
    shared: Shared,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let Options { question } = options::parse(words)?;
    let (Question::Pillar { place, .. } | Question::State { place, .. }) = &question;
    let setup = Setup::read(Request { tree: place.tree.clone(), ..place.shared.request() })?;
    let request =
        PillarRequest { overrides: setup.request.pillar.clone(), ..PillarRequest::default() };
    let cx = enter(&setup, &request)?;
    let Answer { text, data, problems } = match &question {
        Question::Pillar { key, delimiter, .. } => {
            let pillar = LocalPillar::new(Arc::clone(&cx.session().config));
            explain::pillar(key, delimiter, pillar.explain(&cx, &request, key, delimiter))?
        }
        Question::State { id, .. } => explain::state(&cx, &setup, id)?,
    };
    place.shared.print(|| text, || data)?;
    for problem in &problems {
        // The status tells of them even if standard error is gone.
        let _ = writeln!(std::io::stderr(), "error: {problem}");
    }
    Ok(if problems.is_empty() { Status::SUCCESS } else { Status::FAILURE })
}

fn enter(setup: &Setup, request: &PillarRequest) -> Result<Context> {
    // Templates run commands here, so a setting such as `sudo_user` must not be passed over.
    if let Some(refused) = setup.findings.iter().find(|finding| finding.level == Level::Error) {
        return Err(refused.problem.clone());
    }
    let [minion] = setup.minions.as_slice() else {
        bail!("{} minions are known; choose one with --minion", setup.minions.len());
    };
    let grains: Arc<dyn Grains> = match &minion.grains {
        Some(grains) => Arc::new(grains.clone()),
        None => session::grains(&setup.own_config_for(minion))?,
    };
    let cx = Context::new(session::local(Arc::new(setup.config_for(minion)), grains));
    Ok(cx.scoped(|scope| scope.pillar = PillarCell::requesting(request.clone())))
}
