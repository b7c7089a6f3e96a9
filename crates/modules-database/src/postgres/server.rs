//! Reaching a server through `psql`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_function::prelude::*;
use brine_host::process::Command;

use super::literal;
use crate::{Row, cell, given, given_or_setting, setting};

/// The connection, as functions name it.
#[derive(Args, Clone)]
pub struct Server {
    /// The role to connect as.
    user: Option<String>,
    /// The server's address, or the folder of its socket.
    host: Option<String>,
    /// The server's port.
    port: Option<String>,
    /// The database to connect to, by default `postgres`.
    maintenance_db: Option<String>,
    /// The password to connect with.
    password: Option<String>,
    /// The account that runs `psql`; for a socket, `postgres` by default.
    #[arg(keyword)]
    runas: Option<String>,
}

/// The same by name alone, for functions that take the database earlier.
#[derive(Args)]
pub struct Access {
    /// The role to connect as.
    #[arg(keyword)]
    user: Option<String>,
    /// The server's address, or the folder of its socket.
    #[arg(keyword)]
    host: Option<String>,
    /// The server's port.
    #[arg(keyword)]
    port: Option<String>,
    /// The password to connect with.
    #[arg(keyword)]
    password: Option<String>,
    /// The account that runs `psql`; for a socket, `postgres` by default.
    #[arg(keyword)]
    runas: Option<String>,
}

impl Access {
    pub fn server(self, maintenance_db: Option<String>) -> Server {
        let Self { user, host, port, password, runas } = self;
        Server { user, host, port, maintenance_db, password, runas }
    }
}

/// The connection, as states name it.
#[derive(Args)]
pub struct Login {
    /// The account that runs `psql`; for a socket, `postgres` by default.
    user: Option<String>,
    /// The role to connect as.
    db_user: Option<String>,
    /// The password to connect with.
    db_password: Option<String>,
    /// The server's address, or the folder of its socket.
    db_host: Option<String>,
    /// The server's port.
    db_port: Option<String>,
}

#[derive(Args)]
pub struct Connection {
    #[arg(flatten)]
    login: Login,
    /// The database to connect to, by default `postgres`.
    maintenance_db: Option<String>,
}

impl Login {
    pub fn server(self, database: Option<String>) -> Server {
        Server {
            user: self.db_user,
            host: self.db_host,
            port: self.db_port,
            maintenance_db: database,
            password: self.db_password,
            runas: self.user,
        }
    }
}

impl Connection {
    pub fn server(self) -> Server {
        self.login.server(self.maintenance_db)
    }
}

impl Server {
    pub fn in_database(&self, name: &str) -> Self {
        Self { maintenance_db: Some(name.to_owned()), ..self.clone() }
    }

    /// Runs statements; several are one transaction.
    pub fn execute(&self, cx: &Context, statements: &str) -> Result<()> {
        self.send(cx, "", statements).map(drop)
    }

    pub fn query(&self, cx: &Context, query: &str) -> Result<Vec<Row>> {
        self.query_after(cx, "", query)
    }

    pub fn query_after(&self, cx: &Context, preamble: &str, query: &str) -> Result<Vec<Row>> {
        let text =
            self.send(cx, preamble, &format!("COPY ({query}\n) TO STDOUT WITH CSV HEADER"))?;
        let mut records = parse_csv(&text).into_iter();
        let header = records.next().unwrap_or_default();
        Ok(records.map(|record| header.iter().zip(record).collect()).collect())
    }

    /// The rows by their `Name` column, which they lose.
    pub fn by_name(&self, cx: &Context, query: &str) -> Result<Map> {
        let named = |mut row: Row| (row.remove("Name"), row);
        Ok(self.query(cx, query)?.into_iter().map(named).collect())
    }

    /// The first column of the first row, which must be called `answer`.
    pub fn ask(&self, cx: &Context, query: &str) -> Result<Option<String>> {
        Ok(self.query(cx, query)?.first().map(|row| cell(row, "answer").to_owned()))
    }

    fn send(&self, cx: &Context, preamble: &str, statements: &str) -> Result<String> {
        if statements.contains('\0') {
            bail!("PostgreSQL takes no NUL character");
        }
        let host = given_or_setting(cx, &self.host, "postgres.host")?;
        let is_local = host.as_ref().is_none_or(|host| host.starts_with('/'));
        let database = given_or_setting(cx, &self.maintenance_db, "postgres.maintenance_db")?;
        let password = given_or_setting(cx, &self.password, "postgres.pass")?;
        // With `\gexec`, psql looks for none of its own commands or variables in the statements.
        let script =
            format!("SET datestyle = ISO; {preamble}\nSELECT {} \\gexec\n", literal(statements));
        let output = program(cx, "psql")?
            .args(["--quiet", "--no-align", "--no-readline", "--no-psqlrc", "--no-password"])
            .args(["--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"])
            .option("--username", given_or_setting(cx, &self.user, "postgres.user")?)
            .option("--host", host)
            .option("--port", given_or_setting(cx, &self.port, "postgres.port")?)
            // Unlike `--dbname`, this is never read as a connection string.
            .env("PGDATABASE", database.as_deref().unwrap_or("postgres"))
            .env("PGCLIENTENCODING", "UTF8")
            .envs(password.map(|password| ("PGPASSWORD", password)))
            .runas(given(&self.runas).or(is_local.then_some("postgres")))
            .stdin(script)
            .succeed()?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// One of PostgreSQL's programs, with none of the caller's `PG...` variables.
pub fn program(cx: &Context, name: &str) -> Result<Command> {
    let timeout = setting(cx, "postgres.timeout")?.map(Value::from).unwrap_or_default();
    let timeout: Option<Duration> =
        timeout.parse().map_err(|problem| error!("the setting `postgres.timeout`: {problem}"))?;
    Ok(cx.command(find(cx, name)?).env_clear().cwd("/").timeout(timeout))
}

fn find(cx: &Context, name: &str) -> Result<PathBuf> {
    setting(cx, "postgres.bins_dir")?
        .and_then(|folder| cx.which(Path::new(&folder).join(name)))
        .or_else(|| cx.which(name))
        .ok_or_else(|| error!("`{name}` was not found; install it, or set `postgres.bins_dir`"))
}

/// Plans to make something. A dry run is hopeful about a server that does not answer, since an
/// earlier state may start it or create the database.
pub fn plan_presence<T>(
    cx: &Context,
    observed: Result<T>,
    plan: impl FnOnce(T) -> Result<Plan>,
) -> Result<Plan> {
    observed.map_or_else(|problem| unanswered(cx, Verdict::Pending, problem), plan)
}

/// Plans to remove `what`, if it exists. Nothing exists in a database that does not.
pub fn plan_absence(
    cx: &Context,
    (what, name): (&str, &str),
    exists: Result<bool>,
    remove: impl FnOnce(&Context) -> Result<()> + 'static,
) -> Result<Plan> {
    match exists {
        Ok(true) => {
            Ok(crate::change(format!("remove the {what} {name}"), (name, "Absent"), remove))
        }
        Err(problem) if !is_missing_database(&problem) => {
            unanswered(cx, Verdict::Succeeded, problem)
        }
        _ => Ok(Plan::unchanged(format!("There is no {what} {name}"))),
    }
}

fn is_missing_database(problem: &Diagnostic) -> bool {
    let text = problem.to_string();
    text.contains("FATAL:  database \"") && text.contains("\" does not exist")
}

fn unanswered(cx: &Context, prediction: Verdict, problem: Diagnostic) -> Result<Plan> {
    find(cx, "psql")?;
    let comment = format!("The server cannot be asked yet: {problem}");
    Ok(Plan::predicting(Outcome::new(prediction, comment), move |_, _| Err(problem)))
}

fn parse_csv(text: &str) -> Vec<Vec<String>> {
    let (mut records, mut record, mut field) = (Vec::new(), Vec::new(), String::new());
    let mut quoted = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if quoted && characters.next_if_eq(&'"').is_some() => field.push('"'),
            '"' => quoted = !quoted,
            ',' | '\n' if !quoted => {
                record.push(std::mem::take(&mut field));
                if character == '\n' {
                    records.push(std::mem::take(&mut record));
                }
            }
            _ => field.push(character),
        }
    }
    records
}
