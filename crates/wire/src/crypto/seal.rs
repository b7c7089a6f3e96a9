//! Sealed messages: AES-192-CBC, then HMAC-SHA256 over the result.

use aws_lc_rs::cipher::{
    AES_192, DecryptionContext, EncryptionContext, PaddedBlockDecryptingKey,
    PaddedBlockEncryptingKey, UnboundCipherKey,
};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result};
use brine_value::Value;
use serde::{Deserialize, Serialize};

use super::random;
use crate::{pack, unpack};

const AES_BYTES: usize = 24;
const KEY_BYTES: usize = AES_BYTES + 32;
/// Starts every plaintext, for historical reasons; what follows is msgpack.
const MARK: &[u8] = b"pickle::";

/// Has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SealKey([u8; KEY_BYTES]);

impl SealKey {
    pub fn generate() -> Result<Self> {
        random().map(Self)
    }

    /// From base64, which is the form that RSA wraps and files hold.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let bytes = BASE64_STANDARD.decode(text.trim_ascii()).ok();
        bytes
            .and_then(|bytes| bytes.try_into().ok())
            .map(Self)
            .explain(|| "a key is not 56 bytes of base64")
    }

    pub fn text(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    /// `nonce` is the request's in a reply, and otherwise empty.
    pub fn seal(&self, nonce: &str, message: &Value) -> Result<Vec<u8>> {
        self.seal_packed(nonce, &pack(message)?)
    }

    pub fn open(&self, nonce: &str, sealed: &[u8]) -> Result<Value> {
        unpack(&self.open_packed(nonce, sealed)?)
    }

    pub fn seal_packed(&self, nonce: &str, packed: &[u8]) -> Result<Vec<u8>> {
        let iv: [u8; 16] = random()?;
        let mut body = [MARK, nonce.as_bytes(), packed].concat();
        PaddedBlockEncryptingKey::cbc_pkcs7(self.cipher()?)?
            .less_safe_encrypt(&mut body, EncryptionContext::Iv128(iv.into()))?;
        let mut sealed = Vec::with_capacity(iv.len() + body.len() + 32);
        sealed.extend_from_slice(&iv);
        sealed.extend_from_slice(&body);
        let tag = hmac::sign(&self.authenticator(), &sealed);
        sealed.extend_from_slice(tag.as_ref());
        Ok(sealed)
    }

    /// Nothing is decrypted until the HMAC has been checked.
    pub fn open_packed(&self, nonce: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let authentic = sealed
            .split_last_chunk::<32>()
            .filter(|(signed, tag)| hmac::verify(&self.authenticator(), signed, *tag).is_ok());
        let (iv, body) = authentic
            .and_then(|(signed, _)| signed.split_first_chunk::<16>())
            .explain(|| "the message is sealed with another key")?;
        let mut body = body.to_vec();
        let plain = PaddedBlockDecryptingKey::cbc_pkcs7(self.cipher()?)?
            .decrypt(&mut body, DecryptionContext::Iv128((*iv).into()))?;
        let packed = plain.strip_prefix(MARK).and_then(|rest| rest.strip_prefix(nonce.as_bytes()));
        let (end, length) =
            (plain.len(), packed.explain(|| "the message answers another request")?.len());
        body.truncate(end);
        body.drain(..end - length);
        Ok(body)
    }

    fn cipher(&self) -> Result<UnboundCipherKey> {
        Ok(UnboundCipherKey::new(&AES_192, &self.0[..AES_BYTES])?)
    }

    fn authenticator(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.0[AES_BYTES..])
    }
}

impl TryFrom<String> for SealKey {
    type Error = brine_diagnostic::Diagnostic;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(text.as_bytes())
    }
}

impl From<SealKey> for String {
    fn from(key: SealKey) -> Self {
        key.text()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_and_nonce_open_an_unchanged_message() {
        let (key, message) = (SealKey::generate().unwrap(), Value::from("hello"));
        let sealed = key.seal("nonce", &message).unwrap();
        assert_eq!(
            SealKey::parse(key.text().as_bytes()).unwrap().open("nonce", &sealed).unwrap(),
            message
        );
        assert!(key.open("other", &sealed).is_err());
        assert!(SealKey::generate().unwrap().open("nonce", &sealed).is_err());
        for index in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[index] ^= 1;
            assert!(
                key.open("nonce", &changed).is_err()
                    && key.open("nonce", &sealed[..index]).is_err()
            );
        }
    }
}
