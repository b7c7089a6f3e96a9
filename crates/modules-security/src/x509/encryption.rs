//! Private keys under a passphrase: PBES2 of RFC 8018, with AES.

use std::num::NonZeroU32;

use aws_lc_rs::cipher::{
    self, DecryptionContext, EncryptionContext, PaddedBlockDecryptingKey, PaddedBlockEncryptingKey,
    UnboundCipherKey,
};
use aws_lc_rs::iv::FixedLength;
use aws_lc_rs::pbkdf2;
use brine_function::prelude::*;

use super::der::{self, Element, OCTET_STRING, SEQUENCE, oid, sequence, tagged};

const PBES2: &str = "1.2.840.113549.1.5.13";
const PBKDF2: &str = "1.2.840.113549.1.5.12";
const HMAC_SHA256: &str = "1.2.840.113549.2.9";
const AES_256_CBC: &str = "2.16.840.1.101.3.4.1.42";
const ROUNDS: NonZeroU32 = NonZeroU32::MIN.saturating_add(99_999);

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|problem| error!("no randomness: {problem}"))?;
    Ok(bytes)
}

/// Every plain format starts with a version number instead.
pub fn is_encrypted(key: &[u8]) -> bool {
    Element::parse(key)
        .and_then(|key| key.child(0)?.child(0))
        .is_some_and(|scheme| scheme.dotted().starts_with("1.2.840.113549.1."))
}

pub fn encrypt(pkcs8: &[u8], passphrase: &str) -> Result<Vec<u8>> {
    let (salt, iv, mut key, mut data) = (random::<16>()?, random::<16>()?, [0; 32], pkcs8.to_vec());
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, &salt, passphrase.as_bytes(), &mut key);
    UnboundCipherKey::new(&cipher::AES_256, &key)
        .and_then(PaddedBlockEncryptingKey::cbc_pkcs7)
        .and_then(|key| {
            key.less_safe_encrypt(&mut data, EncryptionContext::Iv128(FixedLength::from(iv)))
        })
        .map_err(|_| error!("cannot encrypt the key"))?;
    let stretching = sequence(&[
        &tagged(OCTET_STRING, salt),
        &der::integer(ROUNDS.get()),
        &sequence(&[&oid(HMAC_SHA256)?, &der::NULL]),
    ]);
    let parameters = sequence(&[
        &sequence(&[&oid(PBKDF2)?, &stretching]),
        &sequence(&[&oid(AES_256_CBC)?, &tagged(OCTET_STRING, iv)]),
    ]);
    Ok(sequence(&[&sequence(&[&oid(PBES2)?, &parameters]), &tagged(OCTET_STRING, data)]))
}

/// `None` for a wrong passphrase or an unknown scheme.
pub fn decrypt(encrypted: &[u8], passphrase: &str) -> Option<Vec<u8>> {
    let whole = Element::parse(encrypted)?;
    let parameters = whole.child(0)?.child(1)?;
    let (stretching, scheme) = (parameters.child(0)?.child(1)?, parameters.child(1)?);
    let hash = match stretching
        .find(SEQUENCE)
        .and_then(|hash| hash.child(0))
        .map(Element::dotted)
        .as_deref()
    {
        None | Some("1.2.840.113549.2.7") => pbkdf2::PBKDF2_HMAC_SHA1,
        Some(HMAC_SHA256) => pbkdf2::PBKDF2_HMAC_SHA256,
        Some("1.2.840.113549.2.11") => pbkdf2::PBKDF2_HMAC_SHA512,
        Some(_) => return None,
    };
    let (algorithm, mut key) = match scheme.child(0)?.dotted().as_str() {
        "2.16.840.1.101.3.4.1.2" => (&cipher::AES_128, vec![0; 16]),
        AES_256_CBC => (&cipher::AES_256, vec![0; 32]),
        _ => return None,
    };
    let rounds = NonZeroU32::new(stretching.child(1)?.number().try_into().ok()?)?;
    pbkdf2::derive(hash, rounds, stretching.child(0)?.content, passphrase.as_bytes(), &mut key);
    let iv = DecryptionContext::Iv128(FixedLength::try_from(scheme.child(1)?.content).ok()?);
    let key = UnboundCipherKey::new(algorithm, &key)
        .and_then(PaddedBlockDecryptingKey::cbc_pkcs7)
        .ok()?;
    Some(key.decrypt(&mut whole.child(1)?.content.to_vec(), iv).ok()?.to_vec())
}
