//! One connection to PostgreSQL, from its opening until it breaks.

use std::collections::HashMap;
use std::error::Error;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use brine_diagnostic::{Diagnostic, error};
use tokio::task::JoinHandle;
use tokio_postgres::{AsyncMessage, Client, Statement};

use super::{Address, Failure, typed};
use crate::sql::{Param, blocking, due_migrations};

/// Each entry takes the database from the format version that is its index to the next. Only ever append.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];
const PATIENCE: Duration = Duration::from_secs(60);
const CONNECTING_PATIENCE: Duration = Duration::from_secs(15);

/// The timeouts free the writers' lock from a master that has stopped or is cut off.
const SESSION: &str = "
    SET search_path = brine; SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '8s'; SET tcp_user_timeout = '8s';
    SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Tables that this process has used and that are gone are being restored. Making them anew would spoil that.
static HAS_SEEN_TABLES: AtomicBool = AtomicBool::new(false);

pub struct Link {
    pub(super) client: Client,
    prepared: HashMap<&'static str, Statement>,
    /// `None` once it is closed. It must come after `client`, so as to be dropped after it.
    driver: Option<Driver>,
    news: Receiver<()>,
    is_listening: bool,
}

/// The task that owns the socket.
struct Driver(JoinHandle<()>);

impl Link {
    pub(super) fn open(address: &Address) -> Result<Self, Failure> {
        let (runtime, tls) =
            (blocking::runtime().map_err(lasting)?, address.tls().map_err(lasting)?);
        let options = address.options.clone();
        let connecting = runtime.spawn(async move { options.connect(tls).await });
        let stop = connecting.abort_handle();
        let Some(Ok(connected)) = blocking::wait(connecting, CONNECTING_PATIENCE) else {
            stop.abort();
            return Err(silence());
        };
        let (client, mut connection) = connected.map_err(failure)?;
        let (ring, news) = mpsc::sync_channel(1);
        let driver = runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    // One that is waiting says as much as many.
                    let _ = ring.try_send(());
                }
            }
        });
        let driver = Some(Driver(driver));
        let link = Self { client, prepared: HashMap::new(), driver, news, is_listening: false };
        link.run(SESSION)?;
        link.migrate()?;
        HAS_SEEN_TABLES.store(true, Ordering::Relaxed);
        Ok(link)
    }

    pub(super) fn is_open(&self) -> bool {
        self.driver.is_some() && !self.client.is_closed()
    }

    pub(super) fn close(&mut self) {
        if let Some(driver) = self.driver.take() {
            driver.0.abort();
        }
    }

    pub(super) fn wait<T>(
        &self,
        answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Failure> {
        self.driver
            .as_ref()
            .and_then(|_| blocking::wait(answer, PATIENCE))
            .ok_or_else(silence)?
            .map_err(failure)
    }

    pub(super) fn run(&self, statements: &str) -> Result<(), Failure> {
        self.wait(self.client.batch_execute(statements))
    }

    pub(super) fn prepare(
        &mut self,
        statement: &'static str,
        params: &[Param<'_>],
    ) -> Result<Statement, Failure> {
        if let Some(prepared) = self.prepared.get(statement) {
            return Ok(prepared.clone());
        }
        let types: Vec<_> = params.iter().map(|param| typed(param).1).collect();
        let prepared =
            self.wait(self.client.prepare_typed(&statement.replace('?', "$"), &types))?;
        self.prepared.insert(statement, prepared.clone());
        Ok(prepared)
    }

    pub(super) fn await_news(&mut self, longest: Duration) -> Result<(), Failure> {
        if !self.is_listening {
            // There may have been news before this, so the caller must look first.
            return self.run("LISTEN brine_log").map(|()| self.is_listening = true);
        }
        let _ = self.news.recv_timeout(longest);
        Ok(())
    }

    fn migrate(&self) -> Result<(), Failure> {
        let format = self.format()?;
        if format == MIGRATIONS.len() {
            return Ok(());
        } else if format == 0 && HAS_SEEN_TABLES.load(Ordering::Relaxed) {
            let problem = error!("its tables have gone; restore them, or restart to begin afresh");
            return Err(Failure { problem, is_outage: true });
        }
        self.run("BEGIN; SELECT pg_advisory_xact_lock(hashtext('brine'))")?;
        let due = due_migrations(&MIGRATIONS, self.format()?).map_err(lasting)?;
        due.iter().try_for_each(|migration| self.run(migration))?;
        self.run(&format!("UPDATE cluster SET format = {}; COMMIT", MIGRATIONS.len()))
    }

    fn format(&self) -> Result<usize, Failure> {
        const TABLE: &str =
            "SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'brine' AND tablename = 'cluster'";
        if self.wait(self.client.query(TABLE, &[]))?.is_empty() {
            return Ok(0);
        }
        let row = self.wait(self.client.query_one("SELECT format FROM brine.cluster", &[]))?;
        Ok(usize::try_from(row.try_get::<_, i64>(0).map_err(failure)?).unwrap_or(usize::MAX))
    }
}

impl Drop for Driver {
    /// With its client gone the task says goodbye, without which the server would log an error.
    fn drop(&mut self) {
        blocking::wait(&mut self.0, Duration::from_millis(200));
        self.0.abort();
    }
}

pub(super) fn failure(problem: tokio_postgres::Error) -> Failure {
    if let Some(refusal) = problem.as_db_error() {
        // The connection, a shutdown or start-up, too many clients, a server that has become a standby, a timeout.
        let passing = ["08", "57P", "53300", "25006", "25P03"];
        let is_outage = passing.iter().any(|class| refusal.code().code().starts_with(class));
        return Failure { problem: error!("{}", refusal.message()), is_outage };
    }
    let causes = std::iter::successors(Some(&problem as &dyn Error), |cause| (*cause).source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    Failure { problem: error!("{}", causes.join(": ")), is_outage: true }
}

fn silence() -> Failure {
    Failure { problem: error!("it does not answer"), is_outage: true }
}

fn lasting(problem: Diagnostic) -> Failure {
    Failure { problem, is_outage: false }
}
