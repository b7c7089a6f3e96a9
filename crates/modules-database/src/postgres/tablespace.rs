//! Tablespaces.

use brine_function::Module;
use brine_function::prelude::*;

use super::server::{Connection, Server, plan_absence, plan_presence};
use super::{clause, identifier, literal};
use crate::{cell, change, given, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_tablespace",
    doc: "PostgreSQL tablespaces.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Wanted {
    /// The tablespace.
    name: String,
    /// Its folder, which must exist and belong to the server's account.
    #[arg(alias = "location")]
    directory: String,
    /// Its options, such as `seq_page_cost`.
    #[arg(default)]
    options: Map,
    /// The role that owns it.
    owner: Option<String>,
}

#[derive(Args, Default)]
pub struct Alteration {
    /// A new name.
    new_name: Option<String>,
    /// A new owner.
    new_owner: Option<String>,
    /// Options to set.
    #[arg(default)]
    set_option: Map,
    /// An option to reset.
    reset_option: Option<String>,
}

/// Returns every tablespace with its owner, privileges, options and folder.
#[function]
pub fn tablespace_list(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(tablespaces(cx, &server))
}

/// Tells whether a tablespace exists.
#[function]
pub fn tablespace_exists(
    cx: &Context,
    /// The tablespace.
    name: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    or_empty(tablespaces(cx, &server).map(|all| all.contains_key(&name)))
}

/// Creates a tablespace.
#[function]
pub fn tablespace_create(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(wanted.create(cx, &server))
}

/// Changes a tablespace.
#[function]
pub fn tablespace_alter(
    cx: &Context,
    /// The tablespace.
    name: String,
    #[arg(flatten)] server: Server,
    #[arg(flatten)] alteration: Alteration,
) -> Reply {
    true_or_false(alteration.apply(cx, &server, &name))
}

/// Removes an empty tablespace.
#[function]
pub fn tablespace_remove(
    cx: &Context,
    /// The tablespace.
    name: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(remove(cx, &server, &name))
}

/// Makes sure that a tablespace exists, with this owner and these options.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let (server, name) = (connection.server(), wanted.name.clone());
    plan_presence(cx, tablespaces(cx, &server), |all| {
        let Some(current) = all.get(&name).and_then(Value::as_map) else {
            return Ok(change(
                format!("create the tablespace {name}"),
                (&name, "Present"),
                move |cx| wanted.create(cx, &server),
            ));
        };
        let location = cell(current, "Location");
        if location != wanted.directory.trim_end_matches('/') {
            bail!("the tablespace {name} is in {location}, and cannot be moved");
        }
        let held: Vec<_> = cell(current, "Opts").trim_matches(['{', '}']).split(',').collect();
        let mut set_option = wanted.options.clone();
        set_option.retain(|key, value| !held.contains(&format!("{key}={value}").as_str()));
        let new_owner =
            given(&wanted.owner).filter(|owner| *owner != cell(current, "Owner")).map(String::from);
        let mut differences = map! { "owner" => new_owner.clone(), "options" => &set_option };
        differences.retain(|_, value| value.is_truthy());
        if differences.is_empty() {
            return Ok(Plan::unchanged(format!("The tablespace {name} is as it should be")));
        }
        Ok(Plan::change(
            format!("Would change the tablespace {name}"),
            Map::new(),
            move |cx, outcome| {
                Alteration { new_owner, set_option, ..Alteration::default() }
                    .apply(cx, &server, &name)?;
                outcome.say(format!("Changed the tablespace {name}"));
                outcome.changes.insert(name, differences);
                Ok(())
            },
        ))
    })
}

/// Makes sure that a tablespace does not exist.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The tablespace.
    name: String,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let server = connection.server();
    let exists = tablespaces(cx, &server).map(|all| all.contains_key(&name));
    plan_absence(cx, ("tablespace", &name.clone()), exists, move |cx| remove(cx, &server, &name))
}

fn tablespaces(cx: &Context, server: &Server) -> Result<Map> {
    server.by_name(
        cx,
        r#"SELECT spcname AS "Name", pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL", spcoptions AS "Opts",
                  pg_tablespace_location(oid) AS "Location" FROM pg_tablespace"#,
    )
}

fn remove(cx: &Context, server: &Server, name: &str) -> Result<()> {
    server.execute(cx, &format!("DROP TABLESPACE {}", identifier(name)))
}

/// ` KEYWORD (name = value, ...)`, or nothing.
fn options_clause(keyword: &str, options: &Map) -> String {
    let pairs: Vec<_> = options
        .iter()
        .map(|(key, value)| {
            format!("{} = {}", identifier(&key.to_text()), literal(&value.to_text()))
        })
        .collect();
    if pairs.is_empty() { String::new() } else { format!(" {keyword} ({})", pairs.join(", ")) }
}

impl Wanted {
    fn create(&self, cx: &Context, server: &Server) -> Result<()> {
        let (name, owner) = (identifier(&self.name), clause("OWNER", &self.owner, identifier));
        let (folder, options) = (literal(&self.directory), options_clause("WITH", &self.options));
        server.execute(cx, &format!("CREATE TABLESPACE {name}{owner} LOCATION {folder}{options}"))
    }
}

impl Alteration {
    fn apply(&self, cx: &Context, server: &Server, name: &str) -> Result<()> {
        let changes = [
            clause("OWNER TO", &self.new_owner, identifier),
            options_clause("SET", &self.set_option),
            clause("RESET", &self.reset_option, |option| format!("({})", identifier(option))),
            clause("RENAME TO", &self.new_name, identifier),
        ];
        let statements: String = (changes.iter().filter(|change| !change.is_empty()))
            .map(|change| format!("ALTER TABLESPACE {}{change};", identifier(name)))
            .collect();
        server.execute(cx, &statements)
    }
}
