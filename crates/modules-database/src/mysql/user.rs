//! Accounts and their passwords.

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

use super::server::Server;
use super::{account, identifier, literal};
use crate::{Row, cell, change, given, or_empty, true_or_false};

pub const MODULE: Module = Module {
    name: "mysql_user",
    doc: "MySQL and MariaDB accounts.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

const NATIVE: &str = "mysql_native_password";

#[derive(Args)]
pub struct Account {
    /// The user.
    #[arg(alias = "name")]
    pub user: String,
    /// The host that the user connects from.
    #[arg(default = "localhost")]
    pub host: String,
    #[arg(flatten)]
    pub server: Server,
}

#[derive(Args)]
pub struct Wanted {
    #[arg(flatten)]
    account: Account,
    /// The password.
    password: Option<String>,
    /// The password as the server stores it.
    password_hash: Option<String>,
    /// Allows having neither.
    #[arg(alias = "passwordless")]
    allow_passwordless: Option<Value>,
    /// Lets the machine's account of the same name in through the socket, instead of a password.
    unix_socket: bool,
    /// The column of `mysql.user` that holds the hash, if not the usual one.
    password_column: Option<String>,
    /// The plugin that checks the password; by default an account keeps its own, and a new one gets the server's.
    auth_plugin: Option<String>,
}

enum Credential<'a> {
    Password(&'a str),
    Hash(&'a str),
    Socket,
    Nothing,
}

/// Returns every account.
#[function(lenient)]
pub fn user_list(cx: &Context, #[arg(flatten)] server: Server) -> Reply {
    or_empty(server.rows(cx, "SELECT User, Host FROM mysql.user"))
}

/// Returns an account's row of `mysql.user`, or null.
#[function(lenient)]
pub fn user_info(cx: &Context, #[arg(flatten)] account: Account) -> Reply {
    or_empty(account.find(cx))
}

/// Tells whether an account exists and, if one is given, has this password.
#[function(lenient)]
pub fn user_exists(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Reply {
    let mut wanted = wanted;
    let found = wanted.find(cx);
    or_empty(
        found.map(|row| {
            row.is_some_and(|row| wanted.credential().is_err() || wanted.is_met(cx, &row))
        }),
    )
}

/// Creates an account.
#[function(lenient)]
pub fn user_create(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Reply {
    true_or_false(wanted.write(cx, None))
}

/// Changes an account's password.
#[function(lenient)]
pub fn user_chpass(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Reply {
    let mut wanted = wanted;
    true_or_false(wanted.find(cx).and_then(|row| match row {
        Some(row) => wanted.write(cx, Some(&row)),
        None => bail!("there is no account {}", wanted.account.label()),
    }))
}

/// Removes an account.
#[function(lenient)]
pub fn user_remove(cx: &Context, #[arg(flatten)] account: Account) -> Reply {
    true_or_false(account.remove(cx))
}

/// Tells whether a user can log in with a password.
#[function(lenient)]
pub fn verify_login(
    cx: &Context,
    /// The user.
    user: String,
    /// The password.
    #[arg(default)]
    password: String,
    #[arg(flatten)] server: Server,
) -> bool {
    can_log_in(cx, server, &user, &password)
}

/// Makes sure that an account exists, with this password.
#[state]
fn present(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    let mut wanted = wanted;
    wanted.credential()?;
    let (name, label) = (wanted.account.user.clone(), wanted.account.label());
    Ok(match wanted.find(cx)? {
        None => change(format!("create the account {label}"), (&name, "Present"), move |cx| {
            wanted.write(cx, None)
        }),
        Some(row) if wanted.is_met(cx, &row) => {
            Plan::unchanged(format!("The account {label} is as it should be"))
        }
        Some(row) => {
            change(format!("change the password of {label}"), (&name, "Updated"), move |cx| {
                wanted.write(cx, Some(&row))
            })
        }
    })
}

/// Makes sure that an account does not exist.
#[state]
fn absent(cx: &Context, #[arg(flatten)] account: Account) -> Result<Plan> {
    let (name, label) = (account.user.clone(), account.label());
    if account.find(cx)?.is_none() {
        return Ok(Plan::unchanged(format!("There is no account {label}")));
    }
    Ok(change(format!("remove the account {label}"), (&name, "Absent"), move |cx| {
        account.remove(cx)
    }))
}

fn can_log_in(cx: &Context, mut server: Server, user: &str, password: &str) -> bool {
    server.connection_user = Some(user.into());
    server.connection_pass = Some(password.into());
    server.connection_db = Some(String::new());
    server.version(cx).is_ok()
}

impl Account {
    pub fn label(&self) -> String {
        format!("{}@{}", self.user, self.host)
    }

    pub fn quoted(&self) -> String {
        account(&self.user, &self.host)
    }

    pub fn find(&self, cx: &Context) -> Result<Option<Row>> {
        let (user, host) = (literal(&self.user), literal(&self.host.to_lowercase()));
        Ok(self
            .server
            .rows(cx, &format!("SELECT * FROM mysql.user WHERE User = {user} AND Host = {host}"))?
            .pop())
    }

    fn remove(&self, cx: &Context) -> Result<()> {
        self.server.execute(cx, &format!("DROP USER {}", self.quoted()))
    }
}

impl Wanted {
    fn credential(&self) -> Result<Credential<'_>> {
        // The text "False" must not open an account to everyone.
        let is_allowed = |flag: &Value| {
            flag.is_truthy() && flag.as_str().is_none_or(|text| text.eq_ignore_ascii_case("true"))
        };
        Ok(match (given(&self.password), given(&self.password_hash)) {
            _ if self.unix_socket => Credential::Socket,
            (Some(password), _) => Credential::Password(password),
            (None, Some(hash)) => Credential::Hash(hash),
            _ if self.allow_passwordless.as_ref().is_some_and(is_allowed) => Credential::Nothing,
            _ => bail!(
                "give `password` or `password_hash`, or set `allow_passwordless` or `unix_socket`"
            ),
        })
    }

    /// If refused, tries the wanted password: an earlier run may have given it to the connecting user.
    fn find(&mut self, cx: &Context) -> Result<Option<Row>> {
        match (self.account.find(cx), given(&self.password)) {
            (Err(problem), Some(password)) if problem.message().starts_with("ERROR 1045") => {
                self.account.server.connection_pass = Some(password.into());
                self.account.find(cx)
            }
            (found, _) => found,
        }
    }

    fn is_met(&self, cx: &Context, row: &Row) -> bool {
        let plugin = cell(row, "plugin");
        let usual = if cell(row, "authentication_string").is_empty() {
            "Password"
        } else {
            "authentication_string"
        };
        let stored = cell(row, given(&self.password_column).unwrap_or(usual));
        match self.credential() {
            Ok(Credential::Socket) => is_socket(plugin),
            Ok(Credential::Nothing) => stored.is_empty(),
            _ if is_socket(plugin)
                || given(&self.auth_plugin).is_some_and(|wanted| wanted != plugin) =>
            {
                false
            }
            Ok(Credential::Hash(hash)) => stored == hash,
            Ok(Credential::Password(password)) if plugin == NATIVE || plugin.is_empty() => stored
                .eq_ignore_ascii_case(&format!(
                    "*{}",
                    Algorithm::Sha1.hex(Algorithm::Sha1.raw(password))
                )),
            // Other plugins salt their hashes.
            Ok(Credential::Password(password)) => {
                can_log_in(cx, self.account.server.clone(), &self.account.user, password)
            }
            Err(_) => false,
        }
    }

    fn write(&self, cx: &Context, current: Option<&Row>) -> Result<()> {
        let server = &self.account.server;
        let is_mariadb = server.version(cx)?.contains("MariaDB");
        let kept = current.map(|row| cell(row, "plugin")).filter(|plugin| !plugin.is_empty());
        let plugin = given(&self.auth_plugin)
            .or(kept.map(|plugin| if is_socket(plugin) { NATIVE } else { plugin }));
        let with = |plugin: &str| format!("WITH {}", identifier(plugin));
        let method = match (self.credential()?, plugin) {
            (Credential::Socket, _) if self.account.host != "localhost" => {
                bail!("`unix_socket` needs the host `localhost`")
            }
            (Credential::Socket, _) => with(if is_mariadb { "unix_socket" } else { "auth_socket" }),
            (Credential::Nothing, _) => "BY ''".into(),
            (Credential::Hash(hash), plugin) => {
                format!("{} AS {}", with(plugin.unwrap_or(NATIVE)), literal(hash))
            }
            (Credential::Password(password), None) => format!("BY {}", literal(password)),
            (Credential::Password(password), Some(plugin)) if is_mariadb => {
                format!("{} AS PASSWORD({})", with(plugin), literal(password))
            }
            (Credential::Password(password), Some(plugin)) => {
                format!("{} BY {}", with(plugin), literal(password))
            }
        };
        let verb = if current.is_some() { "ALTER" } else { "CREATE" };
        server.execute(cx, &format!("{verb} USER {} IDENTIFIED {method}", self.account.quoted()))
    }
}

fn is_socket(plugin: &str) -> bool {
    matches!(plugin, "unix_socket" | "auth_socket")
}
