//! Hashing a role's password before it is sent, and comparing it with the stored one.

use std::num::NonZeroU32;

use aws_lc_rs::{hmac, pbkdf2};
use base64::prelude::{BASE64_STANDARD, Engine};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

use super::literal;

const SCRAM_PREFIX: &str = "SCRAM-SHA-256$";
const SCRAM_ROUNDS: NonZeroU32 = NonZeroU32::MIN.saturating_add(4095);

choice! {
    #[derive(Default)]
    pub enum Hashing {
        #[default]
        Md5 = "md5" | "true",
        Scram = "scram-sha-256",
        Unencrypted = "false",
    }
}

impl Hashing {
    /// The statements that give `role`, which is quoted as `target`, this password.
    pub fn statements(self, role: &str, target: &str, password: &str) -> Result<String> {
        let (preamble, stored) = match self {
            _ if is_hashed(password) => ("", password.to_owned()),
            Self::Md5 => ("", md5(role, password)),
            Self::Scram if password.is_ascii() => {
                let mut salt = [0; 16];
                getrandom::fill(&mut salt).map_err(|problem| error!("no randomness: {problem}"))?;
                ("", scram(password, &salt, SCRAM_ROUNDS))
            }
            // Only the server knows how it normalises other characters.
            Self::Scram => ("SET password_encryption = 'scram-sha-256'; ", password.to_owned()),
            Self::Unencrypted => {
                bail!("PostgreSQL no longer stores unencrypted passwords; change `encrypted`")
            }
        };
        Ok(format!("{preamble}ALTER ROLE {target} PASSWORD {}", literal(&stored)))
    }

    pub fn matches(self, role: &str, password: &str, stored: &str) -> bool {
        match self {
            Self::Md5 if !is_hashed(password) => md5(role, password) == stored,
            Self::Scram if !is_hashed(password) => scram_parameters(stored)
                .is_some_and(|(salt, rounds)| scram(password, &salt, rounds) == stored),
            _ => password == stored,
        }
    }
}

fn is_hashed(password: &str) -> bool {
    let is_digest =
        |rest: &str| rest.len() == 32 && rest.bytes().all(|byte| byte.is_ascii_hexdigit());
    password.starts_with(SCRAM_PREFIX) || password.strip_prefix("md5").is_some_and(is_digest)
}

fn md5(role: &str, password: &str) -> String {
    format!("md5{}", Algorithm::Md5.hex(format!("{password}{role}")))
}

fn scram_parameters(stored: &str) -> Option<(Vec<u8>, NonZeroU32)> {
    let (rounds, salt) = stored.strip_prefix(SCRAM_PREFIX)?.split_once('$')?.0.split_once(':')?;
    Some((BASE64_STANDARD.decode(salt).ok()?, rounds.parse().ok()?))
}

/// The verifier of RFC 5803.
fn scram(password: &str, salt: &[u8], rounds: NonZeroU32) -> String {
    let mut salted = [0; 32];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, salt, password.as_bytes(), &mut salted);
    let key = hmac::Key::new(hmac::HMAC_SHA256, &salted);
    format!(
        "{SCRAM_PREFIX}{rounds}:{}${}:{}",
        BASE64_STANDARD.encode(salt),
        BASE64_STANDARD.encode(Algorithm::Sha256.raw(hmac::sign(&key, b"Client Key"))),
        BASE64_STANDARD.encode(hmac::sign(&key, b"Server Key")),
    )
}
