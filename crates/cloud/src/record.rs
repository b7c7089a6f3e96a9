//! What is remembered of each machine between runs, so that a later one can finish it or find it.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::json;
use brine_host::fs::{makedirs, read_if_exists, remove_tree};
use brine_names::MinionId;
use brine_value::{Value, map};

use crate::{Cloud, Settings};

const FORMAT: u32 = 1;

#[derive(Clone)]
pub struct Record {
    /// As `ALIAS:DRIVER`.
    pub provider: String,
    pub location: Option<String>,
    /// The provider's id for it, once that is known.
    pub machine: Option<String>,
    pub minion: MinionId,
    /// The same for every attempt to launch this machine.
    pub launch_id: String,
    pub is_finished: bool,
}

pub struct Records(PathBuf);

impl Cloud {
    pub(crate) fn records(&self) -> Records {
        Records(self.cx.config().cachedir.join("brine-cloud"))
    }
}

impl Records {
    pub fn read(&self, name: &str) -> Result<Option<Record>> {
        // A machine that was made by other means can have any name.
        let Ok(name) = MinionId::new(name) else { return Ok(None) };
        let path = self.path(&name);
        let record =
            read_if_exists(&path)?.map(|content| parse(&String::from_utf8_lossy(&content)));
        record.transpose().explain(|| format!("cannot read {}", path.display()))
    }

    /// Every record of a provider, by name.
    pub fn of_provider(&self, provider: &str) -> Result<Vec<(String, Record)>> {
        let mut records = Vec::new();
        for entry in std::fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let file = entry.file_name();
            let Some(name) = file.to_str().and_then(|file| file.strip_suffix(".json")) else {
                continue;
            };
            let record = self.read(name)?.filter(|record| record.provider == provider);
            records.extend(record.map(|record| (name.to_owned(), record)));
        }
        Ok(records)
    }

    pub fn write(&self, name: &MinionId, record: &Record) -> Result<()> {
        let fields = map! {
            "format" => FORMAT,
            "provider" => &record.provider,
            "location" => record.location.clone(),
            "machine" => record.machine.clone(),
            "minion" => &record.minion,
            "launch_id" => &record.launch_id,
            "finished" => record.is_finished,
        };
        makedirs(&self.0)?;
        brine_host::fs::write(
            self.path(name),
            json::dump(&fields.into(), &json::DumpOptions::default()),
        )
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        MinionId::new(name).map_or(Ok(()), |name| remove_tree(&self.path(&name)).map(drop))
    }

    /// Keeps other processes from making this machine until the file is dropped.
    pub fn lock(&self, name: &MinionId) -> Result<File> {
        makedirs(&self.0)?;
        let path = self.0.join(format!("{name}.lock"));
        let file = open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another salt-cloud is making it"),
            locked => locked.map(|()| file).explain(|| format!("cannot lock {}", path.display())),
        }
    }

    fn path(&self, name: &MinionId) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }
}

fn open(path: &Path) -> Result<File> {
    File::create(path).explain(|| format!("cannot write {}", path.display()))
}

fn parse(text: &str) -> Result<Record> {
    let fields = Settings(json::load(text)?.parse()?);
    if fields.get::<u32>("format")? != Some(FORMAT) {
        bail!("another version of Brine wrote it");
    }
    Ok(Record {
        provider: fields.required("provider")?,
        location: fields.text("location")?,
        machine: fields.text("machine")?,
        minion: Value::from(fields.required("minion")?).parse()?,
        launch_id: fields.required("launch_id")?,
        is_finished: fields.flag("finished", false),
    })
}
