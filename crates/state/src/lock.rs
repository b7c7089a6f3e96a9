//! Keeping state runs on one machine from overlapping.

use std::fmt;
use std::fs::{File, TryLockError};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_function::{Context, Shelf};
use brine_value::Str;
use jiff::Timestamp;
use jiff::civil::DateTime;

const JID_FORMAT: &str = "%Y%m%d%H%M%S%6f";

/// A job ID: the time in UTC, as twenty digits.
pub fn new_jid() -> Str {
    Timestamp::now().strftime(JID_FORMAT).to_string().into()
}

/// What to do while another run has the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Refuse,
    Wait,
    /// Wait, unless this many runs are going or waiting.
    WaitIfFewer(u32),
    /// Run beside it.
    Ignore,
}

/// A `flock`, so it ends with its process however that ends. The file says who holds it.
pub struct RunLock {
    _file: Option<File>,
}

/// The run that holds the lock.
#[derive(Clone, Debug, Default)]
pub struct Busy {
    pub pid: String,
    pub jid: String,
    pub function: String,
}

impl RunLock {
    /// Gives the context for a run, which holds the lock until its last clone is dropped and has a fresh memory.
    /// A run that a state starts shares the lock of the run around it.
    pub fn enter(
        cx: &Context,
        queue: Queue,
        function: &str,
        jid: &str,
    ) -> Result<Result<Context, Busy>> {
        let lock = match cx.memory().get::<Self>() {
            Some(outer) => outer,
            None => match Self::acquire(cx, queue, function, jid)? {
                Some(lock) => Arc::new(lock),
                None => return Ok(Err(Busy::read(&path(cx)))),
            },
        };
        let memory = Shelf::default();
        memory.put(lock);
        Ok(Ok(cx.scoped(|scope| scope.memory = Arc::new(memory))))
    }

    /// In a context's memory, this lets its runs go ahead without the lock.
    pub fn waived() -> Self {
        Self { _file: None }
    }

    /// The run that is going on this machine, if any.
    pub fn holder(cx: &Context) -> Option<Busy> {
        let path = path(cx);
        let is_held =
            matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| Busy::read(&path))
    }

    fn acquire(cx: &Context, queue: Queue, function: &str, jid: &str) -> Result<Option<Self>> {
        let path = path(cx);
        let file = open(&path)?;
        let failed = || format!("cannot lock {}", path.display());
        if !try_patiently(&file).explain(failed)? {
            let _place_in_queue = match queue {
                Queue::Refuse => return Ok(None),
                Queue::Ignore => return Ok(Some(Self { _file: None })),
                Queue::Wait => None,
                Queue::WaitIfFewer(limit) => match take_place(&path, limit)? {
                    None => return Ok(None),
                    place => place,
                },
            };
            tracing::info!("waiting for the state run that is going");
            file.lock().explain(failed)?;
            cx.machine_changed();
        }
        // The record only informs, so a full disk must not stop the run that may free it.
        let record = format!("{} {jid} {function}\n", std::process::id());
        if let Err(problem) = file.write_all_at(record.as_bytes(), 0) {
            tracing::warn!("cannot write {}: {problem}", path.display());
        }
        Ok(Some(Self { _file: Some(file) }))
    }
}

fn path(cx: &Context) -> PathBuf {
    cx.config().cachedir.join("state.lock")
}

fn open(path: &Path) -> Result<File> {
    let open = || File::options().write(true).create(true).truncate(false).mode(0o600).open(path);
    let retry = |_| path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| open());
    open().or_else(retry).explain(|| format!("cannot open {}", path.display()))
}

/// [`RunLock::holder`] has the lock for an instant, which must not look like a run.
fn try_patiently(file: &File) -> std::io::Result<bool> {
    for _ in 0..5 {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(problem)) => return Err(problem),
        }
    }
    Ok(false)
}

/// Each waiting run locks a numbered file. The run that is going counts as the first.
fn take_place(lock: &Path, limit: u32) -> Result<Option<File>> {
    for number in 1..limit {
        let file = open(&lock.with_extension(format!("queue{number}")))?;
        if file.try_lock().is_ok() {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

impl Busy {
    fn read(path: &Path) -> Self {
        let record = std::fs::read_to_string(path).unwrap_or_default();
        let mut words = record.lines().next().unwrap_or_default().split(' ').map(String::from);
        let mut word = || words.next().unwrap_or_default();
        Self { pid: word(), jid: word(), function: word() }
    }
}

/// Other programs parse this sentence, which is Salt's.
impl fmt::Display for Busy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pid, jid, function } = self;
        let (seconds, micros) = jid.split_at_checked(14).unwrap_or_default();
        let started = DateTime::strptime("%Y%m%d%H%M%S", seconds)
            .map(|time| format!("{}.{micros}", time.strftime("%Y, %b %d %H:%M:%S")))
            .unwrap_or_default();
        write!(
            f,
            "The function \"{function}\" is running as PID {pid} and was started at {started} with jid {jid}"
        )
    }
}
