//! The `postgres_user` and `postgres_group` states.

use brine_function::Module;
use brine_function::prelude::*;

use super::literal;
use super::role::{Attributes, Kind, Settings, finite, remove, roles};
use super::server::{Connection, Server, plan_absence, plan_presence};
use crate::{change, given};

pub const USER_MODULE: Module = Module {
    name: "postgres_user",
    doc: "PostgreSQL roles that log in.",
    functions: &[],
    states: &[USER_PRESENT, ABSENT],
};
pub const GROUP_MODULE: Module = Module {
    name: "postgres_group",
    doc: "PostgreSQL roles that hold others.",
    functions: &[],
    states: &[GROUP_PRESENT, ABSENT],
};

#[derive(Args)]
struct Wanted {
    /// The role.
    name: String,
    #[arg(flatten)]
    attributes: Attributes,
    /// Its password, plain or hashed.
    password: Option<String>,
    /// A password that only a new role gets.
    default_password: Option<String>,
    /// Sets the password on every run, for servers that do not let it be read.
    refresh_password: bool,
}

/// Makes sure that a role exists with these attributes. A new one may log in.
#[state(strict, name = "present")]
fn user_present(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    wanted.plan(cx, connection.server(), Kind::User)
}

/// Makes sure that a role exists with these attributes. A new one may not log in.
#[state(strict, name = "present")]
fn group_present(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    wanted.plan(cx, connection.server(), Kind::Group)
}

/// Makes sure that a role does not exist.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The role.
    name: String,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let server = connection.server();
    let exists = roles(cx, &server, false).map(|roles| roles.contains_key(&name));
    plan_absence(cx, ("role", &name.clone()), exists, move |cx| remove(cx, &server, &name))
}

impl Wanted {
    fn plan(self, cx: &Context, server: Server, kind: Kind) -> Result<Plan> {
        let compares_password = given(&self.password).is_some() && !self.refresh_password;
        plan_presence(cx, roles(cx, &server, compares_password), |mut roles| {
            let name = self.name.clone();
            let Some(current) = roles.remove(&name) else {
                let settings =
                    self.settings(given(&self.password).or(given(&self.default_password)));
                return Ok(change(
                    format!("create the role {name}"),
                    (&self.name, "Present"),
                    move |cx| settings.create(cx, &server, &name, kind),
                ));
            };
            let differences = self.differences(cx, &server, &current)?;
            if differences.is_empty() {
                return Ok(Plan::unchanged(format!("The role {name} is as it should be")));
            }
            let settings = self
                .settings(given(&self.password).filter(|_| differences.contains_key("password")));
            let changes = map! { &name => differences };
            Ok(Plan::change(
                format!("Would change the role {name}"),
                changes.clone(),
                move |cx, outcome| {
                    settings.update(cx, &server, &name, &current)?;
                    outcome.changes = changes;
                    outcome.say(format!("Changed the role {name}"));
                    Ok(())
                },
            ))
        })
    }

    fn settings(&self, password: Option<&str>) -> Settings {
        Settings {
            attributes: self.attributes.clone(),
            rolepassword: password.map(Value::from),
            connlimit: None,
        }
    }

    fn differences(&self, cx: &Context, server: &Server, current: &Value) -> Result<Map> {
        let text = |key: &str| current.get(key).and_then(Value::as_str);
        let mut differences: Map = (self.attributes.flags())
            .filter(|flag| current.get(flag.key).and_then(Value::as_bool) != Some(flag.wanted))
            .map(|flag| (flag.argument, flag.wanted))
            .collect();
        if let Some(password) = given(&self.password)
            && !text("password").is_some_and(|stored| {
                self.attributes.encrypted.matches(&self.name, password, stored)
            })
        {
            differences.insert("password", true);
        }
        if let Some(time) = given(&self.attributes.valid_until) {
            let query = format!("SELECT {}::timestamptz::timestamp(0) AS answer", literal(time));
            if server.ask(cx, &query)?.as_deref().and_then(finite) != text("expiry time") {
                differences.insert("valid_until", time);
            }
        }
        let missing = self.attributes.missing_groups(Some(current));
        if !missing.is_empty() {
            differences.insert("groups", missing);
        }
        Ok(differences)
    }
}
