//! The commands, by Salt's names and as subcommands of `brine`.

mod api;
mod api_login;
mod call;
mod check;
mod cloud;
mod cluster;
mod cp;
mod exec;
mod install;
mod key;
mod lab;
pub mod master;
mod minion;
mod reference;
mod run;
pub mod ssh;
mod upgrade;

use std::ffi::OsString;
use std::path::Path;

use brine_diagnostic::{did_you_mean, error};

use crate::exit::{Ending, Status};
use crate::printer::print_line;
use crate::version;

struct Command {
    /// The word after `brine`.
    name: &'static str,
    /// The name of the link that starts it directly.
    salt_name: Option<&'static str>,
    /// Empty for commands that only Brine itself starts.
    about: &'static str,
    run: fn(Vec<OsString>) -> Ending,
}

const COMMANDS: &[Command] = &[
    Command {
        name: "call",
        salt_name: Some("salt-call"),
        about: "Run a function on this machine",
        run: call::run,
    },
    Command {
        name: "exec",
        salt_name: Some("salt"),
        about: "Run a function on minions",
        run: exec::run,
    },
    Command {
        name: "key",
        salt_name: Some("salt-key"),
        about: "Manage minions' keys",
        run: key::run,
    },
    Command {
        name: "run",
        salt_name: Some("salt-run"),
        about: "Run a runner on the master",
        run: run::run,
    },
    Command {
        name: "cp",
        salt_name: Some("salt-cp"),
        about: "Copy files to minions",
        run: cp::run,
    },
    Command {
        name: "check",
        salt_name: None,
        about: "Find the mistakes in a state tree, offline",
        run: check::run,
    },
    Command {
        name: "explain",
        salt_name: None,
        about: "Tell where a pillar value or a state comes from",
        run: check::explain::run,
    },
    Command {
        name: "diff",
        salt_name: None,
        about: "Show what a change to a tree would change for each minion",
        run: check::run_diff,
    },
    Command {
        name: "lab",
        salt_name: None,
        about: "Try a small fleet in a temporary folder",
        run: lab::run,
    },
    Command {
        name: "master",
        salt_name: Some("salt-master"),
        about: "Serve a fleet",
        run: master::run,
    },
    Command {
        name: "cluster",
        salt_name: None,
        about: "Show the masters that share a database, or move data in or out",
        run: cluster::run,
    },
    Command {
        name: "minion",
        salt_name: Some("salt-minion"),
        about: "Take jobs from a master",
        run: minion::run,
    },
    Command {
        name: "api",
        salt_name: Some("salt-api"),
        about: "Serve the master over HTTP",
        run: api::run,
    },
    Command { name: "worker", salt_name: None, about: "", run: minion::run_worker },
    Command {
        name: "ssh",
        salt_name: Some("salt-ssh"),
        about: "Run a function on hosts that have no minion",
        run: ssh::run,
    },
    Command {
        name: "cloud",
        salt_name: Some("salt-cloud"),
        about: "Make machines, and put a minion on each",
        run: cloud::run,
    },
    Command { name: "ssh-agent", salt_name: None, about: "", run: ssh::agent },
    Command {
        name: "install",
        salt_name: None,
        about: "Install this binary, with Salt's commands and services",
        run: install::install,
    },
    Command {
        name: "uninstall",
        salt_name: None,
        about: "Undo an install",
        run: install::uninstall,
    },
    Command { name: "upgrade-guard", salt_name: None, about: "", run: upgrade::guard },
    Command { name: "probe", salt_name: None, about: "", run: upgrade::probe },
    Command {
        name: "reference",
        salt_name: None,
        about: "Write the reference pages",
        run: reference::run,
    },
];

pub fn run(words: Vec<OsString>) -> Status {
    dispatch(words).unwrap_or_else(|stop| stop.report())
}

fn dispatch(words: Vec<OsString>) -> Ending {
    if let Some(answer) = words.get(1..).and_then(brine_ssh::connection::askpass::answer) {
        return print_line(answer).map(|()| Status::SUCCESS);
    }
    let mut words = words.into_iter();
    let started_as = words.next().unwrap_or_default();
    let started_as =
        Path::new(&started_as).file_name().and_then(|name| name.to_str()).unwrap_or("brine");
    if let Some(command) = COMMANDS.iter().find(|command| command.salt_name == Some(started_as)) {
        return (command.run)(words.collect());
    }
    if started_as == "salt" || started_as.starts_with("salt-") {
        return Err(
            Status::USAGE.because(error!("Brine {} has no `{started_as}` command", version::BRINE))
        );
    }
    crate::options::generate::if_asked(&outline(), words.as_slice())?;
    let first = words.next().unwrap_or_default();
    match &*first.to_string_lossy() {
        "" => Err(Status::USAGE.because(error!("{}", help()))),
        "-h" | "--help" | "help" => print_line(help()).map(|()| Status::SUCCESS),
        "--version" => print_line(format!("brine {} (Salt {})", version::BRINE, version::SALT))
            .map(|()| Status::SUCCESS),
        name => match COMMANDS
            .iter()
            .find(|command| command.name == name || command.salt_name == Some(name))
        {
            Some(command) => (command.run)(words.collect()),
            None => {
                let suggestion = did_you_mean(name, COMMANDS.iter().map(|command| command.name));
                Err(Status::USAGE.because(error!("brine: unknown command `{name}`{suggestion}")))
            }
        },
    }
}

/// What the manual page and the completions of `brine` itself are made from.
fn outline() -> clap::Command {
    let shown = COMMANDS.iter().filter(|command| !command.about.is_empty());
    clap::Command::new("brine")
        .about("SaltStack rebuilt as one binary")
        .disable_help_subcommand(true)
        .subcommands(shown.map(|command| clap::Command::new(command.name).about(command.about)))
}

fn help() -> String {
    let row = |command: &Command| {
        let also = command.salt_name.map(|name| format!(" ({name})")).unwrap_or_default();
        format!("\n  {:<11}{}{also}", command.name, command.about)
    };
    let rows: String =
        COMMANDS.iter().filter(|command| !command.about.is_empty()).map(row).collect();
    format!(
        "SaltStack rebuilt as one binary\n\nUsage: brine COMMAND [--help] ...\n\nCommands:{rows}\n\n\
         Started through a link with a name in brackets, brine is that command."
    )
}
