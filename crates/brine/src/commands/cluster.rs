//! `brine cluster`: the masters that share a database, and moving data in and out of it.

use std::ffi::OsString;

use brine_diagnostic::Explain;
use brine_master::transfer::{self, Moved};
use brine_value::Map;
use clap::{Parser, ValueEnum};

use super::master::shared;
use crate::exit::{Ending, Status};
use crate::options::{self, CommonOptions};
use crate::printer::print_line;

/// Shows the masters that share this one's `cluster_database`, or moves this master's data in or out
#[derive(Parser)]
struct Options {
    /// What to do
    action: Action,
    /// Import a master that has been imported before
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Action {
    /// List the running masters
    Status,
    /// Add this master's key pair, minions' keys, jobs and minion data to the cluster
    Import,
    /// Copy those from the cluster to this master's own files, so that it can stand alone
    Export,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let Options { action, again, common } = options::parse("brine cluster", words)?;
    if again && action != Action::Import {
        return Err(Status::USAGE.because(brine_diagnostic::error!("only `import` takes --again")));
    }
    let config = shared::configure_as_master(&common, Ok(Map::new()))?;
    let client = shared::client(&config)?;
    let cluster =
        client.cluster().explain(|| "the master's configuration has no `cluster_database`");
    let cluster = cluster.map_err(|problem| Status::USAGE.because(problem))?;
    let amount =
        |Moved { keys, jobs, returns }| format!("{keys} keys, {jobs} jobs and {returns} returns");
    let report = match action {
        Action::Import => format!(
            "Imported {} into {cluster}",
            amount(transfer::import(&config, cluster, again)?)
        ),
        Action::Export => {
            format!("Exported {} from {cluster}", amount(transfer::export(&config, cluster)?))
        }
        Action::Status => {
            let rows = cluster.members()?.into_iter().map(|master| {
                let role = if master.leads { "leader" } else { "member" };
                let seen = format!("{} s ago", master.silent_seconds);
                row([
                    &master.id,
                    &master.version,
                    &role,
                    &seen,
                    &master.brine_minions,
                    &master.subscribers,
                ])
            });
            let heading =
                row([&"MASTER", &"VERSION", &"ROLE", &"SEEN", &"BRINE MINIONS", &"SUBSCRIBERS"]);
            std::iter::once(heading).chain(rows).collect::<Vec<_>>().join("\n")
        }
    };
    print_line(report).map(|()| Status::SUCCESS)
}

fn row([id, version, role, seen, links, subscribers]: [&dyn std::fmt::Display; 6]) -> String {
    format!("{id:<24} {version:<9} {role:<7} {seen:<9} {links:>13} {subscribers:>11}")
}
