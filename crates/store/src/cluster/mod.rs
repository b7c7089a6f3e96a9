//! What only a cluster keeps, so that any number of masters act as one.

mod keys;
mod leases;
mod log;
mod members;
mod sessions;
mod tokens;

use std::sync::OnceLock;

use brine_config::Config;
use brine_diagnostic::{Diagnostic, Result};

use crate::Store;
use crate::sql::Connection;
use crate::sql::postgres::{self, Address};
pub use leases::Claim;
pub use log::{Entry, Message, Place};
pub use members::Member;
pub use sessions::{REPLAY_WINDOW_SECONDS, Session, has_outlived};

/// A connection to the cluster's database, which clones share. It opens when it is first used.
#[derive(Clone)]
pub struct Cluster {
    address: Address,
    store: Store,
}

pub enum Contact {
    Made,
    /// It may come back by itself.
    Away(Diagnostic),
}

impl Cluster {
    /// `None` for a master that stands alone.
    pub fn configured(config: &Config) -> Result<Option<Self>> {
        Ok(Address::configured(config)?.map(Self::at))
    }

    /// For work that must not wait for this connection's.
    #[must_use]
    pub fn another_connection(&self) -> Self {
        Self::at(self.address.clone())
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Fails on what only an operator can mend, such as a wrong password.
    pub fn make_contact(&self) -> Result<Contact> {
        let Connection::Postgres(connection) = &mut *self.store.connection() else {
            return Ok(Contact::Made);
        };
        match connection.open() {
            Ok(_) => Ok(Contact::Made),
            Err(failure) if failure.is_outage => Ok(Contact::Away(failure.problem)),
            Err(failure) => Err(failure.problem),
        }
    }

    /// Drops what nothing will ask for again.
    pub fn tidy(&self) -> Result<()> {
        self.prune_log()?;
        self.prune_leases()?;
        self.prune_nonces()?;
        self.prune_tokens()
    }

    fn at(address: Address) -> Self {
        let connection = Box::new(postgres::Connection::new(address.clone()));
        Self { address, store: Store::new(Connection::Postgres(connection)) }
    }
}

impl std::fmt::Display for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.address.fmt(f)
    }
}

/// Names this process among the masters. Their ids would not do: one may restart, and two may share an id.
fn this_process() -> Result<&'static str> {
    static NAME: OnceLock<Result<String>> = OnceLock::new();
    NAME.get_or_init(brine_wire::crypto::nonce).as_deref().map_err(Clone::clone)
}
