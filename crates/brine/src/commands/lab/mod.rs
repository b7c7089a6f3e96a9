//! `brine lab`: a master and some minions in a temporary folder, to try things on.
//!
//! A second process, the keeper, owns the daemons. It clears everything away when its standard input closes,
//! which happens however this one ends.

mod folder;

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail};
use clap::Parser;
use rustix::process::{Pid, Signal, kill_process};

use crate::exit::{Ending, Status};
use crate::options;
use folder::Lab;

const START_LIMIT: Duration = Duration::from_secs(120);
const STOP_LIMIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

/// Starts a master and minions in a temporary folder, and opens a shell where `salt` commands them.
/// The minions run on this machine, as you, and what their jobs change is real
#[derive(Parser)]
#[command(name = "brine lab", no_binary_name = true)]
struct Options {
    /// How many minions to start
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..=1000))]
    minions: u16,
    /// Serve this folder of states, in place of a small example
    #[arg(long, value_name = "FOLDER")]
    file_root: Option<PathBuf>,
    /// Serve this folder of pillar, in place of a small example
    #[arg(long, value_name = "FOLDER")]
    pillar_root: Option<PathBuf>,
    /// Run this in place of a shell, and exit as it does
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Be the keeper of the lab in this folder.
    #[arg(long, hide = true)]
    keep: Option<PathBuf>,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let options = Options::try_parse_from(words).map_err(options::usage)?;
    if let Some(root) = options.keep {
        keep(&Lab { root, minions: options.minions })?;
        return Ok(Status::SUCCESS);
    }
    let lab = Lab::reserve(options.minions)?;
    let mut keeper = match start_keeper(&lab, &options) {
        Ok(keeper) => keeper,
        Err(problem) => return Err(lab.remove().err().unwrap_or(problem).into()),
    };
    let status = wait_until_ready(&lab, &mut keeper).and_then(|()| enter(&lab, &options.command));
    // Waiting closes the keeper's input first.
    keeper.wait().explain(|| "cannot clear the lab away")?;
    Ok(status?)
}

fn start_keeper(lab: &Lab, options: &Options) -> Result<Child> {
    lab.furnish(options.file_root.as_deref(), options.pillar_root.as_deref())?;
    Command::new(lab.program("brine"))
        .args(["lab", "--minions", &lab.minions.to_string(), "--keep"])
        .arg(&lab.root)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .explain(|| "cannot start the lab")
}

fn wait_until_ready(lab: &Lab, keeper: &mut Child) -> Result<()> {
    let (client, deadline) = (lab.client()?, Instant::now() + START_LIMIT);
    while !client.presence().is_ok_and(|minions| minions.iter().all(|minion| minion.connected)) {
        if keeper.try_wait()?.is_some() {
            bail!("the lab did not start");
        }
        if Instant::now() > deadline {
            bail!("the lab's minions did not all connect\n{}", lab.log());
        }
        sleep(POLL);
    }
    Ok(())
}

fn enter(lab: &Lab, words: &[OsString]) -> Result<Status> {
    let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into());
    let (program, arguments) = words.split_first().unwrap_or((&shell, &[]));
    if words.is_empty() {
        eprintln!(
            "A master and {} minions are running in {}, which is $BRINE_LAB. Try:\n\n    \
             salt '*' test.ping\n    salt '*' state.apply\n    salt-run jobs.list_jobs\n\n\
             Leaving this shell stops them and removes the folder.",
            lab.minions,
            lab.root.display()
        );
    }
    let ended = Command::new(program).args(arguments).envs(lab.environment()?).status();
    let ended = ended.explain(|| format!("cannot run {}", program.display()))?;
    Ok(Status::from_retcode(
        ended.code().or(ended.signal().map(|signal| 128 + signal)).unwrap_or(1),
    ))
}

fn keep(lab: &Lab) -> Result<()> {
    if !lab.is_marked() {
        bail!("{} is not a lab", lab.root.display());
    }
    let mut daemons = Vec::new();
    let served = serve(lab, &mut daemons);
    for daemon in &mut daemons {
        if matches!(daemon.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(daemon), Signal::TERM);
        }
    }
    let deadline = Instant::now() + STOP_LIMIT;
    for daemon in &mut daemons {
        while matches!(daemon.try_wait(), Ok(None)) && Instant::now() < deadline {
            sleep(POLL);
        }
        let _ = daemon.kill().and_then(|()| daemon.wait());
    }
    served.and(lab.remove())
}

fn serve(lab: &Lab, daemons: &mut Vec<Child>) -> Result<()> {
    let master = daemons.push_mut(lab.start("salt-master", &lab.master_config())?);
    // A minion that finds no master waits before it tries again.
    let client = lab.client()?;
    while client.presence().is_err() {
        if master.try_wait()?.is_some() {
            bail!("the lab's master has ended\n{}", lab.log());
        }
        sleep(POLL);
    }
    for id in lab.ids() {
        daemons.push(lab.start("salt-minion", &lab.minion_config(&id))?);
    }
    Ok(io::stdin().read_to_end(&mut Vec::new()).map(drop)?)
}
