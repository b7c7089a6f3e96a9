//! The `ssh` functions for `known_hosts`.

use std::path::{Path, PathBuf};

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::accounts;

use super::Fingerprints;
use super::key_file::KeyFile;
use super::known_hosts::{address, describe, entries_for, hash_all, remove};
use super::trust::{Trust, given, scan};

pub const ALL: &[Function] = &[
    CHECK_KNOWN_HOST,
    GET_KNOWN_HOST_ENTRIES,
    HASH_KNOWN_HOSTS,
    RECV_KNOWN_HOST_ENTRIES,
    RM_KNOWN_HOST,
    SET_KNOWN_HOST,
];

pub fn file_of(user: Option<&str>, config: Option<&Path>) -> Result<KeyFile> {
    let user = given(user).map(accounts::require_user).transpose()?;
    let config = config.filter(|config| !config.as_os_str().is_empty());
    let path = match &user {
        Some(user) => user.home.join(config.unwrap_or(Path::new(".ssh/known_hosts"))),
        None => config.unwrap_or(Path::new("/etc/ssh/ssh_known_hosts")).into(),
    };
    if !path.is_absolute() {
        bail!("without `user`, `config` must be an absolute path");
    }
    Ok(KeyFile { path, user, shares_folder: false })
}

/// Returns the keys that a host is known by, or null.
#[function]
fn get_known_host_entries(
    /// Whose file; null for the machine's.
    user: Option<String>,
    /// The host.
    hostname: String,
    /// The file, from the user's home unless it is absolute.
    config: Option<PathBuf>,
    /// The host's SSH port.
    port: Option<u16>,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Value> {
    let lines = file_of(user.as_deref(), config.as_deref())?.read()?;
    Ok(describe(&entries_for(&lines, &address(&hostname, port)), Some(fingerprints)))
}

/// Asks a host for its keys, and returns them or null.
#[function]
fn recv_known_host_entries(
    cx: &Context,
    /// The host.
    hostname: String,
    /// Only this type of key.
    enc: Option<String>,
    /// The host's SSH port.
    port: Option<u16>,
    /// Whether the host's name is returned as a hash.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// How many seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Value> {
    Ok(describe(
        &scan(cx, &hostname, given(enc.as_deref()), port, hash_known_hosts, timeout)?,
        Some(fingerprints),
    ))
}

/// Returns what a host's entry needs: `add`, `update`, or `exists` for nothing.
#[function]
fn check_known_host(
    /// Whose file; by default, the machine's.
    user: Option<String>,
    /// The host.
    hostname: String,
    /// The key that it should have.
    key: Option<String>,
    /// The fingerprint that its key should have.
    fingerprint: Option<String>,
    /// The file, from the user's home unless it is absolute.
    config: Option<PathBuf>,
    /// The host's SSH port.
    port: Option<u16>,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<&'static str> {
    let stored = entries_for(
        &file_of(user.as_deref(), config.as_deref())?.read()?,
        &address(&hostname, port),
    );
    let trust = Trust {
        fingerprint,
        key,
        port,
        enc: None,
        config,
        hash_known_hosts: false,
        timeout: 0,
        fingerprints,
    };
    Ok(match (stored.is_empty(), trust.is_met_by(&stored)) {
        (true, _) => "add",
        (false, false) => "update",
        (false, true) => "exists",
    })
}

/// Records a host's key. The `status` that it returns is `updated` or `exists`.
#[function]
fn set_known_host(
    cx: &Context,
    /// Whose file; by default, the machine's.
    user: Option<String>,
    /// The host.
    hostname: String,
    #[arg(flatten)] trust: Trust,
) -> Result<Map> {
    trust.validate(&hostname)?;
    let file = file_of(user.as_deref(), trust.config.as_deref())?;
    if let Some(changes) = trust.apply(cx, &file, &hostname)? {
        let mut answer = map! { "status" => "updated" };
        answer.extend(changes);
        return Ok(answer);
    }
    let stored = entries_for(&file.read()?, &address(&hostname, trust.port));
    let keys: List =
        stored.iter().filter(|entry| trust.covers(entry)).map(|entry| &entry.key).collect();
    Ok(map! { "status" => "exists", "keys" => keys })
}

/// Removes a host's keys.
#[function]
pub fn rm_known_host(
    cx: &Context,
    /// Whose file; by default, the machine's.
    user: Option<String>,
    /// The host.
    hostname: String,
    /// The file, from the user's home unless it is absolute.
    config: Option<PathBuf>,
    /// The host's SSH port.
    port: Option<u16>,
) -> Result<Map> {
    let (file, address) = (file_of(user.as_deref(), config.as_deref())?, address(&hostname, port));
    file.edit(cx, |lines| {
        remove(lines, |entry| entry.is_for(&address));
        Ok(())
    })?;
    Ok(
        map! { "status" => "removed", "comment" => format!("{address} is not in {} now", file.path.display()) },
    )
}

/// Replaces the host names in a file with hashes.
#[function]
fn hash_known_hosts(
    cx: &Context,
    /// Whose file; by default, the machine's.
    user: Option<String>,
    /// The file, from the user's home unless it is absolute.
    config: Option<PathBuf>,
) -> Result<Map> {
    let file = file_of(user.as_deref(), config.as_deref())?;
    if !file.path.exists() {
        bail!("{} does not exist", file.path.display());
    }
    file.edit(cx, hash_all)?;
    Ok(
        map! { "status" => "updated", "comment" => format!("The names in {} are hashed", file.path.display()) },
    )
}
