//! A command that is running on another machine.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_formats::shell::quote;
use brine_host::process::{Command, Output};

use super::{Secret, Sudo};

/// Printed before the command. What comes earlier is from the login shell, and sudo is done with the input.
const STARTED: &str = "brine-command-starts-here";
const SUDO_ASKS: &str = "brine-sudo-wants-a-password";
/// The most that is kept of standard error, and of what a login shell prints.
const MAX_NOISE: usize = 16 << 20;
/// How long standard error may stay open after ssh has ended: a shared connection can inherit it.
const LINGER: Duration = Duration::from_secs(2);

/// Reading and writing reach the command's standard output and input. Dropping it ends the connection.
pub struct Remote {
    ssh: Child,
    output: BufReader<ChildStdout>,
    shared: Arc<Shared>,
    errors_ended: Receiver<()>,
    has_started: bool,
    before_start: Vec<u8>,
}

struct Shared {
    input: Mutex<Option<ChildStdin>>,
    /// Taken once sudo has been answered or the command has started.
    sudo_password: Mutex<Option<Secret>>,
    errors: Mutex<Vec<u8>>,
}

impl Remote {
    pub(super) fn start(ssh: Command, command: &str, sudo: Option<&Sudo>) -> Result<Self> {
        let announced = format!("echo {STARTED}; {command}");
        let ssh =
            ssh.arg(sudo.map_or_else(|| announced.clone(), |sudo| elevated(&announced, sudo)));
        let mut ssh = ssh
            .prepare()?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .explain(|| "cannot run `ssh`")?;
        let pipes = ssh.stdout.take().zip(ssh.stderr.take());
        let (output, errors) = pipes.explain(|| "ssh has no output")?;
        let shared = Arc::new(Shared {
            input: Mutex::new(ssh.stdin.take()),
            sudo_password: Mutex::new(sudo.and_then(|sudo| sudo.password.clone())),
            errors: Mutex::default(),
        });
        let (ended, errors_ended) = mpsc::channel();
        let watcher = Arc::clone(&shared);
        let mut remote = Self {
            ssh,
            output: BufReader::new(output),
            shared,
            errors_ended,
            has_started: false,
            before_start: Vec::new(),
        };
        thread::Builder::new().spawn(move || {
            watcher.watch(errors);
            drop(ended);
        })?;
        remote.await_start()?;
        Ok(remote)
    }

    /// Whether logging in, and sudo, succeeded. If not, [`Remote::finish`] says why.
    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// One line of output without its end; empty if there is no more.
    pub fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.output.by_ref().take(4096).read_line(&mut line)?;
        Ok(line.trim_end().to_owned())
    }

    /// Closes the command's input, and waits for it to end.
    pub fn finish(mut self) -> Result<Output> {
        locked(&self.shared.input).take();
        let mut stdout = std::mem::take(&mut self.before_start);
        self.output.read_to_end(&mut stdout)?;
        let status = self.ssh.wait()?;
        self.errors_ended.recv_timeout(LINGER).ok();
        Ok(Output {
            program: "ssh".into(),
            pid: self.ssh.id(),
            code: status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1),
            timed_out: false,
            stdout,
            stderr: std::mem::take(&mut *locked(&self.shared.errors)),
        })
    }

    fn await_start(&mut self) -> io::Result<()> {
        let mark = format!("{STARTED}\n");
        let mut limited = self.output.by_ref().take(MAX_NOISE as u64);
        while !self.has_started && limited.read_until(b'\n', &mut self.before_start)? > 0 {
            self.has_started = self.before_start.ends_with(mark.as_bytes());
        }
        if self.has_started {
            self.before_start.clear();
            locked(&self.shared.sudo_password).take();
        }
        Ok(())
    }
}

impl Shared {
    /// Collects standard error, and answers sudo.
    fn watch(&self, errors: ChildStderr) {
        let mut errors = BufReader::new(errors);
        let prompt = format!("{SUDO_ASKS}\n");
        let mut line = Vec::new();
        while errors.by_ref().take(1 << 16).read_until(b'\n', &mut line).is_ok_and(|read| read > 0)
        {
            if line.ends_with(prompt.as_bytes()) {
                self.answer_sudo();
            } else {
                let mut kept = locked(&self.errors);
                if kept.len() < MAX_NOISE {
                    kept.extend(&line);
                }
            }
            line.clear();
        }
    }

    /// Being asked twice means that the password is wrong. Closing the input makes sudo give up.
    fn answer_sudo(&self) {
        let password = locked(&self.sudo_password).take();
        let mut input = locked(&self.input);
        let answer = password.map(|password| format!("{}\n", password.reveal()));
        let sent = answer.zip(input.as_mut()).map(|(answer, to)| to.write_all(answer.as_bytes()));
        if !matches!(sent, Some(Ok(()))) {
            input.take();
        }
    }
}

impl Read for Remote {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.output.read(buffer)
    }
}

impl Write for Remote {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match locked(&self.shared.input).as_mut() {
            Some(input) if self.has_started => input.write(bytes),
            _ => Err(ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // Both do nothing once it has been waited for.
        self.ssh.kill().ok();
        self.ssh.wait().ok();
    }
}

fn elevated(command: &str, sudo: &Sudo) -> String {
    let asking = match sudo.password {
        Some(_) => format!("-S -p '{SUDO_ASKS}\n'"),
        None => "-n".into(),
    };
    let user = quote(sudo.user.as_deref().unwrap_or("root"));
    format!("sudo {asking} -H -u {user} -- sh -c {}", quote(command))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
