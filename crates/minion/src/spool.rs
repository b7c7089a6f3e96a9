//! The jobs that are running and the returns that no master has confirmed, on disk.
//!
//! `JID.job` is locked for as long as its worker lives. The worker leaves `JID.ret`. Once the lock is free the
//! daemon removes the first file, and only then delivers the second. `JID.call` is a job that owes no return.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};
use brine_host::fs::Mode;
use brine_names::Jid;
use brine_value::{Map, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Job, Origin};

/// The first byte of each file, and the folder's name: a release never touches a format that it cannot read.
const VERSION: u8 = 1;
const OWING: &str = "job";
const UNREPORTED: &str = "call";
const RETURN: &str = "ret";
const UNFINISHED_RETURN: &str = "part";
const MAX_ADDRESS_BYTES: u64 = 1024;
/// A schedule, or `salt-call` from cron, would otherwise fill the disk while no master takes returns.
const MAX_RETURNS: usize = 10_000;

pub struct Spool(PathBuf);

#[derive(Serialize, Deserialize)]
struct Started {
    job: Job,
    /// Zero while the job waits for its turn.
    pid: u32,
}

/// What comes before the load in a return's file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub master: Option<String>,
    pub origin: Origin,
}

/// The locked record of a job that has started.
pub struct Ticket(pub File);

impl Spool {
    pub fn in_cache(cachedir: &Path) -> Self {
        Self(cachedir.join("spool").join(VERSION.to_string()))
    }

    /// A file whose lock only one daemon can hold.
    pub fn daemon_lock(&self) -> Result<File> {
        make_private_folder(&self.0)?;
        let path = self.0.with_file_name("daemon.lock");
        private().create(true).open(&path).explain(|| format!("cannot open {}", path.display()))
    }

    /// The file of [`Seen`](crate::seen::Seen), whose name ends in its format.
    pub fn seen_file(&self) -> Result<File> {
        make_private_folder(&self.0)?;
        let path = self.0.with_file_name("seen-1");
        let file = private().read(true).create(true).open(&path);
        file.explain(|| format!("cannot open {}", path.display()))
    }

    pub fn admit(&self, job: &Job) -> Result<Ticket> {
        make_private_folder(&self.0)?;
        let path = self.record_of(job);
        let file = private().create_new(true).open(&path);
        let file = file.explain(|| format!("cannot create {}", path.display()))?;
        file.lock()?;
        Ok(Ticket(file))
    }

    pub fn knows(&self, jid: &Jid) -> bool {
        [OWING, RETURN].iter().any(|kind| self.path(jid, kind).exists())
    }

    /// Not synced: most returns are delivered at once, and [`Spool::make_durable`] sees to the rest.
    pub fn leave_return(&self, job: &Job, load: &Map) -> Result<()> {
        let unfinished = self.path(&job.jid, UNFINISHED_RETURN);
        let write = || {
            make_private_folder(&self.0)?;
            let mut file = BufWriter::new(private().create(true).truncate(true).open(&unfinished)?);
            file.write_all(&encode(&Address::of(job))?)?;
            file.write_all(&brine_wire::pack(&load.into())?)?;
            file.flush()?;
            Ok::<_, brine_diagnostic::Diagnostic>(fs::rename(
                &unfinished,
                self.path(&job.jid, RETURN),
            )?)
        };
        write()
            .inspect_err(|_| remove(&unfinished))
            .explain(|| format!("cannot keep the return in {}", self.0.display()))
    }

    pub fn make_durable(&self, jid: &Jid) {
        for path in [&self.path(jid, RETURN), &self.0] {
            if let Err(problem) = File::open(path).and_then(|file| file.sync_all()) {
                tracing::debug!("Cannot sync {}: {problem}", path.display());
            }
        }
    }

    pub fn has_return(&self, jid: &Jid) -> bool {
        self.path(jid, RETURN).exists()
    }

    /// For a job that no master has asked for.
    pub fn require_room(&self) -> Result<()> {
        if self.jids(RETURN).len() >= MAX_RETURNS {
            bail!("{MAX_RETURNS} returns wait for a master");
        }
        Ok(())
    }

    /// Whether a job whose worker has ended left neither a return nor word that it delivered one.
    pub fn lacks_return(&self, jid: &Jid) -> bool {
        self.path(jid, OWING).exists() && !self.has_return(jid)
    }

    /// Removes the record of a job that has ended, which releases its return.
    pub fn close(&self, job: &Job) {
        remove(&self.path(&job.jid, UNFINISHED_RETURN));
        remove(&self.record_of(job));
    }

    pub fn forget_return(&self, jid: &Jid) {
        remove(&self.path(jid, RETURN));
    }

    /// The jobs that an earlier daemon started, each with a file that can be locked once it has ended.
    pub fn unsettled(&self) -> Vec<(Job, File)> {
        let open = |jid: Jid| {
            let mut file = File::open(self.path(&jid, OWING)).ok()?;
            let unknown = Job { jid, load: Map::new(), master: None, origin: Origin::Published };
            Some((Started::read(&mut file).map_or(unknown, |started| started.job), file))
        };
        self.jids(OWING).into_iter().filter_map(open).collect()
    }

    /// Removes the records of calls that ended with no daemon to see it.
    pub fn sweep(&self) {
        for path in self.jids(UNREPORTED).iter().map(|jid| self.path(jid, UNREPORTED)) {
            if File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
                remove(&path);
            }
        }
    }

    /// Each running job's load, with its `pid`.
    pub fn running(&self) -> Vec<Map> {
        let read = |jid: Jid, kind: &str| {
            let path = self.path(&jid, kind);
            let mut file = File::open(&path).ok()?;
            let Started { job: Job { mut load, .. }, pid } = Started::read(&mut file)?;
            let is_alive = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
            if !is_alive && kind == UNREPORTED {
                remove(&path);
            }
            load.insert("pid", pid);
            is_alive.then_some(load)
        };
        let of_kind = |kind| self.jids(kind).into_iter().filter_map(move |jid| read(jid, kind));
        of_kind(OWING).chain(of_kind(UNREPORTED)).collect()
    }

    /// The jobs whose returns are still to be confirmed.
    pub fn owed(&self) -> Vec<Jid> {
        // In this order, a job that ends meanwhile is still in one of the lists.
        [self.jids(OWING), self.jids(RETURN)].concat()
    }

    /// The returns that can be delivered, oldest first.
    pub fn ready(&self) -> Vec<Jid> {
        let mut jids = self.jids(RETURN);
        jids.retain(|jid| !self.path(jid, OWING).exists() && self.has_return(jid));
        jids
    }

    /// `None` if the file is damaged.
    pub fn address(&self, jid: &Jid) -> io::Result<Option<Address>> {
        let mut start = Vec::new();
        File::open(self.path(jid, RETURN))?.take(MAX_ADDRESS_BYTES).read_to_end(&mut start)?;
        Ok(decode(&mut start.as_slice()).ok())
    }

    /// The outer failure may pass, as a lack of descriptors does. The inner one is damage.
    pub fn read_return(&self, jid: &Jid) -> io::Result<Result<Map>> {
        let bytes = fs::read(self.path(jid, RETURN))?;
        let mut unread = bytes.as_slice();
        Ok(decode::<Address>(&mut unread).and_then(|_| match brine_wire::unpack(unread)? {
            Value::Map(load) => Ok(load),
            _ => bail!("it holds no return"),
        }))
    }

    fn jids(&self, kind: &str) -> Vec<Jid> {
        let jid = |entry: fs::DirEntry| {
            Jid::new(entry.file_name().to_str()?.strip_suffix(kind)?.strip_suffix('.')?).ok()
        };
        let mut jids: Vec<_> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(jid).collect();
        jids.sort();
        jids
    }

    fn record_of(&self, job: &Job) -> PathBuf {
        self.path(&job.jid, if job.origin == Origin::Unreported { UNREPORTED } else { OWING })
    }

    fn path(&self, jid: &Jid, kind: &str) -> PathBuf {
        self.0.join(format!("{jid}.{kind}"))
    }
}

impl Ticket {
    /// Adds to the record. A full disk must not stop the job that may free it, so a failure is only logged.
    pub fn note(&self, job: &Job, pid: u32) {
        let written = encode(&Started { job: job.clone(), pid })
            .and_then(|record| Ok((&self.0).write_all(&record)?));
        if let Err(problem) = written {
            tracing::warn!("Cannot record job {}: {problem}", job.jid);
        }
    }
}

impl Started {
    /// The last whole entry counts.
    fn read(file: &mut File) -> Option<Self> {
        let mut file = BufReader::new(file);
        std::iter::from_fn(|| decode(&mut file).ok()).last()
    }
}

impl Address {
    pub fn of(job: &Job) -> Self {
        Self { master: job.master.clone(), origin: job.origin }
    }
}

/// Makes a folder that only its owner can enter, or closes one that others can.
pub fn make_private_folder(folder: &Path) -> Result<()> {
    if fs::metadata(folder).is_ok_and(|found| found.is_dir() && found.mode() & 0o077 == 0) {
        return Ok(());
    }
    fs::create_dir_all(folder).explain(|| format!("cannot create {}", folder.display()))?;
    Mode::new(0o700).apply(folder)
}

fn private() -> fs::OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600);
    options
}

fn remove(path: &Path) {
    if let Err(problem) = fs::remove_file(path)
        && problem.kind() != ErrorKind::NotFound
    {
        tracing::warn!("Cannot remove {}: {problem}", path.display());
    }
}

fn encode(record: &impl Serialize) -> Result<Vec<u8>> {
    Ok([vec![VERSION], rmp_serde::to_vec_named(record)?].concat())
}

fn decode<T: DeserializeOwned>(file: &mut impl Read) -> Result<T> {
    let mut version = [0];
    file.read_exact(&mut version)?;
    if version != [VERSION] {
        bail!("it is not in format {VERSION}");
    }
    Ok(rmp_serde::from_read(file)?)
}

#[cfg(test)]
mod tests {
    use brine_value::List;

    use super::*;

    #[test]
    fn a_return_is_ready_only_once_its_job_is_closed() {
        let cache = tempfile::tempdir().unwrap();
        let spool = Spool::in_cache(cache.path());
        let job = Job::local("test.ping", List::new(), Origin::Local);
        let ticket = spool.admit(&job).unwrap();
        ticket.note(&job, 0);
        ticket.note(&job, 77);
        assert_eq!(spool.running()[0].get("pid"), Some(&77.into()));
        assert!(spool.lacks_return(&job.jid));

        let load = job.failure("no");
        spool.leave_return(&job, &load).unwrap();
        drop(ticket);
        assert!(spool.running().is_empty() && spool.ready().is_empty());
        spool.close(&job);
        assert_eq!(spool.ready(), std::slice::from_ref(&job.jid));
        assert_eq!(spool.read_return(&job.jid).unwrap().unwrap(), load);
    }
}
