//! A minion's schedule and beacons as data: how functions read, change and save them.

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_formats::{text, yaml};
use brine_host::fs::{self, Mode, WholeFile};
use brine_value::{Map, Value, map};
use serde::{Deserialize, Serialize};

use crate::field;

/// An optional service: the tables of this machine's `salt-minion`.
pub trait Tables: Send + Sync {
    /// `None` if the daemon is not running.
    fn entries(&self, table: Table) -> Result<Option<Entries>>;

    /// Makes all the changes or none.
    fn edit(&self, table: Table, edit: Edit) -> Result<()>;

    /// Starts a scheduled job out of turn.
    fn run_job(&self, name: &str) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Table {
    Schedule,
    Beacons,
}

#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// From the configuration, and from changes since.
    pub own: Map,
    pub pillar: Map,
    /// What the scheduler knows of each job.
    pub status: Map,
}

/// A change to the entries that are the minion's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// Null removes an entry.
    pub changes: Map,
    /// Whether to write them all to the table's file.
    pub save: bool,
}

impl Entries {
    /// The minion's own win over the pillar's.
    pub fn merged(&self) -> Map {
        self.pillar.iter().chain(&self.own).collect()
    }
}

impl Edit {
    pub fn apply(&self, table: Table, config: &Config, entries: &Map) -> Result<Map> {
        let mut entries = entries.clone();
        entries.extend(self.changes.clone());
        entries.retain(|_, entry| !entry.is_null());
        if self.save {
            table.save(config, &entries)?;
        }
        Ok(entries)
    }
}

impl Table {
    pub fn key(self) -> &'static str {
        match self {
            Self::Schedule => "schedule",
            Self::Beacons => "beacons",
        }
    }

    /// The table in a configuration or a pillar.
    pub fn within(self, data: &Map) -> Result<Map> {
        Ok(field(data, self.key())?.unwrap_or_default())
    }

    /// Where it is saved: among the files that the configuration includes.
    pub fn file(self, config: &Config) -> PathBuf {
        let pattern = Path::new(config.raw.get_str("default_include").unwrap_or("minion.d/*.conf"));
        config.config_dir.join(pattern).with_file_name(match self {
            Self::Schedule => "_schedule.conf",
            Self::Beacons => "beacons.conf",
        })
    }

    pub fn read(self, file: &Path) -> Result<Map> {
        let read = || {
            let content = fs::read_if_exists(file)?.unwrap_or_default();
            let text = text::decode(&content)?;
            self.within(&yaml::load(&text)?.parse::<Option<Map>>()?.unwrap_or_default())
        };
        read().explain(|| format!("cannot read {}", file.display()))
    }

    pub fn to_yaml(self, entries: impl Into<Value>) -> String {
        yaml::dump(&map! { self.key() => entries.into() }.into(), &yaml::DumpOptions::block())
    }

    /// A new file is private, since a job's arguments may be secret.
    fn save(self, config: &Config, entries: &Map) -> Result<()> {
        let file = self.file(config);
        file.parent().map_or(Ok(()), fs::makedirs)?;
        WholeFile::at(&file).mode_if_new(Mode::new(0o600)).write(self.to_yaml(entries))
    }
}
