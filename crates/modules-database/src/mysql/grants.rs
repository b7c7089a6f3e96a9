//! Granting and revoking.

use brine_function::Module;
use brine_function::prelude::*;

use super::literal;
use super::privilege::{Held, Privileges, quote_object};
use super::server::Server;
use super::user::Account;
use crate::{change, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "mysql_grants",
    doc: "What MySQL and MariaDB accounts may do.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Request {
    /// The privileges, with commas between them.
    grant: String,
    /// What they are on: `*.*`, `database.*` or `database.table`.
    database: String,
    /// The user.
    user: String,
    /// The host that the user connects from.
    #[arg(default = "localhost")]
    host: String,
    /// Includes the right to pass the privileges on.
    grant_option: bool,
    /// Takes the names as they are. If false, they may be in backticks, and `_` is a wildcard.
    #[arg(default = true)]
    escape: bool,
    #[arg(flatten)]
    server: Server,
}

struct Grant {
    privileges: Privileges,
    object: String,
    account: Account,
    grantable: bool,
}

/// Returns an account's grants without its password, or false.
#[function(lenient)]
pub fn user_grants(cx: &Context, #[arg(flatten)] account: Account) -> Reply {
    let without_password = |line: &String| match line.split_once(" IDENTIFIED ") {
        Some((grant, rest)) if rest.contains(" WITH GRANT OPTION") => {
            format!("{grant} WITH GRANT OPTION")
        }
        Some((grant, _)) => grant.to_owned(),
        None => line.clone(),
    };
    match shown(cx, &account) {
        Ok(lines) if lines.is_empty() => false.into(),
        Ok(lines) => Reply::new(lines.iter().map(without_password).collect::<List>()),
        Err(problem) => true_or_false(Err(problem)),
    }
}

/// Tells whether an account has privileges.
#[function(lenient)]
pub fn grant_exists(cx: &Context, #[arg(flatten)] request: Request) -> Reply {
    or_empty(request.checked().and_then(|grant| Ok(grant.is_met(&grant.held(cx)?))))
}

/// Grants privileges.
#[function(lenient)]
pub fn grant_add(
    cx: &Context,
    #[arg(flatten)] request: Request,
    /// What the account's connections need: mappings of `SSL`, `X509`, `CIPHER`, `ISSUER` or `SUBJECT`.
    ssl_option: Option<Value>,
) -> Reply {
    true_or_false(request.checked().and_then(|grant| grant.add(cx, &requirements(ssl_option)?)))
}

/// Revokes privileges.
#[function(lenient)]
pub fn grant_revoke(cx: &Context, #[arg(flatten)] request: Request) -> Reply {
    true_or_false(request.checked().and_then(|grant| {
        match grant.revocations(&grant.held(cx)?).as_slice() {
            [] => bail!("{} has no such grant", grant.account.label()),
            statements => grant.execute(cx, statements),
        }
    }))
}

/// Makes sure that an account has privileges.
#[state]
fn present(
    cx: &Context,
    /// What to call the grant in the report.
    name: String,
    #[arg(flatten)] request: Request,
    /// If any is missing, first revokes all that the account has on the same object.
    revoke_first: bool,
    /// What the account's connections need: mappings of `SSL`, `X509`, `CIPHER`, `ISSUER` or `SUBJECT`.
    ssl_option: Option<Value>,
) -> Result<Plan> {
    let (grant, requirements) = (request.checked()?, requirements(ssl_option)?);
    let held = grant.held(cx)?;
    if grant.is_met(&held) {
        return Ok(Plan::unchanged(format!("{} is granted", grant.label())));
    }
    Ok(change(format!("grant {}", grant.label()), (&name, "Present"), move |cx| {
        if revoke_first {
            let statements: Vec<_> = held
                .iter()
                .filter_map(|held| grant.revocation(held, held.privileges.clone()))
                .collect();
            grant.execute(cx, &statements)?;
        }
        grant.add(cx, &requirements)
    }))
}

/// Makes sure that an account lacks privileges.
#[state]
fn absent(
    cx: &Context,
    /// What to call the grant in the report.
    name: String,
    #[arg(flatten)] request: Request,
) -> Result<Plan> {
    let grant = request.checked()?;
    let statements = grant.revocations(&grant.held(cx)?);
    if statements.is_empty() {
        return Ok(Plan::unchanged(format!("{} is not granted", grant.label())));
    }
    Ok(change(format!("revoke {}", grant.label()), (&name, "Absent"), move |cx| {
        grant.execute(cx, &statements)
    }))
}

/// Nothing, if there is no such account.
fn shown(cx: &Context, account: &Account) -> Result<Vec<String>> {
    match account.server.column(cx, &format!("SHOW GRANTS FOR {}", account.quoted())) {
        Err(problem) if problem.message().starts_with("ERROR 1141") => Ok(Vec::new()),
        lines => lines,
    }
}

fn requirements(option: Option<Value>) -> Result<Vec<String>> {
    let Some(option) = option.filter(Value::is_truthy) else { return Ok(Vec::new()) };
    let entries: OneOrMany<Map> =
        option.parse().map_err(|problem| error!("argument `ssl_option`: {problem}"))?;
    let requirement =
        |(key, value): (&Value, &Value)| match key.to_text().trim().to_uppercase().as_str() {
            key @ ("SSL" | "X509") => Ok(key.to_owned()),
            key @ ("CIPHER" | "ISSUER" | "SUBJECT") => {
                Ok(format!("{key} {}", literal(&value.to_text())))
            }
            key => bail!("argument `ssl_option`: unknown requirement `{key}`"),
        };
    entries.iter().flatten().filter(|(_, value)| value.is_truthy()).map(requirement).collect()
}

impl Request {
    fn checked(self) -> Result<Grant> {
        Ok(Grant {
            privileges: Privileges::parse(&self.grant)?,
            object: quote_object(&self.database, self.escape)?,
            account: Account { user: self.user, host: self.host, server: self.server },
            grantable: self.grant_option,
        })
    }
}

impl Grant {
    fn label(&self) -> String {
        format!("{} on {} for {}", self.privileges, self.object, self.account.label())
    }

    fn held(&self, cx: &Context) -> Result<Vec<Held>> {
        let lines = shown(cx, &self.account)?;
        Ok(lines
            .iter()
            .filter_map(|line| Held::parse(line))
            .filter(|held| held.is_on(&self.object))
            .collect())
    }

    fn is_met(&self, held: &[Held]) -> bool {
        let is_grantable = held.iter().any(|held| held.grantable);
        let mut all = Privileges(held.iter().flat_map(|held| held.privileges.0.clone()).collect());
        if is_grantable {
            all.0.extend(Privileges::parse("GRANT OPTION").unwrap_or_default().0);
        }
        self.privileges
            .0
            .iter()
            .all(|wanted| all.covers(wanted) || wanted.is_usage() && self.object != "*.*")
            && (is_grantable || !self.grantable)
    }

    fn add(&self, cx: &Context, requirements: &[String]) -> Result<()> {
        let account = self.account.quoted();
        // Some servers would create it, with no password.
        if shown(cx, &self.account)?.is_empty() {
            bail!("there is no account {}", self.account.label());
        }
        let option = if self.grantable { " WITH GRANT OPTION" } else { "" };
        let required = (!requirements.is_empty())
            .then(|| format!("ALTER USER {account} REQUIRE {}", requirements.join(" AND ")));
        let granted = format!("GRANT {} ON {} TO {account}{option}", self.privileges, self.object);
        self.execute(cx, &Vec::from_iter(required.into_iter().chain([granted])))
    }

    fn revocations(&self, held: &[Held]) -> Vec<String> {
        let mut statements = Vec::new();
        for held in held {
            let revocable =
                self.privileges.0.iter().filter(|privilege| held.privileges.covers(privilege));
            statements.extend(self.revocation(held, Privileges(revocable.cloned().collect())));
            if self.grantable && held.grantable {
                statements.push(format!(
                    "REVOKE GRANT OPTION ON {} FROM {}",
                    held.object,
                    self.account.quoted()
                ));
            }
        }
        statements
    }

    fn revocation(&self, held: &Held, mut privileges: Privileges) -> Option<String> {
        privileges.0.retain(|privilege| !privilege.is_usage());
        (!privileges.0.is_empty()).then(|| {
            format!("REVOKE {privileges} ON {} FROM {}", held.object, self.account.quoted())
        })
    }

    fn execute(&self, cx: &Context, statements: &[String]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.account.server.execute(cx, statement))
    }
}
