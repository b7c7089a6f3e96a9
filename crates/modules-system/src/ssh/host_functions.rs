//! The `ssh` functions for `known_hosts`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::accounts;

use super::key_file::KeyFile;
use super::known_hosts::{Entry, USUAL_PORT, address, describe, entries_for, hash_all, remove};
use super::{Fingerprints, decode, key_type};
use crate::machine::{operand, tool};

pub const ALL: &[Function] = &[
    CHECK_KNOWN_HOST,
    GET_KNOWN_HOST_ENTRIES,
    HASH_KNOWN_HOSTS,
    RECV_KNOWN_HOST_ENTRIES,
    RM_KNOWN_HOST,
    SET_KNOWN_HOST,
];

const SCAN_ATTEMPTS: usize = 3;

/// The key that a host should be known by.
#[derive(Args)]
pub struct Trust {
    /// The fingerprint that the host's key must have: hexadecimal with colons, or `SHA256:` and Base64.
    fingerprint: Option<String>,
    /// The key itself in Base64, so that the host is not asked. It needs `enc`.
    key: Option<String>,
    /// The host's SSH port.
    pub port: Option<u16>,
    /// The type of key, such as `ssh-ed25519`.
    enc: Option<String>,
    /// The file, from the user's home unless it is absolute.
    pub config: Option<PathBuf>,
    /// Whether host names are stored as hashes.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// How many seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

impl Trust {
    pub fn validate(&self, host: &str) -> Result<()> {
        if operand(host)?.contains(char::is_whitespace) || host.starts_with(['#', '@']) {
            bail!("{host:?} is not the name of a host");
        }
        match (self.key(), self.fingerprint(), self.kind()) {
            (Some(_), _, None) => bail!("`key` needs `enc`, its type"),
            (Some(key), Some(fingerprint), _) if !self.fingerprints.matches(key, fingerprint) => {
                bail!("`key` does not have the given `fingerprint`")
            }
            _ => Ok(()),
        }
    }

    /// Whether the wanted key is among these. If none is named, any of the wanted type will do.
    pub fn is_met_by(&self, stored: &[Entry]) -> bool {
        stored.iter().any(|entry| match (self.key(), self.fingerprint()) {
            (Some(key), _) => entry.key == key && self.covers(entry),
            (None, Some(fingerprint)) => self.fingerprints.matches(&entry.key, fingerprint),
            (None, None) => self.covers(entry),
        })
    }

    /// Whether only the host can say which key is right.
    pub fn follows_host(&self) -> bool {
        self.key().is_none() && self.fingerprint().is_none()
    }

    /// Returns `old` and `new` if the file changed.
    pub fn apply(&self, cx: &Context, file: &KeyFile, host: &str) -> Result<Option<Map>> {
        if self.hash_known_hosts && self.port.is_some_and(|port| port != USUAL_PORT) {
            bail!("`port` needs `hash_known_hosts: False`");
        }
        let address = address(host, self.port);
        let old = entries_for(&file.read()?, &address);
        if !self.follows_host() && self.is_met_by(&old) {
            return Ok(None);
        }
        let new = self.entries(cx, host)?;
        let replaced: Vec<_> = old.iter().filter(|entry| self.covers(entry)).collect();
        if new.iter().all(|entry| replaced.iter().any(|old| old.key == entry.key))
            && replaced.iter().all(|old| new.iter().any(|entry| old.key == entry.key))
        {
            return Ok(None);
        }
        file.edit(cx, |lines| {
            // A line with wildcards speaks for other hosts too.
            remove(lines, |entry| {
                replaced.contains(&entry)
                    && (entry.hosts == address || !entry.hosts.contains(['*', '?']))
            });
            lines.extend(new.iter().map(Entry::line));
            if self.hash_known_hosts && self.key().is_some() { hash_all(lines) } else { Ok(()) }
        })?;
        let new = describe(&new, self.key().is_none().then_some(self.fingerprints));
        Ok(Some(map! { "old" => describe(&old, Some(self.fingerprints)), "new" => new }))
    }

    fn entries(&self, cx: &Context, host: &str) -> Result<Vec<Entry>> {
        if let (Some(key), Some(kind)) = (self.key(), self.kind()) {
            decode(key).explain(|| "`key` is not valid Base64")?;
            return Ok(vec![Entry {
                hosts: address(host, self.port),
                kind: key_type(kind)?.into(),
                key: key.into(),
            }]);
        }
        let mut offered =
            scan(cx, host, self.kind(), self.port, self.hash_known_hosts, self.timeout)?;
        if offered.is_empty() {
            bail!("{host} offered no host key");
        }
        // A scan proves nothing, so one matching key does not vouch for the others.
        offered.retain(|entry| {
            self.fingerprint().is_none_or(|wanted| self.fingerprints.matches(&entry.key, wanted))
        });
        if offered.is_empty() {
            bail!("no key of {host} has the given fingerprint");
        }
        Ok(offered)
    }

    /// Whether an entry is of the type that is managed.
    fn covers(&self, entry: &Entry) -> bool {
        self.kind().is_none_or(|kinds| {
            kinds.split(',').any(|kind| {
                entry.kind.starts_with(kind) || key_type(kind).is_ok_and(|kind| kind == entry.kind)
            })
        })
    }

    fn key(&self) -> Option<&str> {
        given(self.key.as_deref())
    }

    fn fingerprint(&self) -> Option<&str> {
        given(self.fingerprint.as_deref())
    }

    fn kind(&self) -> Option<&str> {
        given(self.enc.as_deref())
    }
}

fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

/// A user's file, or the machine's.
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

fn scan(
    cx: &Context,
    host: &str,
    kind: Option<&str>,
    port: Option<u16>,
    hash: bool,
    timeout: u32,
) -> Result<Vec<Entry>> {
    let command = tool(cx, "ssh-keyscan", "OpenSSH's client")?
        .option("-p", port.map(|port| port.to_string()))
        .option("-t", kind)
        .flag("-H", hash)
        .args(["-T", &timeout.to_string(), operand(host)?])
        .timeout(Duration::from_secs(u64::from(timeout) * 10 + 30));
    for _ in 0..SCAN_ATTEMPTS {
        let entries: Vec<_> =
            command.run()?.stdout.split(|byte| *byte == b'\n').filter_map(Entry::parse).collect();
        if !entries.is_empty() {
            return Ok(entries);
        }
    }
    Ok(Vec::new())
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
