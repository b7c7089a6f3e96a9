//! Filters that hash and encode.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_diagnostic::Result;
use brine_formats::text;
use brine_host::digest::Algorithm;
use brine_jinja::{Args, Object};
use brine_value::Value;
use hmac::{Hmac, KeyInit, Mac};

use super::expect_bytes;

/// The namespace of Salt's name-based UUIDs.
const UUID_NAMESPACE: u128 = 0x9163_3ebf_1c86_5e33_935a_2806_1f4b_480e;

pub fn hex(algorithm: Algorithm, value: &Object) -> Result<Object> {
    Ok(algorithm.hex(expect_bytes(value)?).into())
}

pub fn base64_encode(value: &Object) -> Result<Object> {
    Ok(STANDARD.encode(expect_bytes(value)?).into())
}

pub fn base64_decode(value: &Object) -> Result<Object> {
    Ok(Value::text_or_bytes(&text::from_base64(expect_bytes(value)?)?).into())
}

/// Whether a signature, in base64, is the message's.
pub fn hmac(value: Object, args: Args) -> Result<Object> {
    let ([secret, challenge], []) = args.bind(["shared_secret", "challenge_hmac"], [])?;
    let (signer, claimed) = (signer(&value, &secret)?, STANDARD.decode(expect_bytes(&challenge)?));
    Ok(claimed.is_ok_and(|claimed| signer.verify_slice(&claimed).is_ok()).into())
}

pub fn hmac_compute(value: Object, args: Args) -> Result<Object> {
    Ok(hex::encode(signer(&value, &args.one("shared_secret")?)?.finalize().into_bytes()).into())
}

fn signer(message: &Object, secret: &Object) -> Result<Hmac<sha2::Sha256>> {
    Ok(Hmac::new_from_slice(expect_bytes(secret)?)?.chain_update(expect_bytes(message)?))
}

/// A version 5 UUID.
pub fn uuid(value: &Object) -> Result<Object> {
    let digest =
        Algorithm::Sha1.raw([&UUID_NAMESPACE.to_be_bytes(), expect_bytes(value)?].concat());
    let bits = digest.iter().take(16).fold(0, |bits, byte| bits << 8 | u128::from(*byte));
    let (version, variant) = (5 << 76, 2 << 62);
    let mut text = format!("{:032x}", bits & !(0xf << 76 | 3 << 62) | version | variant);
    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
    Ok(text.into())
}
