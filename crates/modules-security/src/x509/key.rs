//! Private and public keys, and signatures.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{
    self as scheme, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair, UnparsedPublicKey,
    VerificationAlgorithm,
};
use brine_function::prelude::*;
use brine_host::digest::Algorithm as Digest;

use super::der::{self, Element, bit_string, oid, sequence};
use super::encryption;
use super::pem::{self, Encoding};

choice! {
    #[derive(Default)]
    pub enum Algorithm {
        #[default]
        Rsa = "rsa",
        Ec = "ec",
        Ed25519 = "ed25519",
    }
}

impl Algorithm {
    pub fn size(self, given: Option<u32>) -> Result<Option<u32>> {
        match (self, given) {
            (Self::Rsa, None) => Ok(Some(2048)),
            (Self::Ec, None) => Ok(Some(256)),
            (Self::Ed25519, Some(_)) => bail!("an ed25519 key takes no `keysize`"),
            _ => Ok(given),
        }
    }
}

pub struct SignatureScheme {
    pub oid: &'static str,
    pub name: &'static str,
    algorithm: Algorithm,
    pub digest: Option<Digest>,
}

impl SignatureScheme {
    const ALL: [Self; 8] = [
        Self::new(
            "1.2.840.113549.1.1.5",
            "sha1WithRSAEncryption",
            Algorithm::Rsa,
            Some(Digest::Sha1),
        ),
        Self::new(
            "1.2.840.113549.1.1.11",
            "sha256WithRSAEncryption",
            Algorithm::Rsa,
            Some(Digest::Sha256),
        ),
        Self::new(
            "1.2.840.113549.1.1.12",
            "sha384WithRSAEncryption",
            Algorithm::Rsa,
            Some(Digest::Sha384),
        ),
        Self::new(
            "1.2.840.113549.1.1.13",
            "sha512WithRSAEncryption",
            Algorithm::Rsa,
            Some(Digest::Sha512),
        ),
        Self::new("1.2.840.10045.4.3.2", "ecdsa-with-SHA256", Algorithm::Ec, Some(Digest::Sha256)),
        Self::new("1.2.840.10045.4.3.3", "ecdsa-with-SHA384", Algorithm::Ec, Some(Digest::Sha384)),
        Self::new("1.2.840.10045.4.3.4", "ecdsa-with-SHA512", Algorithm::Ec, Some(Digest::Sha512)),
        Self::new("1.3.101.112", "ed25519", Algorithm::Ed25519, None),
    ];

    const fn new(
        oid: &'static str,
        name: &'static str,
        algorithm: Algorithm,
        digest: Option<Digest>,
    ) -> Self {
        Self { oid, name, algorithm, digest }
    }

    pub fn with_oid(oid: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scheme| scheme.oid == oid)
    }

    pub fn identifier(&self) -> Result<Vec<u8>> {
        Ok(sequence(&[
            &oid(self.oid)?,
            if self.algorithm == Algorithm::Rsa { &der::NULL } else { &[] },
        ]))
    }
}

/// A `SubjectPublicKeyInfo`.
#[derive(Clone, PartialEq, Eq)]
pub struct PublicKey(pub Vec<u8>);

impl PublicKey {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        pem::unwrap(bytes, "PUBLIC KEY")
            .into_iter()
            .map(Self)
            .find(|key| key.algorithm().is_some() && !key.bits().is_empty())
    }

    pub fn pem(&self) -> Value {
        Value::text_or_bytes(&Encoding::Pem.encode("PUBLIC KEY", &self.0))
    }

    fn bits(&self) -> &[u8] {
        Element::parse(&self.0)
            .and_then(|info| info.find(der::BIT_STRING))
            .map_or(&[], Element::bits)
    }

    pub fn identifier(&self) -> Vec<u8> {
        Digest::Sha1.raw(self.bits())
    }

    pub fn algorithm(&self) -> Option<Algorithm> {
        match Element::parse(&self.0)?.child(0)?.child(0)?.dotted().as_str() {
            "1.2.840.113549.1.1.1" => Some(Algorithm::Rsa),
            "1.2.840.10045.2.1" => Some(Algorithm::Ec),
            "1.3.101.112" => Some(Algorithm::Ed25519),
            _ => None,
        }
    }

    pub fn size(&self) -> Option<u32> {
        match self.algorithm()? {
            Algorithm::Rsa => {
                Element::parse(self.bits())?.child(0)?.number().bits().try_into().ok()
            }
            Algorithm::Ec => {
                u32::try_from(self.bits().len() / 2 * 8).ok().map(|size| size.min(521))
            }
            Algorithm::Ed25519 => None,
        }
    }

    /// How this key's private half signs. The library pairs each of the smaller curves with one digest.
    pub fn scheme(&self, asked: Option<Digest>) -> Result<SignatureScheme> {
        let algorithm = self.algorithm().unwrap_or_default();
        let digest = match (algorithm, self.size(), asked) {
            (Algorithm::Ed25519, ..) => None,
            (Algorithm::Ec, Some(384), None | Some(Digest::Sha256)) => Some(Digest::Sha384),
            _ => asked.or(Some(Digest::Sha256)),
        };
        (SignatureScheme::ALL
            .into_iter()
            .find(|scheme| scheme.algorithm == algorithm && scheme.digest == digest))
        .ok_or_else(|| error!("`digest` must be sha256, sha384 or sha512"))
    }

    pub fn verifies(&self, digest: Option<Digest>, message: &[u8], signature: &[u8]) -> bool {
        use Algorithm::{Ec, Ed25519, Rsa};
        use Digest::{Sha1, Sha256, Sha384, Sha512};
        let method: &'static dyn VerificationAlgorithm =
            match (self.algorithm(), self.size(), digest) {
                (Some(Rsa), _, Some(Sha1)) => &scheme::RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY,
                (Some(Rsa), _, Some(Sha256)) => &scheme::RSA_PKCS1_2048_8192_SHA256,
                (Some(Rsa), _, Some(Sha384)) => &scheme::RSA_PKCS1_2048_8192_SHA384,
                (Some(Rsa), _, Some(Sha512)) => &scheme::RSA_PKCS1_2048_8192_SHA512,
                (Some(Ec), Some(256), Some(Sha256)) => &scheme::ECDSA_P256_SHA256_ASN1,
                (Some(Ec), Some(256), Some(Sha384)) => &scheme::ECDSA_P256_SHA384_ASN1,
                (Some(Ec), Some(256), Some(Sha512)) => &scheme::ECDSA_P256_SHA512_ASN1,
                (Some(Ec), Some(384), Some(Sha256)) => &scheme::ECDSA_P384_SHA256_ASN1,
                (Some(Ec), Some(384), Some(Sha384)) => &scheme::ECDSA_P384_SHA384_ASN1,
                (Some(Ec), Some(384), Some(Sha512)) => &scheme::ECDSA_P384_SHA512_ASN1,
                (Some(Ec), Some(521), Some(Sha256)) => &scheme::ECDSA_P521_SHA256_ASN1,
                (Some(Ec), Some(521), Some(Sha384)) => &scheme::ECDSA_P521_SHA384_ASN1,
                (Some(Ec), Some(521), Some(Sha512)) => &scheme::ECDSA_P521_SHA512_ASN1,
                (Some(Ed25519), ..) => &scheme::ED25519,
                _ => return false,
            };
        UnparsedPublicKey::new(method, self.bits()).verify(message, signature).is_ok()
    }
}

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
