//! Tokens as JSON, in a file each or in a cluster's database. Each is named by its digest, so the store gives none away.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_formats::json;
use brine_function::Args;
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, WholeFile, read_if_exists};
use brine_store::Cluster;
use brine_value::{Map, Value, map};

use crate::{locked, now};

const FORMAT: i64 = 1;
const SWEEP_INTERVAL: Duration = Duration::from_mins(10);

pub struct Tokens {
    folder: PathBuf,
    cluster: Option<Cluster>,
    last_sweep: Mutex<Option<Instant>>,
}

#[derive(Args)]
pub struct Record {
    /// The user.
    pub name: String,
    /// The system that checked the password.
    pub eauth: String,
    /// The user's groups at that time.
    pub groups: Vec<String>,
    /// When the token ends, in Unix seconds.
    pub expire: f64,
}

impl Tokens {
    pub fn of(config: &Config) -> Result<Self> {
        let (folder, cluster) = (config.cachedir.join("api_tokens"), Cluster::configured(config)?);
        Ok(Self { folder, cluster, last_sweep: Mutex::default() })
    }

    pub fn create(&self, record: &Record) -> Result<String> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).ok().explain(|| "the system gives no random bytes")?;
        let token = hex::encode(random);
        let Record { name, eauth, groups, expire } = record;
        let stored = map! {
            "format" => FORMAT, "name" => name, "eauth" => eauth, "groups" => groups.as_slice(), "expire" => *expire,
        };
        let stored = json::dump(&stored.into(), &json::DumpOptions::default());
        if let Some(cluster) = &self.cluster {
            return cluster
                .add_token(&digest(&token), stored.as_bytes(), *expire as i64)
                .map(|()| token);
        }
        NewFolders::default().mode(Mode::new(0o700)).create(&self.folder)?;
        self.sweep();
        WholeFile::at(&self.path(&token)).mode(Mode::new(0o600)).write(stored)?;
        Ok(token)
    }

    /// `None` if it is unknown or has expired.
    pub fn find(&self, token: &str) -> Result<Option<Record>> {
        let found = match &self.cluster {
            Some(cluster) => cluster.token(&digest(token))?.map(parse).transpose()?,
            None => read(&self.path(token))?,
        };
        Ok(found.filter(|record| record.expire > now()))
    }

    pub fn remove(&self, token: &str) -> Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.remove_token(&digest(token)),
            None => brine_host::fs::remove_tree(&self.path(token)).map(drop),
        }
    }

    fn path(&self, token: &str) -> PathBuf {
        self.folder.join(digest(token))
    }

    /// Removes the expired ones. A file that cannot be read may be a newer release's, and stays.
    fn sweep(&self) {
        let mut last_sweep = locked(&self.last_sweep);
        if last_sweep.is_some_and(|last| last.elapsed() < SWEEP_INTERVAL) {
            return;
        }
        *last_sweep = Some(Instant::now());
        for path in
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if matches!(read(&path), Ok(Some(record)) if record.expire <= now()) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn digest(token: &str) -> String {
    Algorithm::Sha256.hex(token)
}

fn parse(bytes: Vec<u8>) -> Result<Record> {
    let stored: Map = json::load(str::from_utf8(&bytes)?)?.parse()?;
    if stored.get("format").and_then(Value::as_i64) != Some(FORMAT) {
        bail!("it is not in format {FORMAT}");
    }
    Record::from_map(&stored)
}

fn read(path: &Path) -> Result<Option<Record>> {
    read_if_exists(path)?
        .map(parse)
        .transpose()
        .explain(|| format!("cannot read the token {}", path.display()))
}
