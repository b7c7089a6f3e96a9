//! Extensions.

use brine_function::Module;
use brine_function::prelude::*;

use super::server::{Connection, Server, plan_absence, plan_presence};
use super::{clause, identifier, literal};
use crate::{cell, change, given, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_extension",
    doc: "PostgreSQL extensions.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Wanted {
    /// The extension.
    name: String,
    /// Lets another client install it at the same moment.
    #[arg(default = true)]
    if_not_exists: bool,
    /// The schema that holds its objects.
    schema: Option<String>,
    /// Its version. An older one is upgraded.
    ext_version: Option<String>,
    /// The old-style module that it replaces, before PostgreSQL 13.
    from_version: Option<String>,
}

#[derive(Args)]
pub struct Unwanted {
    /// The extension.
    name: String,
    /// Lets another client remove it at the same moment.
    if_exists: bool,
    /// Fails if anything depends on it.
    restrict: bool,
    /// Removes whatever depends on it; the default, without `restrict`.
    cascade: Option<bool>,
}

/// Returns the extensions that the server could install.
#[function]
pub fn available_extensions(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(available(cx, &server))
}

/// Returns the extensions of a database.
#[function]
pub fn installed_extensions(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(installed(cx, &server))
}

#[derive(Args)]
pub struct Named {
    /// The extension.
    name: String,
    #[arg(flatten)]
    server: Server,
}

/// Describes an extension that the server could install, or returns null.
#[function]
pub fn get_available_extension(cx: &Context, #[arg(flatten)] named: Named) -> Reply {
    or_empty(available(cx, &named.server).map(|mut all| all.remove(&named.name)))
}

/// Describes an extension of a database, or returns null.
#[function]
pub fn get_installed_extension(cx: &Context, #[arg(flatten)] named: Named) -> Reply {
    or_empty(installed(cx, &named.server).map(|mut all| all.remove(&named.name)))
}

/// Tells whether the server could install an extension.
#[function]
pub fn is_available_extension(cx: &Context, #[arg(flatten)] named: Named) -> Reply {
    let is_named = |name: &Value| name.to_text().eq_ignore_ascii_case(&named.name);
    or_empty(available(cx, &named.server).map(|all| all.keys().any(is_named)))
}

/// Tells whether a database has an extension.
#[function]
pub fn is_installed_extension(cx: &Context, #[arg(flatten)] named: Named) -> Reply {
    or_empty(installed(cx, &named.server).map(|all| all.contains_key(&named.name)))
}

/// Installs, moves or upgrades an extension.
#[function]
pub fn create_extension(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(
        installed(cx, &server).and_then(|all| server.execute(cx, &wanted.statements(&all))),
    )
}

/// Removes an extension, if the database has it.
#[function]
pub fn drop_extension(
    cx: &Context,
    #[arg(flatten)] unwanted: Unwanted,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(Unwanted { if_exists: true, ..unwanted }.remove(cx, &server))
}

/// Makes sure that a database has an extension.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let (server, name) = (connection.server(), &wanted.name);
    plan_presence(cx, installed(cx, &server), |all| {
        let statements = wanted.statements(&all);
        if statements.is_empty() {
            return Ok(Plan::unchanged(format!("The extension {name} is as it should be")));
        }
        let (verb, word) =
            if all.contains_key(name) { ("upgrade", "Upgraded") } else { ("install", "Installed") };
        Ok(change(format!("{verb} the extension {name}"), (name, word), move |cx| {
            server.execute(cx, &statements)
        }))
    })
}

/// Makes sure that a database does not have an extension.
#[state(strict)]
fn absent(
    cx: &Context,
    #[arg(flatten)] unwanted: Unwanted,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let (server, name) = (connection.server(), unwanted.name.clone());
    let exists = installed(cx, &server).map(|all| all.contains_key(&name));
    plan_absence(cx, ("extension", &name), exists, move |cx| unwanted.remove(cx, &server))
}

fn available(cx: &Context, server: &Server) -> Result<Map> {
    server.by_name(cx, r#"SELECT name AS "Name", * FROM pg_available_extensions()"#)
}

fn installed(cx: &Context, server: &Server) -> Result<Map> {
    server.by_name(
        cx,
        r#"SELECT extname AS "Name", e.*, nspname AS schema_name FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace"#,
    )
}

impl Wanted {
    /// Empty if there is nothing to do.
    fn statements(&self, installed: &Map) -> String {
        let name = identifier(&self.name);
        let Some(current) = installed.get(&self.name).and_then(Value::as_map) else {
            return [
                format!(
                    "CREATE EXTENSION {}{name}",
                    if self.if_not_exists { "IF NOT EXISTS " } else { "" }
                ),
                clause("SCHEMA", &self.schema, identifier),
                clause("VERSION", &self.ext_version, literal),
                clause("FROM", &self.from_version, literal),
            ]
            .concat();
        };
        let moved = given(&self.schema)
            .filter(|schema| {
                cell(current, "extrelocatable") == "t" && *schema != cell(current, "schema_name")
            })
            .map(|schema| format!("ALTER EXTENSION {name} SET SCHEMA {};", identifier(schema)));
        let upgraded = given(&self.ext_version)
            .filter(|version| numbers(cell(current, "extversion")) < numbers(version))
            .map(|version| format!("ALTER EXTENSION {name} UPDATE TO {};", literal(version)));
        moved.into_iter().chain(upgraded).collect()
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version
        .split(|character: char| !character.is_ascii_digit())
        .filter_map(|part| part.parse().ok())
        .collect()
}

impl Unwanted {
    fn remove(&self, cx: &Context, server: &Server) -> Result<()> {
        let dependants = match (self.cascade, self.restrict) {
            (Some(true), true) => bail!("`cascade` and `restrict` exclude each other"),
            (Some(true) | None, false) => "CASCADE",
            _ => "RESTRICT",
        };
        let condition = if self.if_exists { "IF EXISTS" } else { "" };
        server.execute(
            cx,
            &format!("DROP EXTENSION {condition} {} {dependants}", identifier(&self.name)),
        )
    }
}
