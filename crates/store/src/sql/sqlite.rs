//! The database of a single master: a file in its cache folder.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use brine_diagnostic::{Result, bail};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{OpenFlags, ToSql, TransactionBehavior, params_from_iter};

use super::{Cell, Param, Row, due_migrations};

/// Each entry takes the database from the format version that is its index to the next. Only ever append.
const MIGRATIONS: [&str; 1] = [include_str!("sqlite-1.sql")];

pub struct Connection(rusqlite::Connection);

impl Connection {
    /// Makes or upgrades the file as needed.
    pub fn open(path: &Path) -> Result<Self> {
        // It holds pillar and returns. SQLite gives its journal the same mode.
        if !path.exists() {
            OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        }
        let mut connection = rusqlite::Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -1024;",
        )?;
        migrate(&mut connection).map(|()| Self(connection))
    }

    pub fn open_to_read(path: &Path) -> Result<Self> {
        Ok(Self(rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?))
    }

    pub fn execute(&self, statement: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.0.prepare_cached(statement)?.execute(params_from_iter(params))? as u64)
    }

    pub fn query(&self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let mut prepared = self.0.prepare_cached(statement)?;
        let columns = prepared.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            (0..columns).map(|column| cell(row.get_ref(column)?)).collect::<Result<_>>().map(Row)
        };
        prepared.query_and_then(params_from_iter(params), read)?.collect()
    }

    pub fn begin(&self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", &[]).map(drop)
    }

    pub fn commit(&self) -> Result<()> {
        self.execute("COMMIT", &[]).map(drop)
    }

    pub fn roll_back(&self) {
        if !self.0.is_autocommit() {
            // If this fails, so does the next `begin`, which reports it.
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

fn cell(value: ValueRef<'_>) -> Result<Cell> {
    Ok(match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Text(_) => Cell::Text(value.as_str()?.into()),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.into()),
        ValueRef::Real(_) => bail!("a stored row has a fraction in it"),
    })
}

impl ToSql for Param<'_> {
    fn to_sql(&self, place: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Flag(flag) => flag.to_sql(place),
            Self::Integer(number) => number.to_sql(place),
            Self::Text(text) => text.to_sql(place),
            Self::Bytes(bytes) => bytes.to_sql(place),
            Self::Texts(_) | Self::Blobs(_) => {
                Err(rusqlite::Error::ToSqlConversionFailure("SQLite has no arrays".into()))
            }
        }
    }
}

fn migrate(connection: &mut rusqlite::Connection) -> Result<()> {
    let version = |connection: &rusqlite::Connection| {
        connection
            .pragma_query_value(None, "user_version", |row| row.get::<_, u16>(0))
            .map(usize::from)
    };
    if version(connection)? == MIGRATIONS.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    due_migrations(&MIGRATIONS, version(&transaction)?)?
        .iter()
        .try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", u16::try_from(MIGRATIONS.len())?)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_format_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("brine.sqlite");
        Connection::open(&path).unwrap().0.pragma_update(None, "user_version", 99).unwrap();
        for _ in 0..2 {
            assert!(Connection::open(&path).err().unwrap().to_string().contains("format 99"));
        }
    }
}
