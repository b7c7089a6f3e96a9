//! Digests, base64 and signatures.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_formats::text::{from_base64, to_base64_lines};
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::WholeFile;
use hmac::{Hmac, KeyInit, Mac};

pub const MODULE: Module = Module {
    name: "hashutil",
    doc: "Digests, base64 and HMAC signatures.",
    functions: &[
        BASE64_B64DECODE,
        BASE64_B64ENCODE,
        BASE64_DECODEFILE,
        BASE64_ENCODEFILE,
        BASE64_ENCODESTRING,
        DIGEST,
        DIGEST_FILE,
        GITHUB_SIGNATURE,
        HMAC_COMPUTE,
        HMAC_SIGNATURE,
        MD5_DIGEST,
        SHA256_DIGEST,
        SHA512_DIGEST,
    ],
    states: &[],
};

/// Bytes, or the bytes of text.
pub struct Octets(pub Vec<u8>);

impl FromValue for Octets {
    const EXPECTED: &'static str = "text or bytes";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value.as_bytes() {
            Some(bytes) => Ok(Self(bytes.to_vec())),
            None => value.parse().map(String::into_bytes).map(Self),
        }
    }
}

/// Returns the digest of a text in hexadecimal.
#[function]
pub fn digest(
    /// The text.
    instr: Octets,
    /// The hash function.
    #[arg(default = "md5")]
    checksum: Str,
) -> Result<String> {
    Ok(Algorithm::named(&checksum)?.hex(instr.0))
}

/// Returns the digest of a file in hexadecimal.
#[function]
pub fn digest_file(
    /// The file.
    infile: PathBuf,
    /// The hash function.
    #[arg(default = "md5")]
    checksum: Str,
) -> Result<String> {
    Algorithm::named(&checksum)?.hex_of_file(&infile)
}

/// Returns the MD5 digest of a text.
#[function]
pub fn md5_digest(
    /// The text.
    instr: Octets,
) -> String {
    Algorithm::Md5.hex(instr.0)
}

/// Returns the SHA-256 digest of a text.
#[function]
pub fn sha256_digest(
    /// The text.
    instr: Octets,
) -> String {
    Algorithm::Sha256.hex(instr.0)
}

/// Returns the SHA-512 digest of a text.
#[function]
pub fn sha512_digest(
    /// The text.
    instr: Octets,
) -> String {
    Algorithm::Sha512.hex(instr.0)
}

/// Returns a text in base64, on one line.
#[function]
pub fn base64_b64encode(
    /// The text.
    instr: Octets,
) -> String {
    STANDARD.encode(instr.0)
}

/// Returns a text in base64, in lines of 76 characters.
#[function]
pub fn base64_encodestring(
    /// The text.
    instr: Octets,
) -> String {
    to_base64_lines(&instr.0)
}

/// Returns a file's content in base64, in lines of 76 characters.
#[function]
pub fn base64_encodefile(
    /// The file.
    fname: PathBuf,
) -> Result<String> {
    Ok(to_base64_lines(&crate::read(&fname)?))
}

/// Returns the text or bytes that base64 stands for.
#[function(alias = "base64_decodestring")]
pub fn base64_b64decode(
    /// The base64.
    instr: Octets,
) -> Result<Value> {
    Ok(Value::text_or_bytes(&from_base64(&instr.0)?))
}

/// Writes what base64 stands for to a file.
#[function]
pub fn base64_decodefile(
    cx: &Context,
    /// The base64.
    instr: Octets,
    /// The file to write.
    outfile: PathBuf,
) -> Result<bool> {
    WholeFile::at(&outfile).umask(cx.scope().umask).write(from_base64(&instr.0)?)?;
    cx.machine_changed();
    Ok(true)
}

#[derive(Args)]
pub struct Signed {
    /// The message.
    string: Octets,
    /// The key.
    shared_secret: Octets,
}

impl Signed {
    fn mac<M: Mac + KeyInit>(&self) -> Result<M> {
        Ok(M::new_from_slice(&self.shared_secret.0)?.chain_update(&self.string.0))
    }

    /// In constant time.
    fn has_signature<M: Mac + KeyInit>(&self, signature: Option<Vec<u8>>) -> Result<bool> {
        Ok(self.mac::<M>()?.verify_slice(&signature.unwrap_or_default()).is_ok())
    }
}

/// Returns a message's HMAC-SHA256 in hexadecimal.
#[function]
pub fn hmac_compute(#[arg(flatten)] signed: Signed) -> Result<String> {
    Ok(hex::encode(signed.mac::<Hmac<sha2::Sha256>>()?.finalize().into_bytes()))
}

/// Tells whether a message has an HMAC-SHA256.
#[function]
pub fn hmac_signature(
    #[arg(flatten)] signed: Signed,
    /// The signature, in base64.
    challenge_hmac: Octets,
) -> Result<bool> {
    signed.has_signature::<Hmac<sha2::Sha256>>(STANDARD.decode(challenge_hmac.0).ok())
}

/// Tells whether a message has the signature that a GitHub webhook sent.
#[function]
pub fn github_signature(
    #[arg(flatten)] signed: Signed,
    /// The signature, as `sha1=HEX` or `sha256=HEX`.
    challenge_hmac: Str,
) -> Result<bool> {
    match challenge_hmac.split_once('=').map(|(name, digits)| (name, hex::decode(digits).ok())) {
        Some(("sha1", signature)) => signed.has_signature::<Hmac<sha1::Sha1>>(signature),
        Some(("sha256", signature)) => signed.has_signature::<Hmac<sha2::Sha256>>(signature),
        Some(("sha512", signature)) => signed.has_signature::<Hmac<sha2::Sha512>>(signature),
        _ => bail!("the signature must start with `sha1=`, `sha256=` or `sha512=`"),
    }
}
