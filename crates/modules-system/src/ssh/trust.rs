//! The key that a host should be known by, and asking the host for it.

use std::path::PathBuf;
use std::time::Duration;

use brine_function::prelude::*;

use super::key_file::KeyFile;
use super::known_hosts::{Entry, USUAL_PORT, address, describe, entries_for, hash_all, remove};
use super::{Fingerprints, decode, key_type};
use crate::machine::{operand, tool};

const SCAN_ATTEMPTS: usize = 3;

/// The key that a host should be known by.
#[derive(Args)]
pub struct Trust {
    /// The fingerprint that the host's key must have: hexadecimal with colons, or `SHA256:` and Base64.
    pub fingerprint: Option<String>,
    /// The key itself in Base64, so that the host is not asked. It needs `enc`.
    pub key: Option<String>,
    /// The host's SSH port.
    pub port: Option<u16>,
    /// The type of key, such as `ssh-ed25519`.
    pub enc: Option<String>,
    /// The file, from the user's home unless it is absolute.
    pub config: Option<PathBuf>,
    /// Whether host names are stored as hashes.
    #[arg(default = true)]
    pub hash_known_hosts: bool,
    /// How many seconds to wait for the host.
    #[arg(default = 5)]
    pub timeout: u32,
    #[arg(flatten)]
    pub fingerprints: Fingerprints,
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
    pub fn covers(&self, entry: &Entry) -> bool {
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

pub fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

/// A user's file, or the machine's.
pub fn scan(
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
