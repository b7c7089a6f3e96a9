//! OpenSSH's files: `authorized_keys`, `known_hosts`, and the keys of hosts and users.

mod auth_functions;
mod auth_states;
mod authorized;
mod host_functions;
mod host_states;
mod key_file;
mod known_hosts;
mod own_keys;
mod trust;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

pub const AUTH_FUNCTIONS: Module =
    Module { name: "ssh", doc: DOC, functions: auth_functions::ALL, states: &[] };
pub const HOST_FUNCTIONS: Module =
    Module { name: "ssh", doc: DOC, functions: host_functions::ALL, states: &[] };
pub const KEY_FUNCTIONS: Module =
    Module { name: "ssh", doc: DOC, functions: own_keys::ALL, states: &[] };

pub const AUTH_STATES: Module = Module {
    name: "ssh_auth",
    doc: "The keys that may log in as a user.",
    functions: &[],
    states: auth_states::ALL,
};

pub const HOST_STATES: Module = Module {
    name: "ssh_known_hosts",
    doc: "The host keys that a user or the machine trusts.",
    functions: &[],
    states: host_states::ALL,
};

const DOC: &str = "OpenSSH's keys and the files that list them.";

#[derive(Args, Clone, Copy)]
struct Fingerprints {
    /// The hash that fingerprints are made with.
    #[arg(default = Algorithm::Sha256)]
    fingerprint_hash_type: Algorithm,
}

impl Fingerprints {
    /// Pairs of hexadecimal digits with colons between them.
    fn of(self, key: &str) -> String {
        let digest = self.fingerprint_hash_type.raw(decode(key).unwrap_or_default());
        digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
    }

    /// Also takes the form that OpenSSH prints, `SHA256:` and Base64.
    fn matches(self, key: &str, fingerprint: &str) -> bool {
        match fingerprint.strip_prefix("SHA256:") {
            Some(wanted) => {
                let digest =
                    STANDARD.encode(Algorithm::Sha256.raw(decode(key).unwrap_or_default()));
                digest.trim_end_matches('=') == wanted.trim_end_matches('=')
            }
            None => self.of(key).eq_ignore_ascii_case(fingerprint),
        }
    }
}

/// Like Python, this overlooks stray bits in the last character.
fn decode(key: &str) -> Option<Vec<u8>> {
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    let lenient = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient)
        .decode(key)
        .ok()
        .filter(|raw| !raw.is_empty())
}

fn is_key_type(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-ssh-", "sk-ecdsa-", "rsa-sha2-"]
        .iter()
        .any(|start| word.starts_with(start))
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "@.-_".contains(c))
}

/// The full name of a type of key.
fn key_type(given: &str) -> Result<&str> {
    Ok(match given {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        full if is_key_type(full) => full,
        other => bail!("{other:?} is not a type of SSH key, such as `ssh-ed25519`"),
    })
}
