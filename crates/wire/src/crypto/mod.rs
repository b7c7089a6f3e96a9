//! Salt's cryptography: RSA to sign in, and AES with an HMAC for everything after.

mod keys;
mod pem;
#[allow(unsafe_code)]
mod rsa;
mod seal;

use brine_diagnostic::{Explain, Result};
use brine_value::choice;

pub use keys::{PrivateKey, PublicKey};
pub use pem::{fingerprint, normalised};
pub use seal::SealKey;

choice! {
    #[derive(Default)]
    pub enum Encryption {
        #[default]
        OaepSha1 = "OAEP-SHA1",
        OaepSha224 = "OAEP-SHA224",
    }
}

choice! {
    #[derive(Default)]
    pub enum Signing {
        #[default]
        Pkcs1Sha1 = "PKCS1v15-SHA1",
        Pkcs1Sha224 = "PKCS1v15-SHA224",
    }
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).ok().explain(|| "the kernel gives no random bytes")?;
    Ok(bytes)
}

/// 32 hexadecimal digits, which tie a reply to its request.
pub fn nonce() -> Result<String> {
    random::<16>().map(hex::encode)
}

/// Compares secrets in a time that does not depend on where they differ.
pub fn same_secret(left: &[u8], right: &[u8]) -> bool {
    aws_lc_rs::constant_time::verify_slices_are_equal(left, right).is_ok()
}
