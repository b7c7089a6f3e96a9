//! Public keys, and the schemes of signatures.

use aws_lc_rs::signature::{self as scheme, UnparsedPublicKey, VerificationAlgorithm};
use brine_function::prelude::*;
use brine_host::digest::Algorithm as Digest;

use super::der::{self, Element, oid, sequence};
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
