//! Feeding a running program, collecting its output, and ending it when its time is up.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::{Command, Output};

/// How long output is awaited from what a program left running, such as a `tee` or a daemon.
const LINGER: Duration = Duration::from_secs(3);
/// How long a program has to tidy up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// How often a silent program is checked on.
const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Pipes<'a> {
    pub input: Option<(PipeWriter, &'a [u8])>,
    pub stdout: Capture,
    pub stderr: Capture,
}

#[derive(Default)]
pub(super) struct Capture {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

pub(super) fn supervise(
    program: String,
    mut child: Child,
    mut pipes: Pipes<'_>,
    timeout: Option<Duration>,
) -> io::Result<Output> {
    let deadline = deadline_after(timeout);
    if let Some((pipe, _)) = &pipes.input {
        ioctl_fionbio(pipe, true)?;
    }
    let mut exited_at = None;
    while pipes.any_open() && !has_passed(deadline) {
        pipes.exchange()?;
        match exited_at {
            None if pipes.any_open() && has_exited(&child) => exited_at = Some(Instant::now()),
            Some(then) if then.elapsed() > LINGER => break,
            _ => {}
        }
    }
    let timed_out = deadline.is_some_and(|deadline| !exits_by(&child, deadline));
    if timed_out {
        end_group(&child);
    }
    let status = child.wait()?;
    Ok(Output {
        program,
        pid: child.id(),
        code: status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1),
        timed_out,
        stdout: pipes.stdout.finish(),
        stderr: pipes.stderr.finish(),
    })
}

/// Waits for a background program on another thread, so that it leaves no zombie.
pub(super) fn reap_later(mut child: Child, timeout: Option<Duration>) {
    let deadline = deadline_after(timeout);
    let reaper = thread::Builder::new().name("reaper".into()).spawn(move || {
        if deadline.is_some_and(|deadline| !exits_by(&child, deadline)) {
            end_group(&child);
        }
        child.wait()
    });
    if let Err(problem) = reaper {
        tracing::warn!("cannot watch a background program: {problem}");
    }
}

impl Pipes<'_> {
    fn any_open(&self) -> bool {
        self.input.is_some() || self.stdout.pipe.is_some() || self.stderr.pipe.is_some()
    }

    /// Waits a moment for any pipe to be ready, then moves what can be moved.
    fn exchange(&mut self) -> io::Result<()> {
        let readers = [&self.stdout.pipe, &self.stderr.pipe].into_iter().flatten();
        let mut watched: Vec<_> = readers.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        watched.extend(self.input.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT)));
        match poll(&mut watched, Timespec::try_from(TICK).ok().as_ref()) {
            Ok(0) | Err(Errno::INTR) => return Ok(()),
            other => other?,
        };
        if let Some((pipe, rest)) = &mut self.input {
            match pipe.write(rest) {
                Ok(written) if written < rest.len() => *rest = &rest[written..],
                Err(problem) if problem.kind() == ErrorKind::WouldBlock => {}
                // All is written, or the program wants no more.
                _ => self.input = None,
            }
        }
        self.stdout.read()?;
        self.stderr.read()
    }
}

impl Capture {
    /// Gives the side that the program writes to.
    pub(super) fn open(&mut self) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        self.pipe = Some(reader);
        Ok(writer.into())
    }

    fn read(&mut self) -> io::Result<()> {
        // A bound on each turn keeps a program that never stops writing from outrunning its timeout.
        const MOST: usize = 1 << 20;
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        match pipe.take(MOST as u64).read_to_end(&mut self.bytes) {
            Ok(MOST) => {}
            Ok(_) => self.pipe = None,
            Err(problem) if problem.kind() == ErrorKind::WouldBlock => {}
            Err(problem) => return Err(problem),
        }
        Ok(())
    }

    fn finish(mut self) -> Vec<u8> {
        if let (Ok(()), Some(pipe)) = (self.read(), self.pipe)
            && let Err(problem) = keep_draining(pipe)
        {
            tracing::warn!("a program that is still running loses its output: {problem}");
        }
        self.bytes
    }
}

/// A daemon that holds the pipe would die of SIGPIPE once we close it. `cat` outlives us, and ends with the daemon.
fn keep_draining(pipe: PipeReader) -> brine_diagnostic::Result<()> {
    ioctl_fionbio(&pipe, false)?;
    let mut cat = Command::new("cat").cwd("/").prepare()?;
    cat.process_group(0).stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null());
    reap_later(cat.spawn()?, None);
    Ok(())
}

fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Leaves the child unreaped, so that its id cannot pass to a stranger before its group is signalled.
fn has_exited(child: &Child) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None))
}

fn exits_by(child: &Child, deadline: Instant) -> bool {
    let mut pause = Duration::from_micros(100);
    while !has_exited(child) {
        if has_passed(Some(deadline)) {
            return false;
        }
        thread::sleep(pause);
        pause = TICK.min(pause * 2);
    }
    true
}

fn end_group(child: &Child) {
    let group = Pid::from_child(child);
    // These fail only when nothing is left to end.
    _ = kill_process_group(group, Signal::TERM);
    exits_by(child, Instant::now() + GRACE);
    _ = kill_process_group(group, Signal::KILL);
    _ = rustix::process::kill_process(group, Signal::KILL);
}
