//! Databases.

use brine_function::Module;
use brine_function::prelude::*;

use super::server::Server;
use super::{identifier, literal};
use crate::{Row, cell, change, given, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "mysql_database",
    doc: "MySQL and MariaDB databases.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Named {
    /// The database.
    name: String,
    #[arg(flatten)]
    server: Server,
}

#[derive(Args)]
pub struct Wanted {
    #[arg(flatten)]
    database: Named,
    /// Its default character set.
    character_set: Option<String>,
    /// Its default collation.
    collate: Option<String>,
}

/// Returns the names of the databases.
#[function(lenient)]
pub fn db_list(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(server.column(cx, "SHOW DATABASES"))
}

/// Tells whether a database exists.
#[function(lenient)]
pub fn db_exists(cx: &Context, #[arg(flatten)] database: Named) -> Reply {
    or_empty(database.find(cx).map(|found| found.is_some()))
}

/// Returns a database's character set and collation.
#[function(lenient)]
pub fn db_get(cx: &Context, #[arg(flatten)] database: Named) -> Reply {
    or_empty(database.find(cx).map(Option::unwrap_or_default))
}

/// Returns the names of a database's tables, or false.
#[function(lenient)]
pub fn db_tables(cx: &Context, #[arg(flatten)] database: Named) -> Reply {
    let tables =
        database.server.column(cx, &format!("SHOW TABLES IN {}", identifier(&database.name)));
    tables.map_or_else(|problem| true_or_false(Err(problem)), Reply::new)
}

/// Creates a database.
#[function(lenient)]
pub fn db_create(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Reply {
    true_or_false(wanted.execute(cx, "CREATE"))
}

/// Changes a database's character set or collation.
#[function(lenient)]
pub fn alter_db(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Reply {
    true_or_false(wanted.execute(cx, "ALTER"))
}

/// Removes a database.
#[function(lenient)]
pub fn db_remove(cx: &Context, #[arg(flatten)] database: Named) -> Reply {
    true_or_false(database.remove(cx))
}

/// Makes sure that a database exists, with this character set and collation.
#[state]
fn present(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    let name = wanted.database.name.clone();
    let Some(before) = wanted.database.find(cx)? else {
        return Ok(change(format!("create the database {name}"), (&name, "Present"), move |cx| {
            wanted.execute(cx, "CREATE")
        }));
    };
    // Newer servers report `utf8` as `utf8mb3`.
    let plain = |name: &str| name.to_lowercase().replace("utf8mb3", "utf8");
    let is_met = |setting, key| {
        given(setting).is_none_or(|setting| plain(setting) == plain(cell(&before, key)))
    };
    if is_met(&wanted.character_set, "character_set") && is_met(&wanted.collate, "collate") {
        return Ok(Plan::unchanged(format!("The database {name} is as it should be")));
    }
    Ok(Plan::change(format!("Would change the database {name}"), Map::new(), move |cx, outcome| {
        wanted.execute(cx, "ALTER")?;
        for (key, now) in wanted.database.find(cx)?.unwrap_or_default() {
            if before.get(&key) != Some(&now) {
                outcome.changes.insert(&key, map! { "before" => before.get(&key), "now" => now });
            }
        }
        outcome.say(format!("Changed the database {name}"));
        Ok(())
    }))
}

/// Makes sure that a database does not exist.
#[state]
fn absent(cx: &Context, #[arg(flatten)] database: Named) -> Result<Plan> {
    let name = database.name.clone();
    if database.find(cx)?.is_none() {
        return Ok(Plan::unchanged(format!("There is no database {name}")));
    }
    Ok(change(format!("remove the database {name}"), (&name, "Absent"), move |cx| {
        database.remove(cx)
    }))
}

pub fn find(cx: &Context, server: &Server, name: &str) -> Result<Option<Row>> {
    let query = format!(
        "SELECT DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate`
         FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {}",
        literal(name)
    );
    Ok(server.rows(cx, &query)?.pop())
}

impl Named {
    fn find(&self, cx: &Context) -> Result<Option<Row>> {
        find(cx, &self.server, &self.name)
    }

    fn remove(&self, cx: &Context) -> Result<()> {
        if ["mysql", "information_schema"].contains(&self.name.as_str()) {
            bail!("the server needs the database {}", self.name);
        }
        self.server.execute(cx, &format!("DROP DATABASE {}", identifier(&self.name)))
    }
}

impl Wanted {
    fn execute(&self, cx: &Context, verb: &str) -> Result<()> {
        let mut statement = format!("{verb} DATABASE {}", identifier(&self.database.name));
        statement.extend(
            given(&self.character_set).map(|name| format!(" CHARACTER SET {}", literal(name))),
        );
        statement.extend(given(&self.collate).map(|name| format!(" COLLATE {}", literal(name))));
        self.database.server.execute(cx, &statement)
    }
}
