//! The `ssh` functions for `authorized_keys`.

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::accounts;

use super::Fingerprints;
use super::authorized::{Key, Standing, file_of, keys_from, keys_in, lines_of, remove};

pub const ALL: &[Function] = &[
    AUTH_KEYS,
    CHECK_KEY,
    CHECK_KEY_FILE,
    RM_AUTH_KEY,
    RM_AUTH_KEY_FROM_FILE,
    SET_AUTH_KEY,
    SET_AUTH_KEY_FROM_FILE,
];

#[derive(Args, Clone)]
pub struct Config {
    /// The file, from the user's home unless it is absolute. `%h` is the home and `%u` the user.
    #[arg(default = ".ssh/authorized_keys")]
    pub config: String,
}

#[derive(Args)]
pub struct Description {
    /// The type of key.
    #[arg(default = "ssh-rsa")]
    pub enc: String,
    /// The comment after the key.
    #[arg(default)]
    pub comment: String,
    /// The options before the key, such as `no-pty`.
    pub options: OneOrMany<String>,
}

/// Returns a user's authorized keys; for a list of users or for everyone, each user's.
#[function]
fn auth_keys(
    /// A user, or a list of users; by default, everyone.
    user: Option<Value>,
    #[arg(flatten)] file: Config,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Map> {
    let keys_of = |user: &str| -> Result<Map> {
        let describe = |found: Key| {
            let options: List =
                found.options.split(',').filter(|option| !option.is_empty()).collect();
            let details = map! {
                "enc" => found.kind,
                "comment" => found.comment,
                "options" => options,
                "fingerprint" => fingerprints.of(&found.key),
            };
            (found.key, details)
        };
        Ok(keys_in(&lines_of(user, &file.config)?).map(describe).collect())
    };
    let users: Vec<String> = match user.filter(Value::is_truthy) {
        Some(users @ Value::List(_)) => users.parse().explain(|| "argument `user`")?,
        Some(user) => return keys_of(&user.to_text()),
        None => accounts::users().iter().map(|user| user.name.clone()).collect(),
    };
    let has_file =
        |user: &&String| file_of(user, &file.config).is_ok_and(|file| file.path.is_file());
    users.iter().filter(has_file).map(|user| Ok((user, keys_of(user)?))).collect()
}

/// Returns what a key needs: `add`, `update`, or `exists` for nothing.
#[function]
fn check_key(
    /// The user.
    user: String,
    /// The key, in Base64.
    key: String,
    #[arg(flatten)] about: Description,
    #[arg(flatten)] file: Config,
    /// Has no effect, as in Salt.
    #[arg(name = "cache_keys")]
    _cache_keys: Option<Value>,
    #[arg(flatten)] _fingerprints: Fingerprints,
) -> Result<&'static str> {
    let key = Key::new(&key, &about.enc, &about.comment, &about.options)?;
    Ok(need(key.standing(&lines_of(&user, &file.config)?)))
}

/// Returns what each key of a file needs: `add`, `update`, or `exists` for nothing.
#[function]
fn check_key_file(
    cx: &Context,
    /// The user.
    user: String,
    /// The file of public keys.
    source: String,
    #[arg(flatten)] file: Config,
    /// The environment of a `salt://` source.
    saltenv: Option<String>,
    #[arg(flatten)] _fingerprints: Fingerprints,
) -> Result<Map> {
    let lines = lines_of(&user, &file.config)?;
    let keys = keys_from(cx, &source, saltenv.as_deref())?;
    Ok(keys.iter().map(|key| (&key.key, need(key.standing(&lines)))).collect())
}

/// Authorizes a key, and returns `new`, `replace` or `no change`.
#[function]
fn set_auth_key(
    cx: &Context,
    /// The user.
    user: String,
    /// The key, in Base64.
    key: String,
    #[arg(flatten)] about: Description,
    #[arg(flatten)] file: Config,
    /// Has no effect, as in Salt.
    #[arg(name = "cache_keys")]
    _cache_keys: Option<Value>,
    #[arg(flatten)] _fingerprints: Fingerprints,
) -> Result<&'static str> {
    authorize(cx, &user, &file, &[Key::new(&key, &about.enc, &about.comment, &about.options)?])
}

/// Authorizes the keys of a file, and returns `new`, `replace` or `no change`.
#[function(lenient)]
fn set_auth_key_from_file(
    cx: &Context,
    /// The user.
    user: String,
    /// The file of public keys.
    source: String,
    #[arg(flatten)] file: Config,
    /// The environment of a `salt://` source.
    saltenv: Option<String>,
    #[arg(flatten)] _fingerprints: Fingerprints,
    /// Options for every key, in place of those in the file.
    #[arg(keyword)]
    options: OneOrMany<String>,
) -> Result<&'static str> {
    authorize(
        cx,
        &user,
        &file,
        &with_options(keys_from(cx, &source, saltenv.as_deref())?, &options),
    )
}

/// Removes an authorized key, and returns `Key removed` or `Key not present`.
#[function]
fn rm_auth_key(
    cx: &Context,
    /// The user.
    user: String,
    /// The key, in Base64.
    key: String,
    #[arg(flatten)] file: Config,
    #[arg(flatten)] _fingerprints: Fingerprints,
) -> Result<&'static str> {
    revoke(cx, &user, &file, &[key])
}

/// Removes the authorized keys that a file lists, and returns `Key removed` or `Key not present`.
#[function]
fn rm_auth_key_from_file(
    cx: &Context,
    /// The user.
    user: String,
    /// The file of public keys.
    source: String,
    #[arg(flatten)] file: Config,
    /// The environment of a `salt://` source.
    saltenv: Option<String>,
    #[arg(flatten)] _fingerprints: Fingerprints,
) -> Result<&'static str> {
    let keys = keys_from(cx, &source, saltenv.as_deref())?;
    revoke(cx, &user, &file, &keys.into_iter().map(|key| key.key).collect::<Vec<_>>())
}

pub fn with_options(mut keys: Vec<Key>, options: &[String]) -> Vec<Key> {
    if !options.is_empty() {
        keys.iter_mut().for_each(|key| key.options = options.join(","));
    }
    keys
}

pub fn revoke(cx: &Context, user: &str, file: &Config, keys: &[String]) -> Result<&'static str> {
    let is_unwanted = |found: &str| keys.iter().any(|key| key == found);
    let removed = accounts::user_by_name(user).is_some()
        && file_of(user, &file.config)?.edit(cx, |lines| Ok(remove(lines, is_unwanted)))?;
    Ok(if removed { "Key removed" } else { "Key not present" })
}

fn authorize(cx: &Context, user: &str, file: &Config, keys: &[Key]) -> Result<&'static str> {
    keys.iter().try_for_each(Key::validate)?;
    let file = file_of(user, &file.config)?;
    Ok(match file.edit(cx, |lines| Ok(keys.iter().map(|key| key.put(lines)).max()))? {
        Some(Standing::Different) => "replace",
        Some(Standing::Missing) => "new",
        Some(Standing::Present) | None => "no change",
    })
}

fn need(standing: Standing) -> &'static str {
    match standing {
        Standing::Present => "exists",
        Standing::Missing => "add",
        Standing::Different => "update",
    }
}
