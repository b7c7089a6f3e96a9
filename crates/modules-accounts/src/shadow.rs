//! The `shadow` functions: password hashes and their ages.

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::accounts::Shadow;

use crate::arguments::Days;
use crate::database::Database;
use crate::hash::{Algorithm, hash};
use crate::tools::tools;

pub const MODULE: Module = Module {
    name: "shadow",
    doc: "Password hashes, and when they expire.",
    functions: &[
        DEFAULT_HASH,
        DEL_PASSWORD,
        GEN_PASSWORD,
        INFO,
        LIST_USERS,
        LOCK_PASSWORD,
        SET_DATE,
        SET_EXPIRE,
        SET_INACTDAYS,
        SET_MAXDAYS,
        SET_MINDAYS,
        SET_PASSWORD,
        SET_WARNDAYS,
        UNLOCK_PASSWORD,
    ],
    states: &[],
};

/// The hash of an account that has never had a password.
pub const NO_PASSWORD: &str = "!";
const HASH_FIELD: usize = 1;

/// The fields of `/etc/shadow` that count days, by their position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    LastChange = 2,
    Minimum,
    Maximum,
    Warning,
    Inactive,
    Expiry,
}

impl Age {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::LastChange => "the day of the last password change",
            Self::Minimum => "the password's least age",
            Self::Maximum => "the password's greatest age",
            Self::Warning => "the days of warning",
            Self::Inactive => "the days of grace",
            Self::Expiry => "the day of expiry",
        }
    }

    pub fn of(self, shadow: &Shadow) -> i64 {
        match self {
            Self::LastChange => shadow.last_change,
            Self::Minimum => shadow.min_days,
            Self::Maximum => shadow.max_days,
            Self::Warning => shadow.warn_days,
            Self::Inactive => shadow.inactive_days,
            Self::Expiry => shadow.expires,
        }
    }
}

/// Gives a user's password hash and its ages, which are all empty text for an unknown user.
#[function]
pub fn info(
    /// The user.
    name: String,
    #[arg(flatten)] database: Database,
) -> Map {
    describe(database.shadow(&name).as_deref())
}

pub fn describe(shadow: Option<&Shadow>) -> Map {
    let field = |read: fn(&Shadow) -> Value| shadow.map_or_else(|| "".into(), read);
    map! {
        "name" => field(|shadow| shadow.name.as_str().into()),
        "passwd" => field(|shadow| shadow.hash.as_str().into()),
        "lstchg" => field(|shadow| shadow.last_change.into()),
        "min" => field(|shadow| shadow.min_days.into()),
        "max" => field(|shadow| shadow.max_days.into()),
        "warn" => field(|shadow| shadow.warn_days.into()),
        "inact" => field(|shadow| shadow.inactive_days.into()),
        "expire" => field(|shadow| shadow.expires.into()),
    }
}

/// Lists the users in `/etc/shadow`.
#[function]
pub fn list_users(#[arg(flatten)] database: Database) -> Vec<String> {
    let mut names: Vec<_> =
        database.in_file::<Shadow>().iter().map(|entry| entry.name.clone()).collect();
    names.sort();
    names
}

/// Gives the hash of an account that has never had a password.
#[function]
pub fn default_hash() -> &'static str {
    NO_PASSWORD
}

/// Hashes a password for `/etc/shadow`.
#[function]
pub fn gen_password(
    /// The password.
    password: String,
    /// The salt, by default a random one.
    crypt_salt: Option<String>,
    /// The algorithm, by default `sha512`.
    algorithm: Option<Algorithm>,
) -> Result<String> {
    hash(&password, crypt_salt.as_deref(), algorithm.unwrap_or(Algorithm::Sha512))
}

/// Sets a user's password hash.
#[function]
pub fn set_password(
    cx: &Context,
    /// The user.
    name: String,
    /// The hash, as from `shadow.gen_password`.
    password: String,
    /// Goes through the system's `chpasswd` instead of editing `/etc/shadow`.
    use_usermod: bool,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(database.require_user(&name).and_then(|_| {
        if !use_usermod {
            return set_hash(&database, &name, &password);
        }
        if password.contains([':', '\n']) {
            bail!("a password hash cannot hold a colon or a line break");
        }
        // `usermod -p` would show the hash to everyone who lists processes.
        let chpasswd = cx.command("chpasswd").arg("-e").option("--root", database.other_root());
        chpasswd.stdin(format!("{name}:{password}\n")).succeed().map(drop)
    }))
}

/// Also records today as the day of the last change.
pub fn set_hash(database: &Database, name: &str, hash: &str) -> Result<()> {
    let today = Days::today().0.to_string();
    database.set_fields::<Shadow>(name, &[(HASH_FIELD, hash), (Age::LastChange as usize, &today)])
}

/// Empties a user's password, so that they need none.
#[function]
pub fn del_password(
    /// The user.
    name: String,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(empty(&database, &name))
}

pub fn empty(database: &Database, name: &str) -> Result<()> {
    database.require_shadow(name)?;
    database.set_fields::<Shadow>(name, &[(HASH_FIELD, "")])
}

/// Makes a user's password unusable, but keeps it.
#[function]
pub fn lock_password(
    /// The user.
    name: String,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(lock(&database, &name))
}

pub fn lock(database: &Database, name: &str) -> Result<()> {
    match &database.require_shadow(name)?.hash {
        hash if hash.starts_with('!') => Ok(()),
        hash => database.set_fields::<Shadow>(name, &[(HASH_FIELD, &format!("!{hash}"))]),
    }
}

/// Makes a user's locked password usable again.
#[function]
pub fn unlock_password(
    /// The user.
    name: String,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(unlock(&database, &name))
}

pub fn unlock(database: &Database, name: &str) -> Result<()> {
    let shadow = database.require_shadow(name)?;
    match shadow.hash.trim_start_matches('!') {
        hash if hash == shadow.hash => Ok(()),
        "" => bail!("unlocking `{name}` would leave the account without a password"),
        hash => database.set_fields::<Shadow>(name, &[(HASH_FIELD, hash)]),
    }
}

/// Sets the day on which a user's password last changed.
#[function]
pub fn set_date(
    cx: &Context,
    /// The user.
    name: String,
    /// The day; 0 makes them choose a new password at their next login.
    date: Days,
    #[arg(flatten)] database: Database,
) -> Reply {
    set_age(cx, &database, &name, Age::LastChange, date)
}

/// Sets the day on which an account expires.
#[function]
pub fn set_expire(
    cx: &Context,
    /// The user.
    name: String,
    /// The day, or -1 for never.
    expire: Days,
    #[arg(flatten)] database: Database,
) -> Reply {
    set_age(cx, &database, &name, Age::Expiry, expire)
}

/// Sets how long after its password expires an account is disabled.
#[function]
pub fn set_inactdays(
    cx: &Context,
    /// The user.
    name: String,
    /// The days, or -1 for never.
    inactdays: Days,
    #[arg(flatten)] database: Database,
) -> Reply {
    set_age(cx, &database, &name, Age::Inactive, inactdays)
}

/// Sets how long a password lasts.
#[function]
pub fn set_maxdays(
    cx: &Context,
    /// The user.
    name: String,
    /// The days, or -1 for ever.
    maxdays: Days,
    #[arg(flatten)] database: Database,
) -> Reply {
    set_age(cx, &database, &name, Age::Maximum, maxdays)
}

/// Sets how soon a password may be changed again.
#[function]
pub fn set_mindays(
    cx: &Context,
    /// The user.
    name: String,
    /// The days.
    mindays: Days,
    #[arg(flatten)] database: Database,
) -> Reply {
    set_age(cx, &database, &name, Age::Minimum, mindays)
}

/// Sets how long before their password expires a user is warned.
#[function]
pub fn set_warndays(
    cx: &Context,
    /// The user.
    name: String,
    /// The days.
    warndays: Days,
    #[arg(flatten)] database: Database,
) -> Reply {
    set_age(cx, &database, &name, Age::Warning, warndays)
}

fn set_age(cx: &Context, database: &Database, name: &str, age: Age, Days(days): Days) -> Reply {
    Reply::true_or_false(database.require_shadow(name).and_then(|shadow| {
        if age.of(&shadow) == days { Ok(()) } else { tools(cx, database).set_age(name, age, days) }
    }))
}
