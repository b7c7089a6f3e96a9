//! MySQL and MariaDB. Each file has one kind of object: its functions, then its states.

pub mod database;
pub mod grants;
mod privilege;
pub mod query;
mod script;
mod server;
pub mod user;

use brine_function::Module;
use brine_function::prelude::*;
use server::Server;

use crate::{cell, or_empty};

pub const MODULE: Module = Module {
    name: "mysql",
    doc: "MySQL and MariaDB servers. The settings `mysql.host`, `mysql.port`, `mysql.user`, `mysql.pass`, \
          `mysql.db`, `mysql.unix_socket`, `mysql.default_file` and `mysql.charset` give defaults.",
    functions: &[
        PROCESSLIST,
        SHOWGLOBAL,
        SHOWVARIABLES,
        STATUS,
        VERSION,
        database::ALTER_DB,
        database::DB_CREATE,
        database::DB_EXISTS,
        database::DB_GET,
        database::DB_LIST,
        database::DB_REMOVE,
        database::DB_TABLES,
        grants::GRANT_ADD,
        grants::GRANT_EXISTS,
        grants::GRANT_REVOKE,
        grants::USER_GRANTS,
        query::FILE_QUERY,
        query::QUERY,
        user::USER_CHPASS,
        user::USER_CREATE,
        user::USER_EXISTS,
        user::USER_INFO,
        user::USER_LIST,
        user::USER_REMOVE,
        user::VERIFY_LOGIN,
    ],
    states: &[],
};

/// Returns the server's version.
#[function(lenient)]
fn version(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(server.version(cx))
}

/// Returns the server's status counters.
#[function(lenient)]
fn status(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    let rows = server.rows(cx, "SHOW STATUS");
    or_empty(rows.map(|rows| {
        rows.iter().map(|row| (cell(row, "Variable_name"), cell(row, "Value"))).collect::<Map>()
    }))
}

/// Returns a session's variables.
#[function(lenient)]
fn showvariables(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(server.rows(cx, "SHOW VARIABLES"))
}

/// Returns the server's global variables.
#[function(lenient)]
fn showglobal(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(server.rows(cx, "SHOW GLOBAL VARIABLES"))
}

/// Returns the server's connections and what each is doing.
#[function(lenient)]
fn processlist(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(server.rows(cx, "SHOW FULL PROCESSLIST"))
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// For statements of [`Server::rows`], where a backslash always escapes.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''").replace('\0', "\\0"))
}

fn account(user: &str, host: &str) -> String {
    format!("{}@{}", literal(user), literal(host))
}
