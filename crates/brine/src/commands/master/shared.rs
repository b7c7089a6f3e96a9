//! What the commands of a master share: its functions, its configuration, and some options.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use brine_client::{Client, Library};
use brine_config::Config;
use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_function::services::FleetTarget;
use brine_names::Jid;
use brine_target::{Target, TargetError};
use brine_value::{Map, Value};
use clap::Args;

use crate::exit::{Status, Stop};
use crate::options::CommonOptions;
use crate::printer::print_line;
use crate::{library, logging, session};

/// The return code for a target that names no one.
pub const NO_MINIONS: i32 = 2;
/// Scripts look for this.
pub const NO_MINIONS_MATCHED: &str =
    "No minions matched the target. No command was sent, no jid was assigned.";

/// As in Salt, a target that cannot be read matches no one. The master judges the rest.
pub fn refuse_malformed(target: &FleetTarget, config: &Config) -> Result<(), Stop> {
    let Ok(kind) = Value::from(&target.kind).parse() else { return Ok(()) };
    let delimiter = target.delimiter.as_deref().unwrap_or(":");
    match Target::parse(kind, &target.expression, delimiter, &config.nodegroups) {
        Ok(_) | Err(TargetError::UnknownNodegroup(_) | TargetError::UnsupportedEngine(_)) => Ok(()),
        Err(problem) => {
            print_line(NO_MINIONS_MATCHED.into())?;
            Err(Status::from_retcode(NO_MINIONS).because(problem))
        }
    }
}

pub fn client(config: &Arc<Config>) -> Result<Client> {
    let library = Library {
        runners: library::RUNNERS,
        wheel: library::WHEEL,
        own_session: session::masterless,
        session_for: session::local,
    };
    Client::new(Arc::clone(config), library)
}

/// Reads the master's configuration, and starts logging.
pub fn configure(common: &CommonOptions, overrides: Result<Map>) -> Result<Arc<Config>, Stop> {
    let config = load(common, overrides)?;
    start_logging(&config)?;
    Ok(config)
}

/// The same, becoming the master's user first, so that it can use whatever files are written.
pub fn configure_as_master(
    common: &CommonOptions,
    overrides: Result<Map>,
) -> Result<Arc<Config>, Stop> {
    let config = load(common, overrides)?;
    crate::identity::assume(&config.raw)?;
    start_logging(&config)?;
    Ok(config)
}

fn load(common: &CommonOptions, overrides: Result<Map>) -> Result<Arc<Config>, Stop> {
    let config =
        overrides.and_then(|overrides| Config::load_master(&common.config_dir(), overrides));
    config.map(Arc::new).map_err(usage)
}

/// The daemon warns of the settings that it ignores; each command need not.
fn start_logging(config: &Config) -> Result<(), Stop> {
    logging::start(&config.raw, &[]).map_err(usage)
}

fn usage(problem: Diagnostic) -> Stop {
    Status::USAGE.because(problem)
}

/// Starts a command again in the background, with `--detached JID`. Returns that id, which is new unless given.
pub fn detach(name: &str, words: Vec<OsString>, jid: Option<&str>) -> Result<Jid> {
    if words.iter().any(|word| word.to_string_lossy().starts_with("--args-std")) {
        bail!("work that goes to the background cannot take --args-stdin");
    }
    let jid = jid.map_or_else(|| Ok(Jid::generate()), Jid::new)?;
    Command::new("/proc/self/exe")
        .arg0(name)
        .arg(format!("--detached={jid}"))
        .args(words)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .explain(|| "cannot go to the background")?;
    Ok(jid)
}

pub fn seconds(word: &str) -> Result<Duration, String> {
    let seconds = word.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds".into())
}

/// The kinds of target that `salt` and `salt-cp` both have. With none, it is a glob of ids.
#[derive(Args)]
#[command(next_help_heading = "Targets")]
pub struct TargetOptions {
    /// A regular expression for ids
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// Ids, with commas or spaces between them
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// A grain, as KEY:GLOB
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// A grain, as KEY:REGEX
    #[arg(short = 'P', long, group = "kind")]
    grain_pcre: bool,
    /// One of the master's `nodegroups`
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// What separates the keys of a grain or pillar target [default: :]
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<String>,
    #[arg(short = 'R', long, hide = true)]
    range: bool,
    #[arg(short = 'H', long, hide = true)]
    hosts: bool,
}

impl TargetOptions {
    pub fn target(&self, text: &str) -> Result<FleetTarget> {
        if self.range || self.hosts {
            bail!("Brine does not support the options --range and --hosts");
        }
        let kinds = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.nodegroup, "nodegroup"),
        ];
        let kind =
            kinds.into_iter().find(|(is_given, _)| *is_given).map_or("glob", |(_, kind)| kind);
        let expression: Value = match self.list {
            true => text
                .split([',', ' ', '\t', '\n'])
                .filter(|id| !id.is_empty())
                .collect::<Vec<_>>()
                .into(),
            false => text.into(),
        };
        Ok(FleetTarget { expression, kind: kind.into(), delimiter: self.delimiter.clone() })
    }
}
