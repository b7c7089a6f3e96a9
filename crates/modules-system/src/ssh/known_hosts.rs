//! The lines of a `known_hosts` file, plain and hashed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_function::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

use super::key_file::Lines;
use super::{Fingerprints, decode};
use crate::machine::first_word;

pub const USUAL_PORT: u16 = 22;
const HASHED: &str = "|1|";

/// A host's key. Lines for certificate authorities and revoked keys are not entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// A hash, or patterns with commas between them.
    pub hosts: String,
    pub kind: String,
    pub key: String,
}

/// How a host is written in the file.
pub fn address(host: &str, port: Option<u16>) -> String {
    match port {
        None | Some(0 | USUAL_PORT) => host.into(),
        Some(port) => format!("[{host}]:{port}"),
    }
}

pub fn entries_for(lines: &Lines, address: &str) -> Vec<Entry> {
    lines
        .iter()
        .filter_map(|line| Entry::parse(line))
        .filter(|entry| entry.is_for(address))
        .collect()
}

pub fn remove(lines: &mut Lines, is_unwanted: impl Fn(&Entry) -> bool) {
    lines.retain(|line| !Entry::parse(line).is_some_and(|entry| is_unwanted(&entry)));
}

/// Gives each name a hashed line of its own. A line with wildcards cannot be hashed.
pub fn hash_all(lines: &mut Lines) -> Result<()> {
    for line in std::mem::take(lines) {
        match Entry::parse(&line).filter(|entry| !entry.hosts.contains(['|', '*', '?', '!'])) {
            None => lines.push(line),
            Some(entry) => {
                let rest = line.trim_ascii_start().get(entry.hosts.len()..).unwrap_or_default();
                for host in entry.hosts.split(',') {
                    lines.push([hashed(host)?.as_bytes(), rest].concat());
                }
            }
        }
    }
    Ok(())
}

impl Entry {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let (hosts, rest) = first_word(&line);
        let (kind, rest) = first_word(rest);
        let key = first_word(rest).0;
        (!hosts.starts_with(['#', '@']) && decode(key).is_some()).then(|| Self {
            hosts: hosts.into(),
            kind: kind.into(),
            key: key.into(),
        })
    }

    pub fn is_for(&self, address: &str) -> bool {
        let address = address.to_lowercase();
        if let Some((salt, digest)) =
            self.hosts.strip_prefix(HASHED).and_then(|rest| rest.split_once('|'))
        {
            return decode(salt)
                .and_then(|salt| digest_of(&salt, &address))
                .is_some_and(|own| own == digest);
        }
        let hosts = self.hosts.to_lowercase();
        let mut refused = hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!'));
        let fits = |pattern: &str| matches(pattern.as_bytes(), address.as_bytes());
        (hosts == address || hosts.split(',').any(fits)) && !refused.any(fits)
    }

    pub fn line(&self) -> Vec<u8> {
        format!("{} {} {}", self.hosts, self.kind, self.key).into()
    }

    pub fn describe(&self, fingerprints: Option<Fingerprints>) -> Map {
        let mut entry = map! { "hostname" => &self.hosts, "key" => &self.key, "enc" => &self.kind };
        entry.extend(fingerprints.map(|fingerprints| ("fingerprint", fingerprints.of(&self.key))));
        entry
    }
}

/// Null if there are none.
pub fn describe(entries: &[Entry], fingerprints: Option<Fingerprints>) -> Value {
    let described: List = entries.iter().map(|entry| entry.describe(fingerprints)).collect();
    (!entries.is_empty()).then_some(described).into()
}

fn hashed(host: &str) -> Result<String> {
    let mut salt = [0; 20];
    getrandom::fill(&mut salt).map_err(|problem| error!("cannot get random bytes: {problem}"))?;
    let digest =
        digest_of(&salt, &host.to_lowercase()).explain(|| "cannot hash the host's name")?;
    Ok(format!("{HASHED}{}|{digest}", STANDARD.encode(salt)))
}

fn digest_of(salt: &[u8], host: &str) -> Option<String> {
    let mac = Hmac::<Sha1>::new_from_slice(salt).ok()?.chain_update(host);
    Some(STANDARD.encode(mac.finalize().into_bytes()))
}

/// Only `*` and `?` are special: brackets are part of `[host]:port`.
fn matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    let mut retry = None;
    loop {
        match (pattern, name) {
            ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                retry = name.split_first().map(|(_, shorter)| (pattern, shorter));
                pattern = rest;
            }
            ([wanted, rest @ ..], [found, shorter @ ..]) if wanted == found || *wanted == b'?' => {
                (pattern, name) = (rest, shorter);
            }
            _ => match retry.take() {
                Some(earlier) => (pattern, name) = earlier,
                None => return false,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_openssh() {
        let entry =
            Entry::parse(b"*.Example.*,!bad.example.org,[db?]:2222 ssh-rsa AAAA note").unwrap();
        assert!(entry.is_for("a.b.example.org") && entry.is_for("[db1]:2222"));
        assert!(
            !entry.is_for("bad.example.org")
                && !entry.is_for("db1")
                && !entry.is_for("example.org")
        );
        assert_eq!(Entry::parse(b"@revoked * ssh-rsa AAAA"), None);
    }

    #[test]
    fn hashed_names_are_found_again() {
        let mut lines = vec![b"a,b ssh-rsa AAAA".to_vec(), b"*.c ssh-rsa BBBB".to_vec()];
        hash_all(&mut lines).unwrap();
        assert_eq!(lines.iter().filter(|line| line.starts_with(b"|1|")).count(), 2);
        assert_eq!(
            ["a", "b", "x.c", "d"].map(|host| entries_for(&lines, host).len()),
            [1, 1, 1, 0]
        );
    }
}
