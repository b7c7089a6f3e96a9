//! Values that are kept elsewhere and named by `sdb://PROFILE/KEY`.

mod driver;
mod link;

use std::sync::{Arc, PoisonError};

use brine_etcd::Reach;
use brine_function::Module;
use brine_function::prelude::*;

pub use link::follow_link;

use driver::Driver;

pub const MODULE: Module = Module {
    name: "sdb",
    doc: "Small values that are kept outside the configuration: in etcd, the environment or YAML files.",
    functions: &[DELETE, GET, GET_OR_SET_HASH, SET],
    states: &[],
};

/// Returns the value that an `sdb://` URI names. Anything else comes back as it is.
#[function]
pub fn get(
    cx: &Context,
    /// The URI.
    uri: Value,
    /// Whether something that is no URI is an error.
    strict: bool,
) -> Result<Value> {
    let Some((name, key)) = uri.as_str().and_then(split) else {
        return if strict { Err(not_a_uri()) } else { Ok(uri) };
    };
    match driver_of(cx, name)? {
        Some(driver) => driver.get(key, &cx.config().raw, cx.surroundings()).explain(|| &uri),
        None if strict => Err(no_profile(name)),
        None => Ok(uri),
    }
}

/// Stores a value under an `sdb://` URI. The `env` driver keeps one that is there already.
#[function]
pub fn set(
    cx: &Context,
    /// The URI.
    uri: Str,
    /// The value.
    value: Value,
) -> Result<Value> {
    let (name, key) = split(&uri).ok_or_else(not_a_uri)?;
    match driver_of(cx, name)?.ok_or_else(|| no_profile(name))? {
        Driver::Env => {
            let value: String = value.parse().explain(|| "`value`")?;
            let mut all = cx.session().environment.lock().unwrap_or_else(PoisonError::into_inner);
            let kept = Arc::make_mut(&mut all).entry(key.into()).or_insert(value.into());
            Ok(kept.to_string_lossy().into())
        }
        Driver::Etcd(profile) => {
            let etcd = brine_etcd::connect(&profile)?;
            etcd.set(key, &value, None)?;
            etcd.as_stored(&value)
        }
        other => Err(other.cannot("write")),
    }
}

/// Deletes the value under an `sdb://` URI, and tells whether there was one.
#[function]
pub fn delete(
    cx: &Context,
    /// The URI.
    uri: Str,
) -> Result<bool> {
    let (name, key) = split(&uri).ok_or_else(not_a_uri)?;
    match driver_of(cx, name)?.ok_or_else(|| no_profile(name))? {
        Driver::Etcd(profile) => brine_etcd::connect(&profile)?.delete(key, Reach::Key),
        other => Err(other.cannot("delete")),
    }
}

/// Returns the value under an `sdb://` URI, storing a random one if there is none.
#[function]
pub fn get_or_set_hash(
    cx: &Context,
    /// The URI.
    uri: Str,
    /// The number of characters.
    #[arg(default = 8)]
    length: u16,
    /// The characters to choose from.
    #[arg(default = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)")]
    chars: Str,
) -> Result<Value> {
    match get(cx, uri.clone().into(), true)? {
        Value::Null => set(cx, uri, random_text(length, &chars)?.into()),
        found => Ok(found),
    }
}

fn random_text(length: u16, alphabet: &str) -> Result<String> {
    let alphabet: Vec<char> = alphabet.chars().collect();
    let pick = |_| {
        let place = getrandom::u64()
            .map_err(|problem| error!("no random numbers: {problem}"))?
            .checked_rem(alphabet.len() as u64);
        place.and_then(|place| alphabet.get(place as usize)).explain(|| "`chars` is empty")
    };
    (0..length).map(pick).collect()
}

fn driver_of(cx: &Context, name: &str) -> Result<Option<Driver>> {
    let profile =
        cx.config().raw.get(name).cloned().or_else(|| cx.pillar().data.get(name).cloned());
    Driver::of(&profile.unwrap_or_default()).explain(|| format!("sdb profile `{name}`"))
}

fn split(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix("sdb://")?.split_once('/').filter(|(_, key)| !key.is_empty())
}

fn not_a_uri() -> Diagnostic {
    error!("expected a URI such as sdb://PROFILE/KEY")
}

fn no_profile(name: &str) -> Diagnostic {
    error!("neither the configuration nor the pillar has an sdb profile `{name}` with a `driver`")
}
