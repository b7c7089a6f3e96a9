//! `salt-ssh`, and the agent that it starts on each host.

mod options;
pub mod runner;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_config::Config;
use brine_diagnostic::{Diagnostic, Explain, Result, error};
use brine_formats::argument;
use brine_function::{Arguments, Context};
use brine_host::fs::{Mode, NewFolders, expanduser};
use brine_host::process::Command;
use brine_output::Outputter;
use brine_ssh::{Controller, Host, Roster, Task};
use brine_value::{Map, Value, map};

use crate::exit::{Ending, Status};
use crate::printer::{Printer, print_line};
use crate::{logging, session};
use options::Options;

const NO_HOST_MATCHED: i32 = 2;
const SOME_HOST_FAILED: i32 = 20;

pub fn run(words: Vec<OsString>) -> Ending {
    let options: Options = crate::options::parse("salt-ssh", words)?;
    let usage = |problem: Diagnostic| Status::USAGE.because(problem);
    let config = configuration(&options).map_err(usage)?;
    logging::start(&config.raw, &config.warnings).map_err(usage)?;
    let mut printer = Printer::new(&config.raw)?;
    let cx = Context::new(session::local(Arc::new(config), Arc::new(Map::new())));
    let roster = Roster::load(&cx)?;
    if options.list_hosts {
        let listed = map! { &roster.name => roster.addresses(&cx)? };
        return printer.print(&listed.into(), Outputter::Nested, 0).map(|()| Status::SUCCESS);
    }
    let Some((target, task)) = options.target.as_ref().zip(task(&options)) else {
        return Err(usage(error!("Name a target and a function; `salt-ssh --help` says more")));
    };
    let hosts = roster.select(&cx, options.kind(), target)?;
    if hosts.is_empty() {
        let problem = error!("No host in {} matches `{target}`", roster.name);
        return Err(Status::from_retcode(NO_HOST_MATCHED).because(problem));
    }
    make_key_if_needed(cx.config(), &hosts)?;
    let controller = Controller::new(cx, session::local)?;
    if options.verbose {
        let line = format!("Executing job with jid {}", controller.jid);
        print_line(format!("{line}\n{}\n\n", "-".repeat(line.len())))?;
    }

    let (mut all, mut suited, mut has_failure, mut printed) =
        (Map::new(), Outputter::Nested, false, Ok(()));
    controller.run(&hosts, &task, |host, returned| {
        has_failure |= returned.retcode != 0;
        let outputter = returned.outputter.as_deref().map(Outputter::named);
        suited = outputter.unwrap_or(suited);
        if options.r#static {
            all.insert(&host.id, returned.value);
        } else if printed.is_ok() {
            let shown = map! { &host.id => returned.value }.into();
            printed =
                printer.print(&shown, outputter.unwrap_or(Outputter::Nested), returned.retcode);
        }
    })?;
    printed?;
    if options.r#static {
        all.sort_keys();
        printer.print(&all.into(), suited, 0)?;
    }
    Ok(if has_failure { Status::from_retcode(SOME_HOST_FAILED) } else { Status::SUCCESS })
}

pub fn agent(words: Vec<OsString>) -> Ending {
    let [folder] = words.as_slice() else {
        return Err(Status::USAGE.because(error!("Only salt-ssh starts this command")));
    };
    brine_ssh::agent::run(Path::new(folder), |config| {
        logging::start(&config.raw, &config.warnings)?;
        session::masterless(Arc::new(config))
    })?;
    Ok(Status::SUCCESS)
}

fn configuration(options: &Options) -> Result<Config> {
    let overrides = options.settings()?;
    let names_log = overrides.contains_key("log_file");
    let mut config = Config::load_master(&options.common.config_dir(), overrides)?;
    if !names_log {
        let log: Option<PathBuf> = config.setting("ssh_log_file")?;
        config
            .raw
            .insert("log_file", log.unwrap_or_else(|| config.root_dir.join("var/log/salt/ssh")));
    }
    with_key(config)
}

fn with_key(mut config: Config) -> Result<Config> {
    if !config.flag("ssh_priv") {
        let home_key = expanduser("~/.ssh/id_rsa");
        let key = match config.flag("ssh_use_home_key") && home_key.is_file() {
            true => home_key,
            false => own_key(&config)?,
        };
        config.raw.insert("ssh_priv", key);
    }
    Ok(config)
}

fn own_key(config: &Config) -> Result<PathBuf> {
    Ok(config.setting::<PathBuf>("pki_dir")?.unwrap_or_default().join("ssh/salt-ssh.rsa"))
}

fn make_key_if_needed(config: &Config, hosts: &[Host]) -> Result<()> {
    let key = own_key(config)?;
    if key.exists() || hosts.iter().all(|host| host.connection.key.as_ref() != Some(&key)) {
        return Ok(());
    }
    let private = NewFolders::default().mode(Mode::new(0o700));
    key.parent()
        .map_or(Ok(Vec::new()), |folder| private.create(folder))
        .and_then(|_| {
            Command::new("ssh-keygen").args(["-q", "-t", "rsa", "-N", "", "-f"]).arg(&key).succeed()
        })
        .map(drop)
        .explain(|| format!("cannot make the key {}; --priv names another", key.display()))
}

fn task(options: &Options) -> Option<Task> {
    let (function, rest) = options.words.split_first()?;
    if options.raw_shell {
        let words: Vec<_> = options.words.iter().map(|word| word.to_string_lossy()).collect();
        return Some(Task::Raw(words.join(" ")));
    }
    let words = rest.iter().map(|word| Value::text_or_bytes(word.as_bytes()));
    let (positional, named) = argument::parse_input(words, &options.no_parse);
    let name = function.to_string_lossy().into_owned();
    Some(Task::Function { name, arguments: Arguments { positional, named } })
}
