//! Roles, which Salt calls users if they may log in, and otherwise groups.

use brine_function::prelude::*;

use super::password::Hashing;
use super::server::Server;
use super::{clause, identifier, literal};
use crate::{Row, cell, or_empty, true_or_false};

/// What is left out stays as it is.
#[derive(Args, Clone)]
pub struct Attributes {
    /// Whether the role may create databases.
    #[arg(keyword)]
    createdb: Option<bool>,
    /// Whether it may create roles.
    #[arg(keyword)]
    createroles: Option<bool>,
    /// Whether it has the privileges of its groups.
    #[arg(keyword)]
    inherit: Option<bool>,
    /// Whether it may log in.
    #[arg(keyword)]
    login: Option<bool>,
    /// Whether it is a superuser.
    #[arg(keyword)]
    superuser: Option<bool>,
    /// Whether it may start replication.
    #[arg(keyword)]
    replication: Option<bool>,
    /// How the password is hashed: `md5` (or true), or `scram-sha-256`.
    #[arg(keyword, default)]
    pub encrypted: Hashing,
    /// When the password expires, or `infinity`.
    #[arg(keyword)]
    pub valid_until: Option<String>,
    /// Roles that it must belong to, as a list or with commas between them.
    #[arg(keyword)]
    groups: OneOrMany<String>,
}

/// One yes-or-no attribute, under each of its three names.
pub struct Flag {
    pub argument: &'static str,
    pub key: &'static str,
    keyword: &'static str,
    pub wanted: bool,
}

impl Attributes {
    pub fn flags(&self) -> impl Iterator<Item = Flag> {
        [
            ("createdb", "can create databases", "CREATEDB", self.createdb),
            ("inherit", "inherits privileges", "INHERIT", self.inherit),
            ("login", "can login", "LOGIN", self.login),
            ("createroles", "can create roles", "CREATEROLE", self.createroles),
            ("replication", "replication", "REPLICATION", self.replication),
            ("superuser", "superuser", "SUPERUSER", self.superuser),
        ]
        .into_iter()
        .filter_map(|(argument, key, keyword, wanted)| {
            Some(Flag { argument, key, keyword, wanted: wanted? })
        })
    }

    pub fn missing_groups(&self, current: Option<&Value>) -> Vec<&str> {
        let held = current.and_then(|role| role.get("groups")?.as_list());
        (self.groups.iter().flat_map(|groups| groups.split(',')))
            .filter(|group| {
                !group.is_empty() && !held.is_some_and(|held| held.contains(&Value::from(group)))
            })
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    User,
    Group,
}

#[derive(Args)]
pub struct Settings {
    #[arg(flatten)]
    pub attributes: Attributes,
    /// The role's password, plain or hashed. False removes it.
    #[arg(keyword)]
    pub rolepassword: Option<Value>,
    /// The most connections that it may have at once.
    #[arg(keyword)]
    pub connlimit: Option<i32>,
}

impl Settings {
    pub fn create(mut self, cx: &Context, server: &Server, name: &str, kind: Kind) -> Result<()> {
        self.attributes.login.get_or_insert(kind == Kind::User);
        server.execute(cx, &self.statements("CREATE", name, None)?)
    }

    pub fn update(&self, cx: &Context, server: &Server, name: &str, current: &Value) -> Result<()> {
        server.execute(cx, &self.statements("ALTER", name, Some(current))?)
    }

    fn statements(&self, verb: &str, name: &str, current: Option<&Value>) -> Result<String> {
        let role = identifier(name);
        let mut sql = format!("{verb} ROLE {role}");
        // Naming an attribute takes the privilege to change it, even if it stays the same.
        let differs = |flag: &Flag| {
            current.and_then(|role| role.get(flag.key)?.as_bool()) != Some(flag.wanted)
        };
        for flag in self.attributes.flags().filter(differs) {
            sql += &format!(" {}{}", if flag.wanted { "" } else { "NO" }, flag.keyword);
        }
        sql.extend(self.connlimit.map(|limit| format!(" CONNECTION LIMIT {limit}")));
        sql += &clause("VALID UNTIL", &self.attributes.valid_until, literal);
        match &self.rolepassword {
            Some(Value::Bool(false)) => sql += " PASSWORD NULL",
            Some(password) if *password != "" => {
                let password: String =
                    password.parse().map_err(|problem| error!("the password: {problem}"))?;
                sql +=
                    &format!("; {}", self.attributes.encrypted.statements(name, &role, &password)?);
            }
            _ => {}
        }
        for group in self.attributes.missing_groups(current) {
            sql += &format!("; GRANT {} TO {role}", identifier(group));
        }
        Ok(sql)
    }
}

/// Every role by name. Only a superuser may read the passwords.
pub fn roles(cx: &Context, server: &Server, with_passwords: bool) -> Result<Map> {
    let password = if with_passwords {
        ", (SELECT rolpassword FROM pg_authid WHERE oid = r.oid) AS password"
    } else {
        ""
    };
    let query = format!(
        "SELECT r.rolname, r.rolsuper, r.rolinherit, r.rolcreaterole, r.rolcreatedb, r.rolcanlogin, r.rolreplication,
                r.rolvaliduntil::timestamp(0) AS expiry, r.rolconfig, g.rolname AS member_of {password}
         FROM pg_roles r LEFT JOIN pg_auth_members m ON m.member = r.oid LEFT JOIN pg_roles g ON g.oid = m.roleid"
    );
    let mut roles = Map::new();
    for row in server.query(cx, &query)? {
        let role = roles.entry(cell(&row, "rolname")).or_insert_with(|| describe(&row).into());
        let groups = role.as_map_mut().and_then(|role| role.get_mut("groups")?.as_list_mut());
        if let Some(groups) = groups {
            groups.extend(Some(cell(&row, "member_of")).filter(|group| !group.is_empty()));
        }
    }
    Ok(roles)
}

fn describe(row: &Row) -> Map {
    let flag = |column| cell(row, column) == "t";
    let mut role = map! {
        "superuser" => flag("rolsuper"),
        "inherits privileges" => flag("rolinherit"),
        "can create roles" => flag("rolcreaterole"),
        "can create databases" => flag("rolcreatedb"),
        "can update system catalogs" => (),
        "can login" => flag("rolcanlogin"),
        "replication" => flag("rolreplication"),
        // Salt reads the limit as a boolean, and so never has one.
        "connections" => (),
        "expiry time" => finite(cell(row, "expiry")),
        "defaults variables" => cell(row, "rolconfig"),
    };
    role.extend(row.get("password").map(|password| ("password", password)));
    role.insert("groups", List::new());
    role
}

/// A time, unless it is `infinity` or missing.
pub fn finite(time: &str) -> Option<&str> {
    time.starts_with(|first: char| first.is_ascii_digit()).then_some(time)
}

pub fn remove(cx: &Context, server: &Server, name: &str) -> Result<()> {
    server.execute(cx, &format!("DROP ROLE {}", identifier(name)))
}

/// Returns every role with its attributes.
#[function]
pub fn user_list(
    cx: &Context,
    #[arg(flatten)] server: Server,
    /// Includes the hashed passwords.
    #[arg(keyword)]
    return_password: bool,
) -> Reply {
    roles(cx, &server, return_password)
        .map_or_else(|problem| true_or_false(Err(problem)), Reply::new)
}

/// Returns a role's attributes, or null.
#[function]
pub fn role_get(
    cx: &Context,
    /// The role.
    name: String,
    #[arg(flatten)] server: Server,
    /// Includes the hashed password.
    #[arg(keyword)]
    return_password: bool,
) -> Reply {
    or_empty(roles(cx, &server, return_password).map(|mut roles| roles.remove(&name)))
}

/// Tells whether a role exists.
#[function]
pub fn user_exists(
    cx: &Context,
    /// The role.
    name: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    or_empty(roles(cx, &server, false).map(|roles| roles.contains_key(&name)))
}

/// Creates a role that may log in.
#[function]
pub fn user_create(
    cx: &Context,
    /// The role.
    username: String,
    #[arg(flatten)] server: Server,
    #[arg(flatten)] settings: Settings,
) -> Reply {
    true_or_false(settings.create(cx, &server, &username, Kind::User))
}

/// Creates a role that may not log in.
#[function]
pub fn group_create(
    cx: &Context,
    /// The role.
    groupname: String,
    #[arg(flatten)] server: Server,
    #[arg(flatten)] settings: Settings,
) -> Reply {
    true_or_false(settings.create(cx, &server, &groupname, Kind::Group))
}

/// Changes a role.
#[function(alias = "group_update")]
pub fn user_update(
    cx: &Context,
    /// The role.
    #[arg(alias = "groupname")]
    username: String,
    #[arg(flatten)] server: Server,
    #[arg(flatten)] settings: Settings,
) -> Reply {
    true_or_false(roles(cx, &server, false).and_then(|roles| match roles.get(&username) {
        Some(current) => settings.update(cx, &server, &username, current),
        None => bail!("there is no role {username}"),
    }))
}

/// Removes a role.
#[function(alias = "group_remove")]
pub fn user_remove(
    cx: &Context,
    /// The role.
    #[arg(alias = "groupname")]
    username: String,
    #[arg(flatten)] server: Server,
) -> Reply {
    true_or_false(remove(cx, &server, &username))
}
