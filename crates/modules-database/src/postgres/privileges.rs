//! Privileges on objects, and membership of groups.

use std::collections::BTreeMap;

use brine_function::Module;
use brine_function::prelude::*;

use super::grantable::Kind;
use super::identifier;
use super::server::{Access, Connection, Server, plan_absence, plan_presence};
use crate::{Row, cell, change, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_privileges",
    doc: "What PostgreSQL roles may do.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Grant {
    /// The role, or `public`.
    name: String,
    /// The object. For tables, sequences and functions, `ALL` means all in the schema.
    object_name: String,
    /// The kind of object.
    object_type: Kind,
    /// The privileges or `ALL`, as a list or with commas between them; none for a group.
    privileges: OneOrMany<String>,
    /// The schema of a table, sequence or function.
    #[arg(keyword, default = "public")]
    prepend: String,
}

#[derive(Args)]
pub struct Offer {
    #[arg(flatten)]
    grant: Grant,
    /// Lets the role pass the privileges on.
    grant_option: bool,
}

/// The rows of `Kind::holdings`, by the object's quoted name.
type Objects = BTreeMap<String, Vec<Row>>;

impl Grant {
    /// The checked privileges, or `None` for all.
    fn listed(&self) -> Result<Option<Vec<String>>> {
        let kind = self.object_type;
        let words: Vec<_> = (self.privileges.iter().flat_map(|words| words.split(',')))
            .map(|word| word.trim().to_uppercase())
            .collect();
        let is_known = |word: &str| {
            word == "ALL"
                || kind.privileges().contains(&word)
                || kind == Kind::Table && word == "MAINTAIN"
        };
        match (kind, words.is_empty()) {
            (Kind::Group, true) => return Ok(None),
            (Kind::Group, false) => bail!("a group takes no `privileges`"),
            (_, true) => bail!("a {kind} needs `privileges`"),
            _ => {}
        }
        if let Some(word) = words.iter().find(|word| !is_known(word)) {
            bail!(
                "`{word}` is not a privilege on a {kind}; use ALL, {}",
                kind.privileges().join(", ")
            );
        }
        Ok(Some(words).filter(|words| !words.iter().any(|word| word == "ALL")))
    }

    fn objects(&self, cx: &Context, server: &Server) -> Result<Objects> {
        let mut objects = Objects::new();
        for row in self.object_type.holdings(cx, server, &self.prepend, &self.object_name)? {
            objects.entry(cell(&row, "object").to_owned()).or_default().push(row);
        }
        Ok(objects)
    }

    fn holds(&self, rows: &[Row], privilege: &str, grantable: bool) -> bool {
        let role = if self.name.eq_ignore_ascii_case("public") { "public" } else { &self.name };
        rows.iter().any(|row| {
            cell(row, "grantee") == role
                && cell(row, "privilege") == privilege
                && (!grantable || cell(row, "grantable") == "t")
        })
    }

    fn is_granted(&self, cx: &Context, server: &Server, grantable: bool) -> Result<bool> {
        let all = || self.object_type.privileges().iter().map(|word| word.to_string()).collect();
        let wanted = self.listed()?.unwrap_or_else(all);
        let objects = self.objects(cx, server)?;
        let is_covered = |rows: &Vec<Row>| {
            rows.iter().any(|row| cell(row, "owner") == self.name)
                || wanted.iter().all(|privilege| self.holds(rows, privilege, grantable))
        };
        Ok(objects.values().all(is_covered)
            && (!objects.is_empty() || self.object_type.means_all(&self.object_name)))
    }

    /// `ALL` counts only when it is whole, so that it can stand beside a state that grants a few.
    fn is_revocable(&self, cx: &Context, server: &Server) -> Result<bool> {
        let listed = self.listed()?;
        Ok(self.objects(cx, server)?.values().any(|rows| match &listed {
            Some(listed) => listed.iter().any(|privilege| self.holds(rows, privilege, false)),
            None => self
                .object_type
                .privileges()
                .iter()
                .all(|privilege| self.holds(rows, privilege, false)),
        }))
    }

    /// What stands between `GRANT` and `TO`.
    fn subject(&self, cx: &Context, server: &Server) -> Result<String> {
        let (kind, privileges) =
            (self.object_type, self.listed()?.map_or("ALL".into(), |listed| listed.join(", ")));
        if kind.means_all(&self.object_name) {
            return Ok(format!(
                "{privileges} ON ALL {kind}s IN SCHEMA {}",
                identifier(&self.prepend)
            ));
        }
        match Vec::from_iter(self.objects(cx, server)?.into_keys()).as_slice() {
            [] => bail!("there is no {kind} {}", self.object_name),
            [group] if kind == Kind::Group => Ok(group.clone()),
            [object] => Ok(format!("{privileges} ON {kind} {object}")),
            several => bail!("`{}` could be any of {}", self.object_name, several.join(", ")),
        }
    }

    fn role(&self) -> String {
        if self.name.eq_ignore_ascii_case("public") {
            "PUBLIC".into()
        } else {
            identifier(&self.name)
        }
    }

    fn revoke(&self, cx: &Context, server: &Server) -> Result<()> {
        server.execute(cx, &format!("REVOKE {} FROM {}", self.subject(cx, server)?, self.role()))
    }
}

impl Offer {
    fn is_granted(&self, cx: &Context, server: &Server) -> Result<bool> {
        self.grant.is_granted(cx, server, self.grant_option)
    }

    fn make(&self, cx: &Context, server: &Server) -> Result<()> {
        let option = match (self.grant_option, self.grant.object_type) {
            (false, _) => "",
            (true, Kind::Group) => "WITH ADMIN OPTION",
            (true, _) => "WITH GRANT OPTION",
        };
        server.execute(
            cx,
            &format!("GRANT {} TO {} {option}", self.grant.subject(cx, server)?, self.grant.role()),
        )?;
        // The server only warns when it grants less than was asked.
        if !self.is_granted(cx, server)? {
            bail!("the server granted less than was asked; may the connecting role grant it?");
        }
        Ok(())
    }
}

/// Returns who has which privileges on an object, and whether they may pass each on.
#[function]
pub fn privileges_list(
    cx: &Context,
    /// The object.
    name: String,
    /// The kind of object.
    object_type: Kind,
    /// The schema of a table, sequence or function.
    #[arg(default = "public")]
    prepend: String,
    /// The database to connect to.
    maintenance_db: Option<String>,
    #[arg(flatten)] access: Access,
) -> Reply {
    let server = access.server(maintenance_db);
    or_empty(object_type.holdings(cx, &server, &prepend, &name).map(|rows| {
        let mut roles = Map::new();
        for row in rows.iter().filter(|row| cell(row, "explicit") == "t") {
            let (role, grantable) = (cell(row, "grantee"), cell(row, "grantable") == "t");
            match object_type {
                Kind::Group => roles.insert(role, grantable),
                _ => roles.child(role).insert(cell(row, "privilege"), grantable),
            };
        }
        roles
    }))
}

/// Tells whether a role owns an object or has these privileges on it.
#[function]
pub fn has_privileges(
    cx: &Context,
    #[arg(flatten)] offer: Offer,

    /// The database to connect to.
    #[arg(keyword)]
    maintenance_db: Option<String>,
    #[arg(flatten)] access: Access,
) -> Result<Reply> {
    let server = access.server(maintenance_db);
    offer.grant.listed()?;
    Ok(or_empty(offer.is_granted(cx, &server)))
}

/// Grants privileges. Returns false if the role had them already.
#[function]
pub fn privileges_grant(
    cx: &Context,
    #[arg(flatten)] offer: Offer,

    /// The database to connect to.
    #[arg(keyword)]
    maintenance_db: Option<String>,
    #[arg(flatten)] access: Access,
) -> Result<Reply> {
    let server = access.server(maintenance_db);
    Ok(if offer.is_granted(cx, &server)? {
        false.into()
    } else {
        true_or_false(offer.make(cx, &server))
    })
}

/// Revokes privileges. Returns false if the role did not have them.
#[function]
pub fn privileges_revoke(
    cx: &Context,
    #[arg(flatten)] grant: Grant,

    /// The database to connect to.
    #[arg(keyword)]
    maintenance_db: Option<String>,
    #[arg(flatten)] access: Access,
) -> Result<Reply> {
    let server = access.server(maintenance_db);
    Ok(if grant.is_revocable(cx, &server)? {
        true_or_false(grant.revoke(cx, &server))
    } else {
        false.into()
    })
}

/// Makes sure that a role has privileges on an object, or belongs to a group.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] offer: Offer,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    offer.grant.listed()?;
    let (server, name) = (connection.server(), offer.grant.name.clone());
    plan_presence(cx, offer.is_granted(cx, &server), |is_granted| {
        if is_granted {
            return Ok(Plan::unchanged(format!("{name} has these privileges")));
        }
        let task = format!("grant {name} privileges on {}", offer.grant.object_name);
        Ok(change(task, (&name, "Present"), move |cx| offer.make(cx, &server)))
    })
}

/// Makes sure that a role lacks privileges on an object, or does not belong to a group.
#[state(strict)]
fn absent(
    cx: &Context,
    #[arg(flatten)] grant: Grant,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    grant.listed()?;
    let (server, name) = (connection.server(), grant.name.clone());
    let what = format!("grant on {} to", grant.object_name);
    plan_absence(cx, (&what, &name), grant.is_revocable(cx, &server), move |cx| {
        grant.revoke(cx, &server)
    })
}
