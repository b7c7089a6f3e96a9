//! PostgreSQL. Each file has one kind of object: its functions, then its states.

pub mod cluster;
pub mod database;
pub mod extension;
mod grantable;
pub mod initdb;
pub mod language;
mod password;
pub mod privileges;
mod role;
pub mod role_states;
pub mod schema;
mod server;
pub mod tablespace;

use brine_function::Module;
use brine_function::prelude::*;
use server::Server;

use crate::{cell, or_empty};

pub const MODULE: Module = Module {
    name: "postgres",
    doc: "PostgreSQL servers. The settings `postgres.host`, `postgres.port`, `postgres.user`, \
          `postgres.pass`, `postgres.maintenance_db`, `postgres.bins_dir` and `postgres.timeout` give defaults.",
    functions: &[
        PSQL_QUERY,
        VERSION,
        cluster::CLUSTER_CREATE,
        cluster::CLUSTER_EXISTS,
        cluster::CLUSTER_LIST,
        cluster::CLUSTER_REMOVE,
        database::DB_ALTER,
        database::DB_CREATE,
        database::DB_EXISTS,
        database::DB_LIST,
        database::DB_REMOVE,
        database::OWNER_TO,
        extension::AVAILABLE_EXTENSIONS,
        extension::CREATE_EXTENSION,
        extension::DROP_EXTENSION,
        extension::GET_AVAILABLE_EXTENSION,
        extension::GET_INSTALLED_EXTENSION,
        extension::INSTALLED_EXTENSIONS,
        extension::IS_AVAILABLE_EXTENSION,
        extension::IS_INSTALLED_EXTENSION,
        initdb::DATADIR_EXISTS,
        initdb::DATADIR_INIT,
        language::LANGUAGE_CREATE,
        language::LANGUAGE_EXISTS,
        language::LANGUAGE_LIST,
        language::LANGUAGE_REMOVE,
        privileges::HAS_PRIVILEGES,
        privileges::PRIVILEGES_GRANT,
        privileges::PRIVILEGES_LIST,
        privileges::PRIVILEGES_REVOKE,
        role::GROUP_CREATE,
        role::ROLE_GET,
        role::USER_CREATE,
        role::USER_EXISTS,
        role::USER_LIST,
        role::USER_REMOVE,
        role::USER_UPDATE,
        schema::SCHEMA_CREATE,
        schema::SCHEMA_EXISTS,
        schema::SCHEMA_GET,
        schema::SCHEMA_LIST,
        schema::SCHEMA_REMOVE,
        tablespace::TABLESPACE_ALTER,
        tablespace::TABLESPACE_CREATE,
        tablespace::TABLESPACE_EXISTS,
        tablespace::TABLESPACE_LIST,
        tablespace::TABLESPACE_REMOVE,
    ],
    states: &[],
};

/// Returns the server's version.
#[function]
fn version(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    let rows = server.query(cx, "SELECT current_setting('server_version') AS version");
    or_empty(rows.map(|rows| rows.first().map_or("", |row| cell(row, "version")).to_owned()))
}

/// Runs a query, and returns each row as a mapping of texts.
#[function]
fn psql_query(
    cx: &Context,
    /// A `SELECT`, or a statement with `RETURNING`.
    query: String,
    #[arg(flatten)] server: Server,
    /// Runs it in a read-write transaction, even where the default is read-only.
    #[arg(keyword)]
    write: bool,
) -> Reply {
    let preamble = if write { "SET default_transaction_read_only = off;" } else { "" };
    or_empty(server.query_after(cx, preamble, query.trim().trim_end_matches(';')))
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Means the same whatever `standard_conforming_strings` is.
fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// ` KEYWORD value`, or nothing.
fn clause(keyword: &str, value: &Option<String>, quote: fn(&str) -> String) -> String {
    crate::given(value).map(|value| format!(" {keyword} {}", quote(value))).unwrap_or_default()
}
