//! Schemas.

use brine_function::Module;
use brine_function::prelude::*;

use super::server::{Login, Server, plan_absence, plan_presence};
use super::{clause, identifier};
use crate::{change, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_schema",
    doc: "PostgreSQL schemas.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Schema {
    /// The database.
    dbname: String,
    /// The schema.
    name: String,
}

/// Returns a database's schemas, with their owners and privileges.
#[function]
pub fn schema_list(
    cx: &Context,
    /// The database.
    dbname: String,
    #[arg(flatten)] login: Login,
) -> Reply {
    or_empty(schemas(cx, &login.server(Some(dbname))))
}

/// Returns a schema's owner and privileges, or null.
#[function]
pub fn schema_get(
    cx: &Context,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Reply {
    or_empty(schemas(cx, &schema.server(login)).map(|mut all| all.remove(&schema.name)))
}

/// Tells whether a schema exists.
#[function]
pub fn schema_exists(
    cx: &Context,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Reply {
    or_empty(schema.exists(cx, &schema.server(login)))
}

/// Creates a schema.
#[function]
pub fn schema_create(
    cx: &Context,
    #[arg(flatten)] schema: Schema,
    /// The role that owns it.
    owner: Option<String>,
    #[arg(flatten)] login: Login,
) -> Reply {
    true_or_false(schema.create(cx, &schema.server(login), &owner))
}

/// Removes an empty schema.
#[function]
pub fn schema_remove(
    cx: &Context,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Reply {
    true_or_false(schema.remove(cx, &schema.server(login)))
}

/// Makes sure that a schema exists.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] schema: Schema,
    /// The role that owns a new schema.
    owner: Option<String>,
    #[arg(flatten)] login: Login,
) -> Result<Plan> {
    let (server, name) = (schema.server(login), schema.name.clone());
    plan_presence(cx, schema.exists(cx, &server), |exists| {
        if exists {
            return Ok(Plan::unchanged(format!("The schema {name} exists in {}", schema.dbname)));
        }
        let task = format!("create the schema {name} in {}", schema.dbname);
        Ok(change(task, (&name, "Present"), move |cx| schema.create(cx, &server, &owner)))
    })
}

/// Makes sure that a schema does not exist. One that holds anything is not removed.
#[state(strict)]
fn absent(
    cx: &Context,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Result<Plan> {
    let (server, name) = (schema.server(login), schema.name.clone());
    plan_absence(cx, ("schema", &name), schema.exists(cx, &server), move |cx| {
        schema.remove(cx, &server)
    })
}

fn schemas(cx: &Context, server: &Server) -> Result<Map> {
    server.by_name(cx, r#"SELECT nspname AS "Name", pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace"#)
}

impl Schema {
    fn server(&self, login: Login) -> Server {
        login.server(Some(self.dbname.clone()))
    }

    fn exists(&self, cx: &Context, server: &Server) -> Result<bool> {
        Ok(schemas(cx, server)?.contains_key(&self.name))
    }

    fn create(&self, cx: &Context, server: &Server, owner: &Option<String>) -> Result<()> {
        let owner = clause("AUTHORIZATION", owner, identifier);
        server.execute(cx, &format!("CREATE SCHEMA {}{owner}", identifier(&self.name)))
    }

    fn remove(&self, cx: &Context, server: &Server) -> Result<()> {
        server.execute(cx, &format!("DROP SCHEMA {}", identifier(&self.name)))
    }
}
