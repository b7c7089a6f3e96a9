//! One way to run statements on SQLite and on PostgreSQL. Parameters are written `?1`, `?2` for both.

mod blocking;
pub mod postgres;
pub mod sqlite;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::msgpack::{self, Binary};
use brine_names::{Jid, MinionId};
use brine_value::FromValue;

pub enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(Box<postgres::Connection>),
}

#[derive(Clone, Copy)]
pub enum Param<'a> {
    Flag(bool),
    Integer(i64),
    Text(Option<&'a str>),
    Bytes(Option<&'a [u8]>),
    /// Arrays are PostgreSQL's alone.
    Texts(&'a [&'a str]),
    Blobs(&'a [Vec<u8>]),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::sql::Param::from($value)),*] };
}
pub(crate) use params;

macro_rules! param_from {
    ($($kind:ty => $make:expr),* $(,)?) => {$(
        impl<'a> From<$kind> for Param<'a> {
            fn from(value: $kind) -> Self {
                $make(value)
            }
        }
    )*};
}

param_from! {
    bool => Param::Flag,
    i64 => Param::Integer,
    Option<&'a str> => Param::Text,
    &'a str => |text| Param::Text(Some(text)),
    &'a Jid => |jid: &'a Jid| Param::from(jid.as_str()),
    &'a MinionId => |id: &'a MinionId| Param::from(id.as_str()),
    Option<&'a [u8]> => Param::Bytes,
    &'a [u8] => |bytes| Param::Bytes(Some(bytes)),
    &'a [&'a str] => Param::Texts,
    &'a [Vec<u8>] => Param::Blobs,
}

pub enum Cell {
    Null,
    /// Or a boolean.
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

pub struct Row(Vec<Cell>);

impl Row {
    pub fn is_null(&self, column: usize) -> bool {
        matches!(self.0.get(column), Some(Cell::Null))
    }

    pub fn integer(&self, column: usize) -> Result<i64> {
        let Some(Cell::Integer(number)) = self.0.get(column) else { return mismatch(column) };
        Ok(*number)
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        Ok(self.integer(column)? != 0)
    }

    pub fn text(&self, column: usize) -> Result<&str> {
        let Some(Cell::Text(text)) = self.0.get(column) else { return mismatch(column) };
        Ok(text)
    }

    pub fn minion(&self, column: usize) -> Result<MinionId> {
        MinionId::new(self.text(column)?).explain(|| "a stored id")
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        let Some(Cell::Bytes(bytes)) = self.0.get(column) else { return mismatch(column) };
        Ok(bytes)
    }

    pub fn unpacked<T: FromValue>(&self, column: usize) -> Result<T> {
        Ok(msgpack::load(self.bytes(column)?, Binary::Bytes)?.parse()?)
    }
}

/// What a query for at most one text has found.
pub fn first_text(rows: &[Row]) -> Result<Option<String>> {
    rows.first().map(|row| row.text(0).map(String::from)).transpose()
}

fn mismatch<T>(column: usize) -> Result<T> {
    bail!("column {column} of a stored row has the wrong type")
}

impl Connection {
    /// Returns how many rows it changed.
    pub fn execute(&mut self, statement: &'static str, params: &[Param<'_>]) -> Result<u64> {
        match self {
            Self::Sqlite(connection) => connection.execute(statement, params),
            Self::Postgres(connection) => connection.execute(statement, params),
        }
    }

    pub fn query(&mut self, statement: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(connection) => connection.query(statement, params),
            Self::Postgres(connection) => connection.query(statement, params),
        }
    }

    /// Writers take turns, on either database.
    pub fn begin(&mut self) -> Result<()> {
        self.roll_back();
        match self {
            Self::Sqlite(connection) => connection.begin(),
            Self::Postgres(connection) => connection.begin(),
        }
    }

    pub fn commit(&mut self) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.commit(),
            Self::Postgres(connection) => connection.commit(),
        }
    }

    /// Does nothing outside a transaction.
    pub fn roll_back(&mut self) {
        match self {
            Self::Sqlite(connection) => connection.roll_back(),
            Self::Postgres(connection) => connection.roll_back(),
        }
    }
}

/// The migrations that a database of format `found` still needs.
fn due_migrations<'a>(migrations: &'a [&'a str], found: usize) -> Result<&'a [&'a str]> {
    let known = migrations.len();
    migrations.get(found..).explain(|| {
        format!("it has format {found}, from a later release; this one knows up to {known}")
    })
}
