//! Starting a worker where no stop of the minion's service will reach it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use brine_diagnostic::{Explain, Result, bail};
use brine_names::Jid;

/// What a service manager tells the daemon, and that a job's commands must not take to be meant for them.
const DAEMON_ONLY: [&str; 4] = ["NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC", "LISTEN_FDS"];

/// Stopping a systemd service may end everything in its control group.
static NEEDS_SCOPE: LazyLock<bool> = LazyLock::new(|| {
    let is_service = |groups: String| groups.lines().any(|group| group.ends_with(".service"));
    brine_host::runs_systemd()
        && rustix::process::geteuid().is_root()
        && std::fs::read_to_string("/proc/self/cgroup").is_ok_and(is_service)
});

/// How a worker's environment differs from the daemon's. `None` removes a variable.
pub type Variables = BTreeMap<String, Option<String>>;

/// A worker that has left the daemon's session, and waits for its orders.
pub struct Started {
    pub process: Child,
    line: UnixStream,
}

/// The worker shares the lock on `record` from its first instant.
pub fn start(jid: &Jid, record: Option<&File>, variables: &Variables) -> Result<Started> {
    if *NEEDS_SCOPE {
        let mut command = Command::new("systemd-run");
        command.args(["--scope", "--quiet", &format!("--description=Brine job {jid}")]);
        command.arg(format!("/proc/{}/exe", std::process::id()));
        match spawn(command, jid, record, variables) {
            Ok(started) => return Ok(started),
            Err(problem) => tracing::warn!(
                "Job {jid} may not survive a restart of the minion: systemd-run failed: {problem}"
            ),
        }
    }
    // The running program, even if an upgrade has replaced its file. Scripts look for the daemon by its name.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("brine");
    spawn(command, jid, record, variables)
}

fn spawn(
    mut command: Command,
    jid: &Jid,
    record: Option<&File>,
    variables: &Variables,
) -> Result<Started> {
    let (mut line, far_end) = UnixStream::pair()?;
    let record = record.map(File::try_clone).transpose()?;
    command.args(["worker", jid]).stdin(OwnedFd::from(far_end));
    command.stdout(record.map_or_else(Stdio::null, Stdio::from));
    for name in DAEMON_ONLY {
        command.env_remove(name);
    }
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let mut process = command.spawn().explain(|| "cannot start a process")?;
    // It holds the far end, whose closing is how an early death shows.
    drop(command);
    if line.read_exact(&mut [0]).is_err() {
        bail!("the process ended at once, with {}", process.wait()?);
    }
    Ok(Started { process, line })
}

impl Started {
    /// A worker that gets only part of its orders runs nothing, and ends.
    pub fn instruct(mut self, orders: &[u8]) -> Child {
        if let Err(problem) = self.line.write_all(orders) {
            tracing::warn!("A worker did not take its orders: {problem}");
        }
        self.process
    }
}

/// The worker's side: its orders, and the handle that keeps its job's record locked.
pub fn take_over() -> Result<(Vec<u8>, OwnedFd)> {
    rustix::process::setsid().explain(|| "only the minion starts workers")?;
    // Otherwise process lists would call it `exe`.
    let _ = std::fs::write("/proc/self/comm", "brine-worker");
    // The daemon does without them, and the services that a job starts would inherit that.
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    // These copies close on exec, so no command of the job inherits them.
    let mut line = UnixStream::from(rustix::io::fcntl_dupfd_cloexec(std::io::stdin(), 3)?);
    let lock = rustix::io::fcntl_dupfd_cloexec(std::io::stdout(), 3)?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;

    let mut orders = Vec::new();
    line.write_all(&[0])
        .and_then(|()| line.read_to_end(&mut orders))
        .explain(|| "only the minion starts workers")?;
    Ok((orders, lock))
}
