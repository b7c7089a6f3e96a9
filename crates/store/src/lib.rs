//! What a master keeps: keys in Salt's files and the rest in SQLite, or all of it in a cluster's PostgreSQL.
//!
//! The daemon and the commands beside it may all have the database open at once.

pub mod cluster;
mod jobs;
mod keys;
mod minions;
mod sql;
pub mod targeting;
mod transfer;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_formats::msgpack;
use brine_names::Jid;
use brine_value::Value;

pub use cluster::Cluster;
pub use jobs::{Job, Receipt, Retention, Return};
pub use keys::{Keys, RotationMarker, Standing};
pub use minions::{Minion, Program};
use sql::{Connection, Param, Row, sqlite};
pub use transfer::Copied;

const FILE: &str = "brine.sqlite";

/// One connection, which clones share.
#[derive(Clone)]
pub struct Store(Arc<Mutex<Connection>>);

/// Changes that reach the disk together, or not at all.
pub struct Batch<'a> {
    connection: RefCell<&'a mut Connection>,
    /// The jobs that have gained a return.
    active_jobs: RefCell<BTreeSet<Jid>>,
    /// For a cluster's log.
    messages: RefCell<Vec<Vec<u8>>>,
}

impl Store {
    /// The cluster's database if the settings name one, and otherwise the master's own.
    pub fn of(config: &Config) -> Result<Self> {
        match Cluster::configured(config)? {
            Some(cluster) => Ok(cluster.store().clone()),
            None => Self::open(&config.cachedir),
        }
    }

    /// Opens the database in a master's cache folder, making or upgrading it as needed.
    pub fn open(cachedir: &Path) -> Result<Self> {
        Self::sqlite(&cachedir.join(FILE), sqlite::Connection::open)
    }

    /// Opens the database for reading alone, if there is one. It is never made or upgraded.
    pub fn open_to_read(cachedir: &Path) -> Result<Option<Self>> {
        let path = cachedir.join(FILE);
        path.exists().then(|| Self::sqlite(&path, sqlite::Connection::open_to_read)).transpose()
    }

    /// When this returns, the changes are on the disk.
    pub fn write<T>(&self, change: impl FnOnce(&Batch<'_>) -> Result<T>) -> Result<T> {
        let write = |connection: &mut Connection| {
            connection.begin()?;
            let batch = Batch {
                connection: RefCell::new(connection),
                active_jobs: RefCell::default(),
                messages: RefCell::default(),
            };
            let outcome = change(&batch)?;
            batch.note_active_jobs()?;
            batch.add_messages_to_log()?;
            batch.connection.into_inner().commit().map(|()| outcome)
        };
        let mut connection = self.connection();
        write(&mut connection)
            .inspect_err(|_| connection.roll_back())
            .explain(|| "cannot write to the job store")
    }

    /// False after a cluster's database has gone away, until it is next reached.
    pub fn is_connected(&self) -> bool {
        match &*self.connection() {
            Connection::Sqlite(_) => true,
            Connection::Postgres(connection) => connection.is_open(),
        }
    }

    fn new(connection: Connection) -> Self {
        Self(Arc::new(Mutex::new(connection)))
    }

    fn sqlite(path: &Path, open: fn(&Path) -> Result<sqlite::Connection>) -> Result<Self> {
        let opened = open(path).explain(|| format!("cannot open the job store {}", path.display()));
        opened.map(Connection::Sqlite).map(Self::new)
    }

    fn is_sqlite(&self) -> bool {
        matches!(*self.connection(), Connection::Sqlite(_))
    }

    fn execute(&self, statement: &'static str, params: &[Param<'_>]) -> Result<u64> {
        self.connection().execute(statement, params)
    }

    fn query(&self, statement: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        self.connection().query(statement, params)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Batch<'_> {
    fn is_sqlite(&self) -> bool {
        matches!(**self.connection.borrow(), Connection::Sqlite(_))
    }

    fn execute(&self, statement: &'static str, params: &[Param<'_>]) -> Result<u64> {
        self.connection.borrow_mut().execute(statement, params)
    }

    fn run(&self, statement: &'static str, params: &[Param<'_>]) -> Result<()> {
        self.execute(statement, params).map(drop)
    }

    fn query(&self, statement: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        self.connection.borrow_mut().query(statement, params)
    }
}

fn packed(value: impl Into<Value>) -> Result<Vec<u8>> {
    msgpack::dump(&value.into())
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
