//! What a master keeps: keys in Salt's files, and jobs and minion data in SQLite.
//!
//! The daemon and the commands beside it may all have the database open at once.

mod jobs;
mod keys;
mod minions;
pub mod targeting;

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::msgpack::{self, Binary};
use brine_value::{FromValue, Value};
use rusqlite::{Connection, TransactionBehavior};

pub use jobs::{Job, Receipt, Retention, Return};
pub use keys::{Keys, RotationMarker, Standing};
pub use minions::{Minion, Program};

/// Each entry takes the database from the format version that is its index to the next. Only ever append.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];

pub struct Store(Mutex<Connection>);

/// Changes that reach the disk together, or not at all.
pub struct Batch<'a>(rusqlite::Transaction<'a>);

impl Store {
    /// Opens the database in a master's cache folder, making or upgrading it as needed.
    pub fn open(cachedir: &Path) -> Result<Self> {
        let path = cachedir.join("brine.sqlite");
        let open = || {
            // It holds pillar and returns. SQLite gives its journal the same mode.
            if !path.exists() {
                OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
            }
            let mut connection = Connection::open(&path)?;
            connection.busy_timeout(Duration::from_secs(30))?;
            connection.execute_batch(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -1024;",
            )?;
            migrate(&mut connection).map(|()| Self(Mutex::new(connection)))
        };
        open().explain(|| format!("cannot open the job store {}", path.display()))
    }

    /// Opens the database for reading alone, if there is one. It is never made or upgraded.
    pub fn open_to_read(cachedir: &Path) -> Result<Option<Self>> {
        let path = cachedir.join("brine.sqlite");
        if !path.exists() {
            return Ok(None);
        }
        Connection::open_with_flags(&path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map(|connection| Some(Self(Mutex::new(connection))))
            .explain(|| format!("cannot open the job store {}", path.display()))
    }

    /// When this returns, the changes are on the disk.
    pub fn write<T>(&self, change: impl FnOnce(&Batch<'_>) -> Result<T>) -> Result<T> {
        let write = |connection: &mut Connection| {
            let batch =
                Batch(connection.transaction_with_behavior(TransactionBehavior::Immediate)?);
            let outcome = change(&batch)?;
            batch.0.commit()?;
            Ok::<_, brine_diagnostic::Diagnostic>(outcome)
        };
        write(&mut self.connection()).explain(|| "cannot write to the job store")
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let version = |connection: &Connection| {
        connection
            .pragma_query_value(None, "user_version", |row| row.get::<_, u16>(0))
            .map(usize::from)
    };
    if version(connection)? == MIGRATIONS.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction)?;
    let Some(due) = MIGRATIONS.get(found..) else {
        bail!(
            "it has format {found}, from a later release; this one knows up to {}",
            MIGRATIONS.len()
        );
    };
    due.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", u16::try_from(MIGRATIONS.len())?)?;
    Ok(transaction.commit()?)
}

fn packed(value: impl Into<Value>) -> Result<Vec<u8>> {
    msgpack::dump(&value.into())
}

fn unpacked<T: FromValue>(bytes: &[u8]) -> Result<T> {
    Ok(msgpack::load(bytes, Binary::Bytes)?.parse()?)
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_format_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        Store::open(folder.path())
            .unwrap()
            .connection()
            .pragma_update(None, "user_version", 99)
            .unwrap();
        for _ in 0..2 {
            assert!(Store::open(folder.path()).err().unwrap().to_string().contains("format 99"));
        }
    }
}
