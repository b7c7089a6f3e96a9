//! `brine install` and `brine uninstall`.

use std::ffi::OsString;
use std::path::Path;

use brine_diagnostic::{Result, error};
use brine_install::{Layout, Report, Request, Role, Scope, Start};
use brine_names::MinionId;
use brine_value::{TypeError, Value};
use clap::Parser;
use clap::builder::NonEmptyStringValueParser;

use super::COMMANDS;
use crate::exit::{Ending, Status, Stop};
use crate::printer::print_line;
use crate::{options, version};

/// Installs this binary in /opt/brine, with Salt's commands and services
///
/// Configuration and keys are kept. An installed Salt is set aside, and its running or enabled services
/// become Brine's, until `brine uninstall`.
#[derive(Parser)]
struct Install {
    /// A service to run: master, minion or api; may be repeated [default: those that the machine has, or minion]
    #[arg(long = "role", value_name = "ROLE", value_parser = role)]
    roles: Vec<Role>,
    /// The minion's master; may be repeated
    #[arg(long = "master", value_name = "HOST", value_parser = NonEmptyStringValueParser::new())]
    masters: Vec<String>,
    /// The minion's id
    #[arg(long, value_parser = minion_id)]
    id: Option<String>,
    /// Enable the services, but start and restart none
    #[arg(long)]
    no_start: bool,
    /// Link the commands, and touch no service
    #[arg(long, conflicts_with_all = ["roles", "no_start"])]
    no_services: bool,
    /// Change no command and no service; `source activate_salt_env` puts Brine on a shell's PATH
    #[arg(long, exclusive = true)]
    isolated: bool,
    #[arg(long, exclusive = true, hide = true)]
    from_package: bool,
}

/// Removes what `brine install` made, and puts back what it set aside
///
/// Configuration, keys, caches and logs stay.
#[derive(Parser)]
struct Uninstall {}

pub fn install(words: Vec<OsString>) -> Ending {
    let options: Install = parse("brine-install", words)?;
    let has_daemon =
        |role: &Role| COMMANDS.iter().any(|command| command.salt_name == Some(role.daemon()));
    let possible_roles: Vec<_> =
        [Role::Master, Role::Api, Role::Minion].into_iter().filter(has_daemon).collect();
    let request = Request {
        binary: Path::new("/proc/self/exe"),
        version: version::BRINE,
        possible_roles: &possible_roles,
        scope: match options {
            Install { isolated: true, .. } => Scope::Isolated,
            Install { from_package: true, .. } => Scope::Package,
            Install { no_services: true, .. } => Scope::Commands,
            _ => Scope::Services,
        },
        roles: &options.roles,
        masters: &options.masters,
        id: options.id.as_deref(),
        start: if options.no_start { Start::AtBoot } else { Start::Now },
    };
    change_machine(|report| brine_install::install(&Layout::standard(), &request, report))
}

pub fn uninstall(words: Vec<OsString>) -> Ending {
    let Uninstall {} = parse("brine-uninstall", words)?;
    change_machine(|report| brine_install::uninstall(&Layout::standard(), report))
}

fn parse<T: Parser>(name: &'static str, words: Vec<OsString>) -> Result<T, Stop> {
    let command = T::command().name(name).bin_name(name.replace('-', " ")).no_binary_name(true);
    options::generate::if_asked(&command, &words)?;
    let matches = command.try_get_matches_from(words).map_err(options::usage)?;
    T::from_arg_matches(&matches).map_err(options::usage)
}

fn change_machine(change: impl FnOnce(Report<'_>) -> Result<()>) -> Ending {
    if !rustix::process::geteuid().is_root() {
        return Err(error!("Only root can install or uninstall Brine").into());
    }
    let mut did_something = false;
    change(&mut |sentence| {
        did_something = true;
        // Losing the terminal must not stop an install half-way.
        print_line(sentence).ok();
    })?;
    if !did_something {
        print_line("Nothing to do".into())?;
    }
    Ok(Status::SUCCESS)
}

fn role(word: &str) -> Result<Role, TypeError> {
    Value::from(word).parse()
}

fn minion_id(word: &str) -> Result<String, TypeError> {
    MinionId::new(word).map(|id| id.as_str().to_owned())
}
