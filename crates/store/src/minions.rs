//! What is known of each minion: its program, its last grains and pillar, and its mine.

use std::collections::BTreeMap;
use std::path::Path;

use brine_diagnostic::Result;
use brine_names::MinionId;
use brine_value::{Map, Value};
use serde::{Deserialize, Serialize};

use crate::cluster::Message;
use crate::sql::{Row, params};
use crate::{Batch, Store, packed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    #[default]
    Salt,
    Brine,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Minion {
    pub program: Program,
    /// In Unix seconds.
    pub last_seen: i64,
    pub address: Option<String>,
}

impl Batch<'_> {
    pub fn set_minion(&self, id: &MinionId, minion: &Minion) -> Result<()> {
        self.run(
            "INSERT INTO minions VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET is_brine = ?2, last_seen = ?3, address = ?4",
            params![id, minion.program == Program::Brine, minion.last_seen, minion.address.as_deref()],
        )?;
        self.tell(|| Message::Seen(id.clone(), minion.clone()))
    }

    /// `None` clears it.
    pub fn set_grains(&self, id: &MinionId, grains: Option<&Map>) -> Result<()> {
        const SET: &str = "INSERT INTO minion_data (id, grains) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET grains = ?2 WHERE minion_data.grains IS DISTINCT FROM ?2";
        self.run(SET, params![id, grains.map(packed).transpose()?.as_deref()])
    }

    /// `None` clears it.
    pub fn set_pillar(&self, id: &MinionId, pillar: Option<&Map>) -> Result<()> {
        const SET: &str = "INSERT INTO minion_data (id, pillar) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET pillar = ?2 WHERE minion_data.pillar IS DISTINCT FROM ?2";
        self.run(SET, params![id, pillar.map(packed).transpose()?.as_deref()])
    }

    pub fn add_to_mine(&self, id: &MinionId, entries: &Map) -> Result<()> {
        const ADD_ONE: &str = "INSERT OR REPLACE INTO mine VALUES (?1, ?2, ?3)";
        const ADD_ALL: &str = "
            INSERT INTO mine SELECT ?1, * FROM unnest(?2, ?3)
            ON CONFLICT (minion, name) DO UPDATE SET value = excluded.value";
        let names: Vec<_> = entries.keys().map(Value::to_string).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let values = entries.values().map(packed).collect::<Result<Vec<_>>>()?;
        if !self.is_sqlite() {
            return self.run(ADD_ALL, params![id, &*names, &*values]);
        }
        let mut entries = names.into_iter().zip(&values);
        entries.try_for_each(|(name, value)| self.run(ADD_ONE, params![id, name, &**value]))
    }

    /// One entry, or with `None` all of this minion's.
    pub fn clear_mine(&self, id: &MinionId, name: Option<&str>) -> Result<()> {
        self.run(
            "DELETE FROM mine WHERE minion = ?1 AND name = coalesce(?2, name)",
            params![id, name],
        )
    }

    /// For when its key is deleted: the next minion with this id must inherit nothing.
    pub fn forget_minion(&self, id: &MinionId) -> Result<()> {
        self.run("DELETE FROM minions WHERE id = ?1", params![id])?;
        self.run("DELETE FROM minion_data WHERE id = ?1", params![id])?;
        self.clear_mine(id, None)
    }
}

impl Store {
    /// Drops a minion's grains, pillar, mine and uploads, so that the next one with its id inherits nothing.
    pub fn forget(&self, id: &MinionId, cachedir: &Path) -> Result<()> {
        let uploads = brine_host::fs::remove_tree(&cachedir.join("minions").join(id.as_str()));
        self.write(|batch| batch.forget_minion(id)).and(uploads.map(drop))
    }

    pub fn minions(&self) -> Result<BTreeMap<MinionId, Minion>> {
        let read = |row: Row| {
            let program = if row.flag(1)? { Program::Brine } else { Program::Salt };
            let address = row.text(3).ok().map(String::from);
            Ok((row.minion(0)?, Minion { program, last_seen: row.integer(2)?, address }))
        };
        self.query("SELECT id, is_brine, last_seen, address FROM minions", &[])?
            .into_iter()
            .map(read)
            .collect()
    }

    pub fn grains(&self, id: &MinionId) -> Result<Option<Map>> {
        self.data("SELECT grains FROM minion_data WHERE id = ?1", id)
    }

    pub fn pillar(&self, id: &MinionId) -> Result<Option<Map>> {
        self.data("SELECT pillar FROM minion_data WHERE id = ?1", id)
    }

    /// One minion's entries, by name.
    pub fn mine_of(&self, id: &MinionId) -> Result<Map> {
        self.pairs("SELECT name, value FROM mine WHERE minion = ?1 ORDER BY name", id)
    }

    /// Every minion's entry of this name, by id.
    pub fn mine_named(&self, name: &str) -> Result<Map> {
        self.pairs("SELECT minion, value FROM mine WHERE name = ?1 ORDER BY minion", name)
    }

    fn data(&self, statement: &'static str, id: &MinionId) -> Result<Option<Map>> {
        let found = self.query(statement, params![id])?;
        found.first().filter(|row| !row.is_null(0)).map(|row| row.unpacked(0)).transpose()
    }

    fn pairs(&self, statement: &'static str, key: &str) -> Result<Map> {
        let rows = self.query(statement, params![key])?;
        rows.into_iter()
            .map(|row| Ok((row.text(0)?.to_owned(), row.unpacked::<Value>(1)?)))
            .collect()
    }
}
