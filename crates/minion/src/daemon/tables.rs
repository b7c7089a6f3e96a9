//! The minion's own scheduled jobs and beacons, as functions change them.

use std::sync::Mutex;

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_schedule::{Edit, Entries, Table};
use brine_value::Map;

use super::Minion;
use crate::locked;

pub struct OwnTables {
    schedule: Mutex<Map>,
    beacons: Mutex<Map>,
}

impl OwnTables {
    pub fn read(config: &Config) -> Result<Self> {
        let read = |table: Table| {
            table.within(&config.raw).map(Mutex::new).explain(|| "the minion's configuration")
        };
        Ok(Self { schedule: read(Table::Schedule)?, beacons: read(Table::Beacons)? })
    }

    fn get(&self, table: Table) -> &Mutex<Map> {
        match table {
            Table::Schedule => &self.schedule,
            Table::Beacons => &self.beacons,
        }
    }
}

impl Minion {
    pub(super) fn entries(&self, table: Table) -> Entries {
        let pillar = table.within(&self.pillar().unwrap_or_default()).unwrap_or_default();
        Entries { own: locked(self.tables.get(table)).clone(), pillar, status: Map::new() }
    }

    /// Called when there is a new pillar, so that each mistake is logged once.
    pub(super) fn check_pillar_tables(&self) {
        let pillar = self.pillar().unwrap_or_default();
        for problem in
            [Table::Schedule, Table::Beacons].iter().filter_map(|table| table.within(&pillar).err())
        {
            tracing::error!("Part of the pillar is ignored: {problem}");
        }
    }

    pub(super) fn edit(&self, table: Table, edit: &Edit) -> Result<()> {
        let mut entries = locked(self.tables.get(table));
        *entries = edit.apply(table, &self.config, &entries)?;
        self.alarm.ring();
        Ok(())
    }
}
