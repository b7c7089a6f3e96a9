//! Procedural languages.

use brine_function::Module;
use brine_function::prelude::*;

use super::server::{Access, Login, Server, plan_absence, plan_presence};
use super::{identifier, literal};
use crate::{cell, change, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_language",
    doc: "PostgreSQL's procedural languages.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Language {
    /// The language.
    name: String,
    /// The database.
    maintenance_db: String,
}

/// Returns a database's languages.
#[function]
pub fn language_list(
    cx: &Context,
    /// The database.
    maintenance_db: String,
    #[arg(flatten)] access: Access,
) -> Reply {
    or_empty(languages(cx, &access.server(Some(maintenance_db))))
}

/// Tells whether a database has a language.
#[function]
pub fn language_exists(
    cx: &Context,
    #[arg(flatten)] language: Language,
    #[arg(flatten)] access: Access,
) -> Reply {
    or_empty(language.exists(cx, &access.server(None)))
}

/// Installs a language.
#[function]
pub fn language_create(
    cx: &Context,
    #[arg(flatten)] language: Language,
    #[arg(flatten)] access: Access,
) -> Reply {
    true_or_false(language.create(cx, &access.server(None)))
}

/// Removes a language.
#[function]
pub fn language_remove(
    cx: &Context,
    #[arg(flatten)] language: Language,
    #[arg(flatten)] access: Access,
) -> Reply {
    true_or_false(language.remove(cx, &access.server(None)))
}

/// Makes sure that a database has a language.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] language: Language,
    #[arg(flatten)] login: Login,
) -> Result<Plan> {
    let (server, name) = (login.server(None), language.name.clone());
    plan_presence(cx, language.exists(cx, &server), |exists| {
        if exists {
            return Ok(Plan::unchanged(format!("The language {name} is installed")));
        }
        Ok(change(format!("install the language {name}"), (&name, "Present"), move |cx| {
            language.create(cx, &server)
        }))
    })
}

/// Makes sure that a database does not have a language.
#[state(strict)]
fn absent(
    cx: &Context,
    #[arg(flatten)] language: Language,
    #[arg(flatten)] login: Login,
) -> Result<Plan> {
    let (server, name) = (login.server(None), language.name.clone());
    plan_absence(cx, ("language", &name), language.exists(cx, &server), move |cx| {
        language.remove(cx, &server)
    })
}

fn languages(cx: &Context, server: &Server) -> Result<Map> {
    let rows = server.query(cx, "SELECT lanname FROM pg_language")?;
    Ok(rows.iter().map(|row| cell(row, "lanname")).map(|name| (name, name)).collect())
}

impl Language {
    fn exists(&self, cx: &Context, server: &Server) -> Result<bool> {
        Ok(languages(cx, &server.in_database(&self.maintenance_db))?.contains_key(&self.name))
    }

    fn create(&self, cx: &Context, server: &Server) -> Result<()> {
        server
            .in_database(&self.maintenance_db)
            .execute(cx, &format!("CREATE LANGUAGE {}", identifier(&self.name)))
    }

    /// A language that came as an extension can only go as one.
    fn remove(&self, cx: &Context, server: &Server) -> Result<()> {
        let server = server.in_database(&self.maintenance_db);
        let query = format!(
            "SELECT 'EXTENSION' AS answer FROM pg_extension WHERE extname = {}",
            literal(&self.name)
        );
        let kind = server.ask(cx, &query)?.unwrap_or_else(|| "LANGUAGE".into());
        server.execute(cx, &format!("DROP {kind} {}", identifier(&self.name)))
    }
}
