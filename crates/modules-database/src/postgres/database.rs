//! Databases.

use brine_function::Module;
use brine_function::prelude::*;

use super::server::{Connection, Server, plan_absence, plan_presence};
use super::{clause, identifier, literal};
use crate::{cell, change, given, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_database",
    doc: "PostgreSQL databases.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Settings {
    /// The database's default tablespace.
    tablespace: Option<String>,
    /// Its character encoding.
    encoding: Option<String>,
    /// Its sort order.
    lc_collate: Option<String>,
    /// Its character classes.
    lc_ctype: Option<String>,
    /// The role that owns it.
    owner: Option<String>,
    /// The database that a new one is copied from.
    template: Option<String>,
}

#[derive(Args)]
pub struct Alteration {
    /// The tablespace to move the database to.
    tablespace: Option<String>,
    /// The role to give it to.
    owner: Option<String>,
    /// Gives the role everything in the database too.
    owner_recurse: bool,
}

/// Returns every database with its owner, encoding, locale, privileges and tablespace.
#[function]
pub fn db_list(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(databases(cx, &server))
}

/// Tells whether a database exists.
#[function]
pub fn db_exists(
    cx: &Context,
    /// The database.
    name: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    or_empty(databases(cx, &server).map(|all| all.contains_key(&name)))
}

/// Creates a database.
#[function]
pub fn db_create(
    cx: &Context,
    /// The database.
    name: String,
    #[arg(flatten)] server: Server,
    #[arg(flatten)] settings: Settings,
) -> Reply {
    true_or_false(settings.create(cx, &server, &name))
}

/// Changes a database's owner or tablespace.
#[function]
pub fn db_alter(
    cx: &Context,
    /// The database.
    name: String,
    #[arg(flatten)] server: Server,
    #[arg(flatten)] alteration: Alteration,
) -> Reply {
    true_or_false(alteration.apply(cx, &server, &name))
}

/// Gives a role a database and everything in it.
#[function]
pub fn owner_to(
    cx: &Context,
    /// The database.
    dbname: String,
    /// The role.
    ownername: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(hand_over(cx, &server, &dbname, &ownername))
}

/// Disconnects a database's clients and removes it.
#[function]
pub fn db_remove(
    cx: &Context,
    /// The database.
    name: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(remove(cx, &server, &name))
}

/// Makes sure that a database exists. Only its owner and tablespace can be changed afterwards.
#[state(strict)]
fn present(
    cx: &Context,
    /// The database.
    name: String,
    #[arg(flatten)] settings: Settings,
    /// Gives a new owner everything in the database too.
    owner_recurse: bool,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let server = connection.server();
    plan_presence(cx, databases(cx, &server), |all| {
        let Some(current) = all.get(&name).and_then(Value::as_map) else {
            return Ok(change(
                format!("create the database {name}"),
                (&name.clone(), "Present"),
                move |cx| settings.create(cx, &server, &name),
            ));
        };
        let differing = |wanted, key| {
            given(wanted).filter(|wanted| *wanted != cell(current, key)).map(String::from)
        };
        let plain = |encoding: &str| encoding.replace(['-', '_'], "").to_lowercase();
        if given(&settings.encoding)
            .is_some_and(|wanted| plain(wanted) != plain(cell(current, "Encoding")))
            || differing(&settings.lc_collate, "Collate").is_some()
            || differing(&settings.lc_ctype, "Ctype").is_some()
        {
            let [encoding, collate, ctype] =
                ["Encoding", "Collate", "Ctype"].map(|key| cell(current, key));
            bail!(
                "the database {name} has the encoding {encoding}, lc_collate {collate} and lc_ctype {ctype}, which cannot be changed"
            );
        }
        let alteration = Alteration {
            tablespace: differing(&settings.tablespace, "Tablespace"),
            owner: differing(&settings.owner, "Owner"),
            owner_recurse,
        };
        if alteration.tablespace.is_none() && alteration.owner.is_none() {
            return Ok(Plan::unchanged(format!("The database {name} is as it should be")));
        }
        Ok(change(
            format!("change the database {name}"),
            (&name.clone(), "Parameters changed"),
            move |cx| alteration.apply(cx, &server, &name),
        ))
    })
}

/// Makes sure that a database does not exist.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The database.
    name: String,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let server = connection.server();
    let exists = databases(cx, &server).map(|all| all.contains_key(&name));
    plan_absence(cx, ("database", &name.clone()), exists, move |cx| remove(cx, &server, &name))
}

fn databases(cx: &Context, server: &Server) -> Result<Map> {
    server.by_name(
        cx,
        r#"SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
                  datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
           FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"#,
    )
}

impl Settings {
    fn create(&self, cx: &Context, server: &Server, name: &str) -> Result<()> {
        let statement = [
            format!("CREATE DATABASE {}", identifier(name)),
            clause("TABLESPACE", &self.tablespace, identifier),
            clause("OWNER", &self.owner, identifier),
            clause("TEMPLATE", &self.template, identifier),
            clause("ENCODING", &self.encoding, literal),
            clause("LC_COLLATE", &self.lc_collate, literal),
            clause("LC_CTYPE", &self.lc_ctype, literal),
        ];
        server.execute(cx, &statement.concat())
    }
}

impl Alteration {
    fn apply(&self, cx: &Context, server: &Server, name: &str) -> Result<()> {
        let alter = |change: String| {
            server.execute(cx, &format!("ALTER DATABASE {} {change}", identifier(name)))
        };
        match given(&self.owner) {
            Some(owner) if self.owner_recurse => hand_over(cx, server, name, owner)?,
            Some(owner) => alter(format!("OWNER TO {}", identifier(owner)))?,
            None => {}
        }
        given(&self.tablespace)
            .map_or(Ok(()), |space| alter(format!("SET TABLESPACE {}", identifier(space))))
    }
}

/// Leaves out the system's schemas, what extensions own, and sequences that follow their table.
fn hand_over(cx: &Context, server: &Server, database: &str, owner: &str) -> Result<()> {
    const OBJECTS: &str = "
        SELECT kind || ' ' || (pg_identify_object(catalog, object, 0)).identity AS object FROM (
            SELECT 'SCHEMA', 'pg_namespace'::regclass, oid, oid FROM pg_namespace
            UNION ALL SELECT 'TABLE', 'pg_class'::regclass, oid, relnamespace FROM pg_class
                WHERE relkind IN ('r', 'p', 'v', 'm', 'f') OR relkind = 'S' AND oid NOT IN
                    (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype IN ('a', 'i'))
            UNION ALL SELECT 'ROUTINE', 'pg_proc'::regclass, oid, pronamespace FROM pg_proc
        ) AS objects (kind, catalog, object, namespace) JOIN pg_namespace n ON n.oid = namespace
        WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
            AND (catalog, object) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'e')";
    let (server, owner) = (server.in_database(database), identifier(owner));
    let mut statements = format!("ALTER DATABASE {} OWNER TO {owner}", identifier(database));
    for row in server.query(cx, OBJECTS)? {
        statements += &format!("; ALTER {} OWNER TO {owner}", cell(&row, "object"));
    }
    server.execute(cx, &statements)
}

fn remove(cx: &Context, server: &Server, name: &str) -> Result<()> {
    let version =
        server.ask(cx, "SELECT current_setting('server_version_num')::int >= 130000 AS answer")?;
    if version.as_deref() == Some("t") {
        return server.execute(cx, &format!("DROP DATABASE {} WITH (FORCE)", identifier(name)));
    }
    let others =
        format!("pg_stat_activity WHERE datname = {} AND pid <> pg_backend_pid()", literal(name));
    server.execute(cx, &format!("SELECT pg_terminate_backend(pid) FROM {others}"))?;
    server.execute(cx, &format!("DROP DATABASE {}", identifier(name)))
}
