//! Runs one task on many hosts at once.

mod launch;
mod prepare;
mod serve;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use brine_config::Config;
use brine_function::Session;
use brine_function::prelude::*;
use brine_function::services::Grains;
use brine_host::process::Output;
use brine_names::Jid;

use crate::connection::{Connection, Remote};
use crate::protocol::{self, field};
use crate::{Binaries, Host};
pub use prepare::PreFlight;
use serve::Server;

/// Pillar is rendered on each host's thread, and the limits on nesting assume this much.
const STACK_BYTES: usize = 64 << 20;

/// The master's settings that shape a state run. No other reaches a host.
const SHARED_SETTINGS: [&str; 24] = [
    "allow_undefined",
    "default_top",
    "env_order",
    "failhard",
    "hash_type",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "pillar_merge_lists",
    "pillar_raise_on_missing",
    "pillar_source_merging_strategy",
    "pillarenv",
    "pillarenv_from_saltenv",
    "renderer",
    "renderer_blacklist",
    "renderer_whitelist",
    "saltenv",
    "state_aggregate",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

/// Makes the session in which one host's pillar is compiled.
pub type SessionFor = fn(Arc<Config>, Arc<dyn Grains>) -> Session;

pub enum Task {
    /// A shell command, for which nothing is sent to the host.
    Raw(String),
    Function {
        name: String,
        arguments: Arguments,
    },
}

pub struct Return {
    pub value: Value,
    pub retcode: i32,
    pub outputter: Option<Str>,
}

pub struct Controller {
    master: Context,
    session_for: SessionFor,
    binaries: Binaries,
    pub jid: Jid,
}

impl Controller {
    /// `master` has the master's settings, and the files to serve.
    pub fn new(master: Context, session_for: SessionFor) -> Result<Self> {
        let binaries = Binaries::new(master.config())?;
        Ok(Self { master, session_for, binaries, jid: Jid::generate() })
    }

    /// Works on `ssh_max_procs` hosts at a time, and hands over each one's return as it comes.
    pub fn run(
        &self,
        hosts: &[Host],
        task: &Task,
        mut take: impl FnMut(&Host, Return),
    ) -> Result<()> {
        let at_once: usize = self.master.config().setting("ssh_max_procs")?.unwrap_or(25);
        let next = &AtomicUsize::new(0);
        let (sender, returns) = mpsc::channel();
        thread::scope(|scope| {
            for _ in 0..at_once.max(1).min(hosts.len()) {
                let sender = sender.clone();
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    while let Some(host) = hosts.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let outcome = self.run_on(host, task).unwrap_or_else(Return::of_problem);
                        sender.send((host, outcome)).ok();
                    }
                })?;
            }
            drop(sender);
            returns.into_iter().for_each(|(host, outcome)| take(host, outcome));
            Ok(())
        })
    }

    fn run_on(&self, host: &Host, task: &Task) -> Result<Return> {
        let config = self.master.config();
        let login = Connection { sudo: None, ..host.connection.clone() };
        let is_one_off = config.flag("rand_thin_dir");
        if config.flag("ssh_key_deploy") {
            prepare::deploy_key(&login)?;
        }
        if let Some(pre_flight) = &host.pre_flight
            && (config.flag("ssh_run_pre_flight") || is_one_off || !launch::has_folder(host)?)
        {
            pre_flight.run(&login, &self.jid)?;
        }
        let (name, arguments) = match task {
            Task::Function { name, arguments } => (name, arguments),
            Task::Raw(command) => {
                let remote = login.start(command)?;
                return Ok(match remote.has_started() {
                    true => Return::of_command(&remote.finish()?),
                    false => Return::of_failed_login(&remote.finish()?),
                });
            }
        };
        let job = map! {
            "protocol" => protocol::VERSION,
            "settings" => self.settings_for(host)?,
            "function" => name,
            "positional" => arguments.positional.clone(),
            "named" => &arguments.named,
            "jid" => &self.jid,
            "wipe" => is_one_off || config.flag("ssh_wipe"),
        };
        let suffix = if is_one_off { format!("-{}", self.jid) } else { String::new() };
        let mut remote = host.connection.start(&launch::command(host, &self.binaries, &suffix))?;
        if !remote.has_started() {
            return Ok(Return::of_failed_login(&remote.finish()?));
        }
        let done = self.converse(host, &mut remote, job);
        let ending = remote.finish()?;
        ending.error_text().lines().for_each(|line| tracing::info!("{}: {line}", host.id));
        done.and_then(|done| Return::of_agent(&done)).or_else(|problem| {
            let ending = Output { stdout: Vec::new(), code: ending.code.max(1), ..ending };
            Ok(Return::of_failure(&ending, &problem.to_string()))
        })
    }

    fn converse(&self, host: &Host, remote: &mut Remote, job: Map) -> Result<Map> {
        launch::await_agent(remote, &self.binaries)?;
        protocol::send(remote, job)?;
        Server { master: &self.master, session_for: self.session_for, id: host.id.as_str() }
            .serve(remote)
    }

    fn settings_for(&self, host: &Host) -> Result<Map> {
        let config = self.master.config();
        let shared = |name| Some((name, config.raw.get(name)?));
        let mut settings: Map = SHARED_SETTINGS.into_iter().filter_map(shared).collect();
        settings.extend(config.setting::<Map>("ssh_minion_opts")?.unwrap_or_default());
        settings.extend(&host.minion_opts);
        let grains = settings.child("grains");
        grains.extend(config.setting::<Map>("ssh_grains")?.unwrap_or_default());
        grains.extend(&host.grains);
        settings.insert("id", &host.id);
        Ok(settings)
    }
}

/// The shapes are Salt's, which scripts read.
impl Return {
    fn of_agent(done: &Map) -> Result<Self> {
        let retcode = field(done, "retcode")?;
        if let Some(problem) = field::<Option<String>>(done, "error")? {
            let failed = Output { code: retcode, stderr: problem.into(), ..Output::default() };
            return Ok(Self::of_command(&failed));
        }
        Ok(Self { value: field(done, "return")?, retcode, outputter: field(done, "out")? })
    }

    fn of_problem(problem: Diagnostic) -> Self {
        Self::of_failure(&Output { code: 1, ..Output::default() }, &problem.to_string())
    }

    fn of_failed_login(output: &Output) -> Self {
        let complaint = output.error_text();
        if complaint.starts_with("ssh:") || complaint.contains("Permission denied (") {
            return Self { value: complaint.into(), retcode: output.code, outputter: None };
        }
        if complaint.contains("Host key verification failed") && !complaint.contains("HAS CHANGED")
        {
            let advice = "The host key needs to be accepted: add it to known_hosts, or give -i";
            return Self::of_command(&Output {
                stdout: advice.into(),
                code: 254,
                ..output.clone()
            });
        }
        Self::of_command(&Output { code: output.code.max(1), ..output.clone() })
    }

    fn of_command(output: &Output) -> Self {
        match output.success() {
            true => Self { value: streams(output).into(), retcode: 0, outputter: None },
            false => Self::of_failure(output, "The command resulted in a non-zero exit code"),
        }
    }

    fn of_failure(output: &Output, reason: &str) -> Self {
        let mut shown = streams(output);
        shown.insert("_error", reason);
        Self { value: shown.into(), retcode: output.code, outputter: None }
    }
}

fn streams(output: &Output) -> Map {
    map! {
        "stdout" => String::from_utf8_lossy(&output.stdout),
        "stderr" => output.error_text(),
        "retcode" => output.code,
        "parsed" => (),
    }
}
