//! The database that several masters share. A connection opens when it is needed, and again after it breaks.

mod address;
mod link;

use std::time::{Duration, Instant};

use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use tokio_postgres::types::{ToSql, Type};

use super::{Cell, Param, Row};
pub use address::Address;
use link::Link;

/// So that a queue of work fails at once, and not after a timeout each.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(300);

pub struct Connection {
    pub address: Address,
    link: Option<Link>,
    failure: Option<(Instant, Failure)>,
    in_transaction: bool,
}

#[derive(Clone)]
pub struct Failure {
    pub problem: Diagnostic,
    /// Whether waiting may help, as it does not after a wrong password.
    pub is_outage: bool,
}

impl Connection {
    pub fn new(address: Address) -> Self {
        Self { address, link: None, failure: None, in_transaction: false }
    }

    pub fn is_open(&self) -> bool {
        self.link.as_ref().is_some_and(Link::is_open)
    }

    pub fn open(&mut self) -> Result<&mut Link, Failure> {
        let link = match (self.link.take(), &self.failure) {
            // A fresh connection would run the rest of a transaction outside of it.
            (Some(link), _) if link.is_open() || self.in_transaction => link,
            (_, Some((when, failure))) if when.elapsed() < PAUSE_AFTER_FAILURE => {
                return Err(failure.clone());
            }
            _ => Link::open(&self.address).map_err(|Failure { problem, is_outage }| {
                let state = if is_outage { "is away" } else { "cannot be used" };
                let problem =
                    problem.context(format!("the cluster's database {} {state}", self.address));
                self.failure.insert((Instant::now(), Failure { problem, is_outage })).1.clone()
            })?,
        };
        Ok(self.link.insert(link))
    }

    pub fn execute(&mut self, statement: &'static str, params: &[Param<'_>]) -> Result<u64> {
        self.using(|link| {
            let prepared = link.prepare(statement, params)?;
            link.wait(link.client.execute(&prepared, &values(params)))
        })
    }

    pub fn query(&mut self, statement: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let rows = self.using(|link| {
            let prepared = link.prepare(statement, params)?;
            link.wait(link.client.query(&prepared, &values(params)))
        })?;
        let read = |row: &tokio_postgres::Row| {
            (0..row.len()).map(|column| cell(row, column)).collect::<Result<_>>().map(Row)
        };
        rows.iter().map(read).collect()
    }

    /// One writer at a time rules out deadlocks, and puts the log in the order of its commits.
    pub fn begin(&mut self) -> Result<()> {
        self.using(|_| Ok(()))?;
        self.in_transaction = true;
        self.using(|link| link.run("BEGIN; SELECT FROM cluster FOR UPDATE"))
    }

    pub fn commit(&mut self) -> Result<()> {
        let committed = self.using(|link| link.run("COMMIT"));
        self.in_transaction = false;
        match self.is_open() {
            true => committed,
            false => committed.explain(|| "the change may or may not have been made"),
        }
    }

    pub fn roll_back(&mut self) {
        if std::mem::take(&mut self.in_transaction) {
            self.link.take_if(|link| link.run("ROLLBACK").is_err());
        }
    }

    /// Ends early when someone has added to the log.
    pub fn await_news(&mut self, longest: Duration) -> Result<()> {
        self.using(|link| link.await_news(longest))
    }

    fn using<T>(&mut self, work: impl FnOnce(&mut Link) -> Result<T, Failure>) -> Result<T> {
        let link = self.open().map_err(|failure| failure.problem)?;
        let failure = match work(link) {
            Ok(done) => return Ok(done),
            Err(failure) => failure,
        };
        if !failure.is_outage {
            return Err(failure.problem);
        }
        link.close();
        Err(failure.problem.context(format!("the cluster's database {} is away", self.address)))
    }
}

fn typed<'a>(param: &'a Param<'_>) -> (&'a (dyn ToSql + Sync), Type) {
    match param {
        Param::Flag(flag) => (flag, Type::BOOL),
        Param::Integer(number) => (number, Type::INT8),
        Param::Text(text) => (text, Type::TEXT),
        Param::Bytes(bytes) => (bytes, Type::BYTEA),
        Param::Texts(texts) => (texts, Type::TEXT_ARRAY),
        Param::Blobs(blobs) => (blobs, Type::BYTEA_ARRAY),
    }
}

fn values<'a>(params: &'a [Param<'_>]) -> Vec<&'a (dyn ToSql + Sync)> {
    params.iter().map(|param| typed(param).0).collect()
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Result<Cell> {
    let found = match row.columns().get(column).map(tokio_postgres::Column::type_) {
        Some(&Type::BOOL) => {
            row.try_get::<_, Option<bool>>(column)?.map(i64::from).map(Cell::Integer)
        }
        Some(&Type::INT8) => row.try_get::<_, Option<_>>(column)?.map(Cell::Integer),
        Some(&Type::TEXT) => row.try_get::<_, Option<_>>(column)?.map(Cell::Text),
        Some(&Type::BYTEA) => row.try_get::<_, Option<_>>(column)?.map(Cell::Bytes),
        other => bail!("a stored row has a column of the type {other:?}"),
    };
    Ok(found.unwrap_or(Cell::Null))
}
