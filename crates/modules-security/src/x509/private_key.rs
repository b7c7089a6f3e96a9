//! Making, reading and writing private keys, and signing with them.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{self as scheme, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use brine_function::prelude::*;
use brine_host::digest::Algorithm as Digest;

use super::der::{bit_string, sequence};
use super::encryption;
use super::key::{Algorithm, PublicKey, SignatureScheme};
use super::pem::{self, Encoding};

pub enum PrivateKey {
    Rsa(RsaKeyPair),
    Ec(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

/// Why a private key cannot be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unreadable {
    Passphrase,
    Format,
}

impl From<Unreadable> for Diagnostic {
    fn from(reason: Unreadable) -> Self {
        match reason {
            Unreadable::Passphrase => error!(
                "the private key's passphrase is missing or wrong, or it is not PKCS#8 with AES"
            ),
            Unreadable::Format => error!(
                "it is not a private key: RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519"
            ),
        }
    }
}

impl PrivateKey {
    pub fn generate(algorithm: Algorithm, size: Option<u32>) -> Result<Self> {
        let rsa = |size| RsaKeyPair::generate(size).map(Self::Rsa);
        let ec = |curve| EcdsaKeyPair::generate(curve).map(Self::Ec);
        match (algorithm, algorithm.size(size)?) {
            (Algorithm::Rsa, Some(2048)) => rsa(KeySize::Rsa2048),
            (Algorithm::Rsa, Some(3072)) => rsa(KeySize::Rsa3072),
            (Algorithm::Rsa, Some(4096)) => rsa(KeySize::Rsa4096),
            (Algorithm::Rsa, Some(8192)) => rsa(KeySize::Rsa8192),
            (Algorithm::Rsa, _) => bail!("an RSA `keysize` must be 2048, 3072, 4096 or 8192"),
            (Algorithm::Ec, Some(256)) => ec(&scheme::ECDSA_P256_SHA256_ASN1_SIGNING),
            (Algorithm::Ec, Some(384)) => ec(&scheme::ECDSA_P384_SHA384_ASN1_SIGNING),
            (Algorithm::Ec, Some(521)) => ec(&scheme::ECDSA_P521_SHA512_ASN1_SIGNING),
            (Algorithm::Ec, _) => bail!("an EC `keysize` must be 256, 384 or 521"),
            (Algorithm::Ed25519, _) => Ed25519KeyPair::generate().map(Self::Ed25519),
        }
        .map_err(|_| error!("cannot generate the key"))
    }

    pub fn load(source: &Value, passphrase: Option<&str>) -> Result<Self> {
        Ok(Self::parse(&pem::load(source)?, passphrase)?.0)
    }

    /// Also tells whether the key was encrypted.
    pub fn parse(bytes: &[u8], passphrase: Option<&str>) -> Result<(Self, bool), Unreadable> {
        if pem::blocks(bytes).iter().any(|block| !block.headers.is_empty()) {
            return Err(Unreadable::Passphrase);
        }
        let der = pem::unwrap(bytes, "PRIVATE KEY").into_iter().next().ok_or(Unreadable::Format)?;
        if !encryption::is_encrypted(&der) {
            return Self::from_der(&der).map(|key| (key, false)).ok_or(Unreadable::Format);
        }
        let key = passphrase
            .and_then(|passphrase| Self::from_der(&encryption::decrypt(&der, passphrase)?));
        key.map(|key| (key, true)).ok_or(Unreadable::Passphrase)
    }

    fn from_der(der: &[u8]) -> Option<Self> {
        let curves = [
            &scheme::ECDSA_P256_SHA256_ASN1_SIGNING,
            &scheme::ECDSA_P384_SHA384_ASN1_SIGNING,
            &scheme::ECDSA_P521_SHA512_ASN1_SIGNING,
        ];
        (RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).map(Self::Rsa).ok())
            .or_else(|| {
                curves
                    .into_iter()
                    .find_map(|curve| EcdsaKeyPair::from_private_key_der(curve, der).ok())
                    .map(Self::Ec)
            })
            .or_else(|| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).map(Self::Ed25519).ok())
    }

    pub fn encode(&self, encoding: Encoding, passphrase: Option<&str>) -> Result<Vec<u8>> {
        let pkcs8 = match self {
            Self::Rsa(key) => key.as_der().map(|der| der.as_ref().to_vec()),
            Self::Ec(key) => key.to_pkcs8v1().map(|der| der.as_ref().to_vec()),
            Self::Ed25519(key) => key.to_pkcs8v1().map(|der| der.as_ref().to_vec()),
        }
        .map_err(|_| error!("cannot encode the key"))?;
        Ok(match passphrase {
            Some(passphrase) => {
                encoding.encode("ENCRYPTED PRIVATE KEY", &encryption::encrypt(&pkcs8, passphrase)?)
            }
            None => encoding.encode("PRIVATE KEY", &pkcs8),
        })
    }

    pub fn public(&self) -> Result<PublicKey> {
        let info = match self {
            Self::Rsa(key) => key.public_key().as_der(),
            Self::Ec(key) => key.public_key().as_der(),
            Self::Ed25519(key) => key.public_key().as_der(),
        };
        info.map(|der| PublicKey(der.as_ref().to_vec()))
            .map_err(|_| error!("cannot encode the public key"))
    }

    /// Wraps `body` with its signature, as certificates and requests are.
    pub fn seal(&self, method: &SignatureScheme, body: &[u8]) -> Result<Vec<u8>> {
        let signature = self
            .sign(method.digest, body)
            .map_err(|_| error!("Brine cannot sign with {} and this key", method.name))?;
        Ok(sequence(&[body, &method.identifier()?, &bit_string(&signature)]))
    }

    fn sign(&self, digest: Option<Digest>, message: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let random = SystemRandom::new();
        match self {
            Self::Rsa(key) => {
                let padding = match digest {
                    Some(Digest::Sha256) => &scheme::RSA_PKCS1_SHA256,
                    Some(Digest::Sha384) => &scheme::RSA_PKCS1_SHA384,
                    Some(Digest::Sha512) => &scheme::RSA_PKCS1_SHA512,
                    _ => return Err(Unspecified),
                };
                let mut signature = vec![0; key.public_modulus_len()];
                key.sign(padding, &random, message, &mut signature).map(|()| signature)
            }
            Self::Ec(key) => {
                let methods = match digest {
                    Some(Digest::Sha256) => vec![
                        &scheme::ECDSA_P256_SHA256_ASN1_SIGNING,
                        &scheme::ECDSA_P521_SHA256_ASN1_SIGNING,
                    ],
                    Some(Digest::Sha384) => vec![
                        &scheme::ECDSA_P384_SHA384_ASN1_SIGNING,
                        &scheme::ECDSA_P521_SHA384_ASN1_SIGNING,
                    ],
                    _ => vec![&scheme::ECDSA_P521_SHA512_ASN1_SIGNING],
                };
                let key = methods
                    .into_iter()
                    .find_map(|method| key.with_algorithm(method).ok())
                    .ok_or(Unspecified)?;
                Ok(key.sign(&random, message)?.as_ref().to_vec())
            }
            Self::Ed25519(key) => Ok(key.try_sign(message)?.as_ref().to_vec()),
        }
    }
}
