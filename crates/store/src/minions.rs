//! What is known of each minion: its program, its last grains and pillar, and its mine.

use std::collections::BTreeMap;
use std::path::Path;

use brine_diagnostic::Result;
use brine_names::MinionId;
use brine_value::{Map, Value};
use rusqlite::{OptionalExtension, Params, params};

use crate::{Batch, Store, packed, unpacked};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Program {
    #[default]
    Salt,
    Brine,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Minion {
    pub program: Program,
    /// In Unix seconds.
    pub last_seen: i64,
    pub address: Option<String>,
}

impl Batch<'_> {
    pub fn set_minion(&self, id: &MinionId, minion: &Minion) -> Result<()> {
        let row = params![
            id.as_str(),
            minion.program == Program::Brine,
            minion.last_seen,
            minion.address
        ];
        self.run("INSERT OR REPLACE INTO minions VALUES (?, ?, ?, ?)", row)
    }

    /// `None` clears it.
    pub fn set_grains(&self, id: &MinionId, grains: Option<&Map>) -> Result<()> {
        const SET: &str = "INSERT INTO minion_data (id, grains) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET grains = ?2 WHERE grains IS NOT ?2";
        self.run(SET, params![id.as_str(), grains.map(packed).transpose()?])
    }

    /// `None` clears it.
    pub fn set_pillar(&self, id: &MinionId, pillar: Option<&Map>) -> Result<()> {
        const SET: &str = "INSERT INTO minion_data (id, pillar) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET pillar = ?2 WHERE pillar IS NOT ?2";
        self.run(SET, params![id.as_str(), pillar.map(packed).transpose()?])
    }

    pub fn add_to_mine(&self, id: &MinionId, entries: &Map) -> Result<()> {
        entries.iter().try_for_each(|(name, value)| {
            self.run(
                "INSERT OR REPLACE INTO mine VALUES (?, ?, ?)",
                params![id.as_str(), name.to_string(), packed(value)?],
            )
        })
    }

    /// One entry, or with `None` all of this minion's.
    pub fn clear_mine(&self, id: &MinionId, name: Option<&str>) -> Result<()> {
        self.run(
            "DELETE FROM mine WHERE minion = ?1 AND name = coalesce(?2, name)",
            params![id.as_str(), name],
        )
    }

    /// For when its key is deleted: the next minion with this id must inherit nothing.
    pub fn forget_minion(&self, id: &MinionId) -> Result<()> {
        self.run("DELETE FROM minions WHERE id = ?", [id.as_str()])?;
        self.run("DELETE FROM minion_data WHERE id = ?", [id.as_str()])?;
        self.clear_mine(id, None)
    }

    fn run(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.0.prepare_cached(statement)?.execute(parameters)?;
        Ok(())
    }
}

impl Store {
    /// Drops a minion's grains, pillar, mine and uploads, so that the next one with its id inherits nothing.
    pub fn forget(&self, id: &MinionId, cachedir: &Path) -> Result<()> {
        let uploads = brine_host::fs::remove_tree(&cachedir.join("minions").join(id.as_str()));
        self.write(|batch| batch.forget_minion(id)).and(uploads.map(drop))
    }

    pub fn minions(&self) -> Result<BTreeMap<MinionId, Minion>> {
        let connection = self.connection();
        let mut select =
            connection.prepare_cached("SELECT id, is_brine, last_seen, address FROM minions")?;
        let read = |row: &rusqlite::Row<'_>| {
            let program = if row.get(1)? { Program::Brine } else { Program::Salt };
            Ok((
                MinionId::new(row.get_ref(0)?.as_str()?)?,
                Minion { program, last_seen: row.get(2)?, address: row.get(3)? },
            ))
        };
        select.query_and_then([], read)?.collect()
    }

    pub fn grains(&self, id: &MinionId) -> Result<Option<Map>> {
        self.data("SELECT grains FROM minion_data WHERE id = ?", id)
    }

    pub fn pillar(&self, id: &MinionId) -> Result<Option<Map>> {
        self.data("SELECT pillar FROM minion_data WHERE id = ?", id)
    }

    /// One minion's entries, by name.
    pub fn mine_of(&self, id: &MinionId) -> Result<Map> {
        self.pairs("SELECT name, value FROM mine WHERE minion = ? ORDER BY name", id)
    }

    /// Every minion's entry of this name, by id.
    pub fn mine_named(&self, name: &str) -> Result<Map> {
        self.pairs("SELECT minion, value FROM mine WHERE name = ? ORDER BY minion", name)
    }

    fn data(&self, statement: &str, id: &MinionId) -> Result<Option<Map>> {
        let found: Option<Option<Vec<u8>>> = self
            .connection()
            .prepare_cached(statement)?
            .query_row([id.as_str()], |row| row.get(0))
            .optional()?;
        found.flatten().as_deref().map(unpacked).transpose()
    }

    fn pairs(&self, statement: &str, key: &str) -> Result<Map> {
        let connection = self.connection();
        let mut select = connection.prepare_cached(statement)?;
        select
            .query_and_then([key], |row| {
                Ok((row.get::<_, String>(0)?, unpacked::<Value>(row.get_ref(1)?.as_blob()?)?))
            })?
            .collect()
    }
}
