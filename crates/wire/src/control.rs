//! The Unix socket on which commands ask their own master to run jobs.
//!
//! The kernel says which user is asking, so no key is needed, and an asker hears only about its own job.
//! A connection carries one [`Request`], then [`Update`]s until [`Update::Finished`].

use std::io::{BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_names::{Jid, MinionId};
use brine_value::{Map, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Starts every frame, so that a newer command and a master that has not been restarted fail clearly.
const VERSION: u8 = 1;
pub const HEADER_BYTES: usize = 5;

pub fn socket_path(sock_dir: &Path) -> PathBuf {
    sock_dir.join("master_control.ipc")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Publishes a job, and with a [`Wait`] follows it until every minion has returned or is given up.
    Publish(Box<Job>, Option<Wait>),
    /// The same, held to the permissions of someone whose password the asker has checked.
    PublishFor(Login, Box<Job>, Option<Wait>),
    /// Which minions a target names; publishes nothing.
    Match(Target),
    /// Which accepted minions are connected.
    Presence,
}

/// A user of `external_auth`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Login {
    pub user: String,
    /// What the user may run on minions, in the form of a user's list in `publisher_acl`.
    pub permissions: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    /// Text, or a list of ids.
    pub expression: Value,
    /// Salt's `tgt_type`.
    pub kind: String,
    pub delimiter: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub target: Target,
    /// A name, or a list of names for a compound job.
    pub function: Value,
    /// Salt's `arg`: named arguments are a last map marked `__kwarg__`. A compound job has a list for each function.
    pub arguments: Value,
    /// Lets the batches of one run share an id; by default the master makes one.
    pub jid: Option<Jid>,
    /// Further keys of the publish, such as `metadata`.
    pub options: Map,
    /// Who ran the command through sudo. Believed only of the master's own user and root.
    pub sudo_user: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Wait {
    /// How long a minion may be silent before it is asked, or given up. One known to be working is waited for.
    pub timeout: Duration,
    /// How long a stock minion has to say that it is still working.
    pub gather_job_timeout: Duration,
    pub progress: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Update {
    /// The request was not carried out.
    Refused(Refusal),
    /// `missing` are listed ids that have no accepted key. With no `minions` nothing was sent, and `jid` is `None`.
    Targeted {
        jid: Option<Jid>,
        minions: Vec<MinionId>,
        missing: Vec<String>,
    },
    /// The minion has the job and is working on it.
    Running(MinionId),
    Progress {
        minion: MinionId,
        done: u64,
        total: u64,
    },
    /// The `_return` load: `return`, `retcode`, `success`, perhaps `out`. It may come from a minion that was not expected.
    Returned(MinionId, Map),
    /// The minion turned out not to match the target.
    Declined(MinionId),
    Absent(MinionId, Absence),
    Presence(Vec<Presence>),
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Refusal {
    NotPermitted(String),
    Failed(String),
}

/// Why a minion did not return. Times are Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Absence {
    /// It was not connected, so the job was not sent.
    Offline { since: Option<i64> },
    /// The job was sent, and the minion never confirmed it.
    NotReceived,
    /// It took the job and then went away. The return is stored if it comes back.
    LostContact { since: i64 },
    /// It came back without the job.
    Died,
    /// A stock minion neither returned nor said that it was working.
    NoAnswer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Presence {
    pub minion: MinionId,
    pub is_brine: bool,
    /// Proven for Brine minions; for stock ones, inferred from the addresses that subscribe.
    pub connected: bool,
    pub address: Option<String>,
    pub last_seen: Option<i64>,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::NotPermitted(reason) | Self::Failed(reason)) = self;
        f.write_str(reason)
    }
}

impl std::fmt::Display for Absence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = |seconds: i64| {
            let local = jiff::Timestamp::from_second(seconds)
                .unwrap_or_default()
                .to_zoned_datetime(jiff::tz::TimeZone::system());
            local.strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
        };
        match *self {
            Self::Offline { since: Some(since) } => {
                write!(f, "offline since {}, so the job was not sent", time(since))
            }
            Self::Offline { since: None } => f.write_str("offline, so the job was not sent"),
            Self::NotReceived => f.write_str("it never confirmed that it received the job"),
            Self::LostContact { since } => {
                write!(
                    f,
                    "it took the job and went offline at {}; its return is stored if it comes back",
                    time(since)
                )
            }
            Self::Died => f.write_str("the job died with its minion"),
            Self::NoAnswer => {
                f.write_str("it did not answer, and did not say that the job is still running")
            }
        }
    }
}

pub fn frame(message: &impl Serialize) -> Result<Vec<u8>> {
    let body = rmp_serde::to_vec_named(message)?;
    Ok([[VERSION].as_slice(), &u32::try_from(body.len())?.to_be_bytes(), &body].concat())
}

/// How many bytes follow a frame's header.
pub fn body_length([version, length @ ..]: [u8; HEADER_BYTES]) -> Result<usize> {
    if version != VERSION {
        bail!("the running master is of another release than this command; restart it");
    }
    Ok(u32::from_be_bytes(length).try_into()?)
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let mut parser = rmp_serde::Deserializer::from_read_ref(body);
    parser.set_max_depth(brine_formats::MAX_DEPTH);
    Ok(T::deserialize(&mut parser)?)
}

/// The master's answers to one request.
pub struct Updates(BufReader<UnixStream>);

pub fn ask(sock_dir: &Path, request: &Request) -> Result<Updates> {
    let path = socket_path(sock_dir);
    let mut stream = match UnixStream::connect(&path) {
        Err(problem) if problem.kind() == ErrorKind::PermissionDenied => {
            bail!("this user may not open {}; be root, or be in `publisher_acl`", path.display())
        }
        stream => stream.explain(|| {
            format!("the master is not running: cannot connect to {}", path.display())
        })?,
    };
    // A master that refuses the asker says why and hangs up, perhaps before the request is written.
    let _ = stream.write_all(&frame(request)?);
    Ok(Updates(BufReader::new(stream)))
}

impl Updates {
    /// `None` after the last one; an error if the master went away first.
    pub fn receive(&mut self) -> Result<Option<Update>> {
        let mut header = [0; HEADER_BYTES];
        self.0.read_exact(&mut header).ok().explain(|| "the master went away")?;
        let mut body = vec![0; body_length(header)?];
        self.0.read_exact(&mut body).ok().explain(|| "the master went away")?;
        Ok(Some(parse(&body)?).filter(|update| !matches!(update, Update::Finished)))
    }
}
