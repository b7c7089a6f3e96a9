//! One child interpreter, and the conversation with it.
//!
//! Each message is a line. A request is followed by any number of questions from the interpreter,
//! then by its `value` or `error`. Answering a question may take further requests, to any depth.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use brine_function::Location;
use brine_function::prelude::*;
use brine_host::process::{Command, Surroundings};
use rustix::process::{Pid, Signal, kill_process};
use tracing::Level;

use crate::folders::Kind;
use crate::pool::Limit;
use crate::{answers, codec, guest};

/// How often a wait looks whether the interpreter is still there.
const GLANCE: Duration = Duration::from_millis(200);
/// How long an interpreter that is ending may take.
const GRACE: Duration = Duration::from_secs(2);

/// The lock is never held while a question is answered.
pub struct Interpreter(Mutex<Link>);

struct Link {
    /// Taken when it is handed over to be reaped.
    child: Option<Child>,
    socket: BufReader<UnixStream>,
    /// Sent before the first request.
    greeting: Option<Map>,
    /// Why the conversation is over.
    ended: Option<String>,
    /// The pillar that the interpreter has.
    pillar: Option<Map>,
}

impl Interpreter {
    pub fn start(cx: &Context) -> Result<Self> {
        let config = cx.config();
        let program = config.setting("python_interpreter")?.unwrap_or(PathBuf::from("python3"));
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(GLANCE))?;
        ours.set_write_timeout(Some(GLANCE))?;
        // It outlives the state that starts it, so it takes neither that state's user nor its umask.
        let surroundings = Surroundings { umask: None, runas: None, ..cx.surroundings() };
        let command = Command::within(surroundings, &program).args(["-B", "-u", "-c", guest::BOOT]);
        let started = command.prepare().and_then(|mut command| {
            let child = command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()).spawn();
            child.explain(|| format!("cannot run `{}`", program.display()))
        });
        let greeting = map! {
            "sources" => guest::sources(),
            "opts" => &config.raw,
            "utils" => Kind::Utils.folders(config)?,
            "log_level" => log_level(),
        };
        let child = started.map_err(|problem| {
            problem.note("Install Python 3, or name it in the setting `python_interpreter`.")
        })?;
        Ok(Self(Mutex::new(Link {
            child: Some(child),
            socket: BufReader::new(ours),
            greeting: Some(greeting),
            ended: None,
            pillar: None,
        })))
    }

    pub fn is_usable(&self) -> bool {
        // One that is locked is working for another thread.
        self.0.try_lock().map_or(true, |mut link| link.ended.is_none() && link.status().is_none())
    }

    pub fn exchange(
        &self,
        cx: &Context,
        subject: &str,
        limit: Limit,
        request: Map,
    ) -> Result<Value> {
        let mut outgoing = Some(request);
        loop {
            let heard = self.link().converse(outgoing.take(), limit);
            let mut message = heard.map_err(|reason| error!("{subject}: {reason}"))?;
            if let Some(value) = message.remove("value") {
                return Ok(value);
            } else if let Some(Value::Map(failure)) = message.get("error") {
                return Err(Failure::from_map(failure)?.into_diagnostic());
            } else if let Some(text) = message.get_str("log") {
                log(message.get("level").and_then(Value::as_i64).unwrap_or_default(), text);
            } else {
                outgoing = Some(match answers::answer(cx, self, &message) {
                    Ok(value) => map! { "value" => value },
                    Err(problem) => map! { "error" => problem.to_string() },
                });
            }
        }
    }

    /// The pillar, unless it is the one that was sent last.
    pub fn unless_sent(&self, pillar: &Map) -> Option<Map> {
        let last = self.link().pillar.replace(pillar.clone());
        last.is_none_or(|last| last.identity() != pillar.identity()).then(|| pillar.clone())
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Link {
    /// Sends a message if there is one, and waits for the next. Any trouble ends the interpreter.
    fn converse(&mut self, outgoing: Option<Map>, limit: Limit) -> Result<Map, String> {
        if let Some(reason) = &self.ended {
            return Err(reason.clone());
        }
        let deadline = limit.time.and_then(|time| Instant::now().checked_add(time));
        let messages = self.greeting.take().into_iter().chain(outgoing);
        let text: String = messages.map(|message| codec::encode(message) + "\n").collect();
        let line = self.send(text.as_bytes(), deadline).and_then(|()| self.receive(deadline));
        let reason = match line.map(|line| codec::decode(&line)) {
            Ok(Ok(message)) => return Ok(message),
            Ok(Err(problem)) => format!("what Python sent cannot be read: {}", problem.message()),
            Err(problem) if problem.kind() == ErrorKind::TimedOut => {
                // This makes it print where it was stuck, and end.
                self.child.iter().for_each(|child| {
                    kill_process(Pid::from_child(child), Signal::USR1).ok();
                });
                let time = limit.time.unwrap_or_default();
                format!("Python gave no answer for {time:?} (`{}`), and was ended", limit.setting)
            }
            Err(_) => match self.child.as_mut().and_then(wait_briefly) {
                Some(status) => format!("Python ended in the middle of the call ({status})"),
                None => "Python closed its connection to Brine".to_owned(),
            },
        };
        self.socket.get_ref().shutdown(Shutdown::Both).ok();
        self.child.iter_mut().for_each(reap);
        Err(self.ended.insert(reason).clone())
    }

    fn send(&mut self, mut bytes: &[u8], deadline: Option<Instant>) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.socket.get_mut().write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(problem) => self.keep_waiting(problem, deadline)?,
            }
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Option<Instant>) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        loop {
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(line),
                Ok(_) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(problem) => self.keep_waiting(problem, deadline)?,
            }
        }
    }

    fn keep_waiting(&mut self, problem: io::Error, deadline: Option<Instant>) -> io::Result<()> {
        if !matches!(problem.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) {
            Err(problem)
        } else if self.status().is_some() {
            // A process that it forked can hold the socket open after it has ended.
            Err(ErrorKind::UnexpectedEof.into())
        } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(ErrorKind::TimedOut.into())
        } else {
            Ok(())
        }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok()?
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.socket.get_ref().shutdown(Shutdown::Both).ok();
        if let Some(mut child) = self.child.take() {
            thread::Builder::new().spawn(move || reap(&mut child)).ok();
        }
    }
}

fn wait_briefly(child: &mut Child) -> Option<ExitStatus> {
    let start = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if start.elapsed() < GRACE => thread::sleep(Duration::from_millis(10)),
            ended => return ended.ok().flatten(),
        }
    }
}

fn reap(child: &mut Child) {
    if wait_briefly(child).is_none() && child.kill().is_ok() {
        child.wait().ok();
    }
}

/// An exception.
#[derive(Args)]
struct Failure {
    /// What went wrong.
    message: String,
    /// The innermost file of the user's own.
    file: Option<String>,
    /// The line in that file.
    line: Option<u32>,
    /// The lines of the traceback.
    trace: Vec<String>,
}

impl Failure {
    fn into_diagnostic(self) -> Diagnostic {
        let problem = self.trace.into_iter().fold(Diagnostic::new(self.message), Diagnostic::note);
        match self.file.zip(self.line) {
            Some((file, line)) => problem.at(Location::new(file, line)),
            None => problem,
        }
    }
}

/// As Python's `logging` numbers them.
fn log_level() -> i64 {
    if tracing::enabled!(Level::DEBUG) {
        1
    } else if tracing::enabled!(Level::INFO) {
        20
    } else {
        30
    }
}

fn log(level: i64, text: &str) {
    match level {
        40.. => tracing::error!("{text}"),
        30.. => tracing::warn!("{text}"),
        20.. => tracing::info!("{text}"),
        10.. => tracing::debug!("{text}"),
        _ => tracing::trace!("{text}"),
    }
}
