//! `external_auth`: who someone is, and what they may do.

mod file;
mod pam;
mod permissions;
mod throttle;
mod tokens;
mod user;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_host::digest::Algorithm;
use brine_value::{Map, Value};

use crate::http::{Answer, Failure};
use crate::{Api, now};
pub use permissions::Permissions;
use permissions::Roll;
use throttle::Throttle;
use tokens::{Record, Tokens};
pub use user::User;

const DEFAULT_LIFETIME: Duration = Duration::from_hours(12);
const NAME_BYTES: usize = 256;

pub struct Token {
    pub secret: String,
    /// Unix seconds.
    pub start: f64,
    pub expire: f64,
}

pub struct Gate {
    systems: BTreeMap<String, System>,
    tokens: Tokens,
    throttle: Throttle,
    lifetime: Duration,
    /// True, or the users of each system who may choose how long their tokens last.
    may_choose_lifetime: Value,
    /// Whether `*` adds to the permissions of users who are named too.
    is_permissive: bool,
}

/// One key of `external_auth`.
struct System {
    backend: Backend,
    roll: Roll,
}

enum Backend {
    Pam(pam::Pam),
    File(file::PasswordFile),
    SharedSecret(String),
    /// Takes any password.
    Auto,
    Unsupported,
}

#[derive(Args)]
struct Credentials {
    /// A key of `external_auth`.
    eauth: String,
    /// The user.
    username: String,
    /// The password.
    password: String,
}

impl Api {
    /// Checks the `eauth`, `username` and `password` among a call's fields.
    pub(crate) fn check_password(&self, fields: &Map, address: IpAddr) -> Answer<User> {
        let Credentials { eauth, username, password } =
            Credentials::from_map(fields).map_err(|_| {
                Failure::unauthorized("logging in needs `username`, `password` and `eauth`")
            })?;
        let system = self.gate.systems.get(&eauth);
        // One secret serves every name, so a new name must not be a new chance.
        let is_shared =
            system.is_none_or(|system| matches!(system.backend, Backend::SharedSecret(_)));
        let account = if is_shared { String::new() } else { format!("{eauth} {username}") };
        let groups = self.gate.throttle.attempt(address, &account, || {
            let system = system.filter(|_| {
                is_usable_name(&username) && self.settings.lets_log_in(&username, address)
            });
            let checked =
                system.map_or(Ok(None), |system| system.backend.check(&username, &password));
            let groups = checked
                .inspect_err(|problem| tracing::error!("Cannot check a password: {problem}"));
            groups.ok().flatten().or_else(|| {
                let name: String = username.chars().take(NAME_BYTES).collect();
                tracing::warn!("A login as {name:?} from {address} failed");
                None
            })
        })?;
        self.gate.user(eauth, username, groups)
    }
}

impl Gate {
    pub fn new(config: &Config) -> Result<Self> {
        if config.flag("eauth_acl_module") {
            bail!("Brine does not support the setting `eauth_acl_module`");
        }
        let configured: BTreeMap<String, Option<Map>> =
            config.setting("external_auth")?.unwrap_or_default();
        let mut systems = BTreeMap::new();
        for (name, entries) in configured {
            let system = System::new(config, &name, &entries.unwrap_or_default());
            systems.insert(
                name.clone(),
                system.explain(|| format!("`{name}` in the setting `external_auth`"))?,
            );
        }
        Ok(Self {
            systems,
            tokens: Tokens::of(config)?,
            throttle: Throttle::default(),
            lifetime: config.setting("token_expire")?.unwrap_or(DEFAULT_LIFETIME),
            may_choose_lifetime: config.setting("token_expire_user_override")?.unwrap_or_default(),
            is_permissive: config.flag("permissive_acl"),
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.systems.iter().filter_map(|(name, system)| match system.backend {
            Backend::Auto => {
                Some("`auto` in `external_auth` lets anyone log in with any password".into())
            }
            Backend::Unsupported => Some(format!(
                "No one can log in through `{name}`: Brine has pam, file and sharedsecret"
            )),
            _ => None,
        })
    }

    pub fn issue(&self, user: &User, fields: &Map) -> Answer<Token> {
        let choosers = self.may_choose_lifetime.get(&user.eauth).and_then(Value::as_list);
        let may_choose = self.may_choose_lifetime.as_bool() == Some(true)
            || choosers.is_some_and(|names| names.iter().any(|name| name == user.name.as_str()));
        let chosen = fields
            .get("token_expire")
            .filter(|_| may_choose)
            .map(Value::parse::<Duration>)
            .transpose();
        let chosen =
            chosen.map_err(|problem| Failure::bad_request(format!("`token_expire`: {problem}")))?;
        let start = now();
        let expire = start + chosen.unwrap_or(self.lifetime).as_secs_f64();
        let record = Record {
            name: user.name.clone(),
            eauth: user.eauth.clone(),
            groups: user.groups.clone(),
            expire,
        };
        Ok(Token { secret: self.tokens.create(&record)?, start, expire })
    }

    /// A token holds no permissions: they are those of today's configuration.
    pub fn holder_of(&self, token: &str) -> Answer<User> {
        let Some(Record { name, eauth, groups, .. }) = self.tokens.find(token)? else {
            return Err(Failure::unauthorized("the token is unknown, or has expired"));
        };
        self.user(eauth, name, groups)
    }

    pub fn revoke(&self, token: &str) -> Result<()> {
        self.tokens.remove(token)
    }

    /// What a login shows. As in Salt, it has the entries of `*` even where they do not apply.
    pub fn listed_permissions(&self, user: &User) -> Vec<Value> {
        let system = self.systems.get(&user.eauth);
        let mut entries = system
            .map(|system| system.roll.with_everyones(&user.name, &user.groups))
            .unwrap_or_default();
        entries.sort_by_cached_key(|entry| (entry.as_str().is_none(), entry.to_string()));
        entries.dedup();
        entries
    }

    fn user(&self, eauth: String, name: String, groups: Vec<String>) -> Answer<User> {
        let Some(System { roll, .. }) = self.systems.get(&eauth) else {
            return Err(Failure::unauthorized(format!(
                "`{eauth}` is no longer in `external_auth`"
            )));
        };
        let entries = match self.is_permissive || !roll.names(&name) {
            true => roll.with_everyones(&name, &groups),
            false => roll.own(&name, &groups),
        };
        Ok(User { permissions: Permissions::new(&entries)?, name, eauth, groups })
    }
}

impl System {
    fn new(config: &Config, name: &str, entries: &Map) -> Result<Self> {
        let options: Map = entries
            .iter()
            .filter_map(|(key, value)| Some((key.as_str()?.strip_prefix('^')?, value)))
            .collect();
        let backend = match name {
            "pam" => Backend::Pam(pam::Pam::from_map(&config.raw)?),
            "file" => Backend::File(file::PasswordFile::new(&options)?),
            "sharedsecret" => {
                let secret =
                    config.setting::<String>("sharedsecret")?.filter(|secret| !secret.is_empty());
                Backend::SharedSecret(secret.explain(|| "it needs the setting `sharedsecret`")?)
            }
            "auto" => Backend::Auto,
            _ => Backend::Unsupported,
        };
        Ok(Self { backend, roll: Roll::new(entries)? })
    }
}

impl Backend {
    /// The user's groups, if the password is right.
    fn check(&self, user: &str, password: &str) -> Result<Option<Vec<String>>> {
        Ok(match self {
            Self::Pam(pam) => pam.accepts(user, password)?.then(|| pam::groups(user)),
            Self::File(file) => file.accepts(user, password)?.then(Vec::new),
            Self::SharedSecret(secret) => is_same_secret(secret, password).then(Vec::new),
            Self::Auto => Some(Vec::new()),
            Self::Unsupported => None,
        })
    }
}

/// Names go into logs and job records.
fn is_usable_name(name: &str) -> bool {
    (1..=NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control)
}

/// Compares digests, so that the time taken says nothing about the secret.
fn is_same_secret(known: &str, given: &str) -> bool {
    Algorithm::Sha256.raw(known) == Algorithm::Sha256.raw(given)
}
