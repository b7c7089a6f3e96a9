//! RSA keys, their files, and the operations that Salt uses them for.

use std::path::Path;

use brine_diagnostic::{Explain, Result, bail};
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, WholeFile, read_if_exists};

use super::rsa::{Hash, Rsa};
use super::{Encryption, Signing, pem};

const KEY_BITS: std::ops::RangeInclusive<usize> = 2048..=8192;
/// The DER of "this is an RSA key".
const RSA_ALGORITHM: [u8; 15] =
    [0x30, 0x0d, 0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x01, 0x05, 0x00];

pub struct PrivateKey(Rsa);

pub struct PublicKey(Rsa);

impl PrivateKey {
    pub fn generate(bits: u16) -> Result<Self> {
        if !KEY_BITS.contains(&bits.into()) {
            bail!("a key must have from {} to {} bits", KEY_BITS.start(), KEY_BITS.end());
        }
        Rsa::generate(bits).map(Self).explain(|| "cannot generate an RSA key")
    }

    pub fn parse(pem: &str) -> Result<Self> {
        let (label, der) = pem::decode(pem)?;
        let key = if label == "RSA PRIVATE KEY" {
            Rsa::from_pkcs1_private(&der)
        } else {
            Rsa::from_pkcs8(&der)
        };
        key.map(Self).explain(|| "it is not an RSA private key")
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        read_key(path, Self::parse)
    }

    /// Reads `NAME.pem` in `folder`, first making it and `NAME.pub` if they are missing.
    pub fn read_or_create(folder: &Path, name: &str, bits: u16) -> Result<Self> {
        let (private, public) =
            (folder.join(format!("{name}.pem")), folder.join(format!("{name}.pub")));
        if let Some(key) = Self::read(&private)?.filter(|_| public.exists()) {
            return Ok(key);
        }
        NewFolders::default().mode(Mode::new(0o700)).create(folder)?;
        // A daemon and a command may both start for the first time, and must end up with the same key.
        let lock = std::fs::File::open(folder)?;
        lock.lock()?;
        let key = match Self::read(&private)? {
            Some(key) => key,
            None => {
                let key = Self::generate(bits)?;
                WholeFile::at(&private).mode(Mode::new(0o400)).write(key.to_pem()?)?;
                key
            }
        };
        WholeFile::at(&public).mode(Mode::new(0o644)).write(key.public_pem()?)?;
        Ok(key)
    }

    /// As PKCS#1, which provisioning tools expect.
    pub fn to_pem(&self) -> Result<String> {
        Ok(pem::encode(
            "RSA PRIVATE KEY",
            &self.0.to_pkcs1_private().explain(|| "cannot encode the key")?,
        ))
    }

    pub fn public_pem(&self) -> Result<String> {
        let key = self.0.to_pkcs1_public().explain(|| "cannot encode the key")?;
        let bits = long_der(0x03, &[&[0], key.as_slice()].concat())?;
        Ok(pem::encode("PUBLIC KEY", &long_der(0x30, &[RSA_ALGORITHM.as_slice(), &bits].concat())?))
    }

    pub fn decrypt(&self, algorithm: Encryption, message: &[u8]) -> Result<Vec<u8>> {
        self.0
            .decrypt(algorithm.into(), message)
            .explain(|| "the message is encrypted for another key")
    }

    pub fn sign(&self, algorithm: Signing, message: &[u8]) -> Result<Vec<u8>> {
        let (hash, digest) = digest(algorithm, message);
        self.0.sign(hash, &digest).explain(|| "cannot sign")
    }

    /// Signs a short message itself, with the padding of ANSI X9.31.
    pub fn sign_x931(&self, message: &[u8]) -> Result<Vec<u8>> {
        let signed = || {
            let signature = self.0.sign_raw(&x931_block(self.0.size(), message)?)?;
            Some(subtract(&self.0.modulus()?, &signature).min(signature))
        };
        signed().explain(|| "cannot sign")
    }
}

impl PublicKey {
    pub fn parse(pem: &str) -> Result<Self> {
        let (label, der) = pem::decode(pem)?;
        let key = if label == "RSA PUBLIC KEY" {
            Rsa::from_pkcs1_public(&der)
        } else {
            Rsa::from_spki(&der)
        };
        // The upper bound keeps a stranger from choosing how much work a sign-in costs.
        let usable = key.filter(|key| KEY_BITS.contains(&(key.size() * 8)));
        usable.map(Self).explain(|| {
            format!(
                "it is not an RSA public key of {} to {} bits",
                KEY_BITS.start(),
                KEY_BITS.end()
            )
        })
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        read_key(path, Self::parse)
    }

    pub fn encrypt(&self, algorithm: Encryption, message: &[u8]) -> Result<Vec<u8>> {
        self.0.encrypt(algorithm.into(), message).explain(|| "cannot encrypt for this key")
    }

    pub fn verifies(&self, algorithm: Signing, message: &[u8], signature: &[u8]) -> bool {
        let (hash, digest) = digest(algorithm, message);
        self.0.verify(hash, &digest, signature).is_some()
    }

    pub fn verifies_x931(&self, message: &[u8], signature: &[u8]) -> bool {
        let verified = || {
            let (block, recovered) =
                (x931_block(self.0.size(), message)?, self.0.recover_raw(signature)?);
            Some(recovered == block || subtract(&self.0.modulus()?, &recovered) == block)
        };
        verified().unwrap_or(false)
    }
}

fn read_key<K>(path: &Path, parse: fn(&str) -> Result<K>) -> Result<Option<K>> {
    let key = read_if_exists(path)?.map(|pem| parse(&String::from_utf8_lossy(&pem)));
    key.transpose().explain(|| format!("cannot use the key {}", path.display()))
}

impl From<Encryption> for Hash {
    fn from(algorithm: Encryption) -> Self {
        match algorithm {
            Encryption::OaepSha1 => Self::Sha1,
            Encryption::OaepSha224 => Self::Sha224,
        }
    }
}

fn digest(algorithm: Signing, message: &[u8]) -> (Hash, Vec<u8>) {
    match algorithm {
        Signing::Pkcs1Sha1 => (Hash::Sha1, Algorithm::Sha1.raw(message)),
        Signing::Pkcs1Sha224 => (Hash::Sha224, Algorithm::Sha224.raw(message)),
    }
}

fn x931_block(size: usize, message: &[u8]) -> Option<Vec<u8>> {
    Some(
        [
            &[0x6b],
            vec![0xbb; size.checked_sub(message.len() + 3)?].as_slice(),
            &[0xba],
            message,
            &[0xcc],
        ]
        .concat(),
    )
}

/// Of big-endian numbers of equal length, the first being the larger.
fn subtract(larger: &[u8], smaller: &[u8]) -> Vec<u8> {
    let (mut difference, mut borrow) = (larger.to_vec(), false);
    for (digit, taken) in difference.iter_mut().zip(smaller).rev() {
        (*digit, borrow) = digit.borrowing_sub(*taken, borrow);
    }
    difference
}

/// A DER element of 256 to 65,535 bytes, which every allowed key is.
fn long_der(tag: u8, content: &[u8]) -> Result<Vec<u8>> {
    Ok([&[tag, 0x82], u16::try_from(content.len())?.to_be_bytes().as_slice(), content].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_survives_its_files_and_does_each_operation() {
        let private =
            PrivateKey::parse(&PrivateKey::generate(2048).unwrap().to_pem().unwrap()).unwrap();
        let public = PublicKey::parse(&private.public_pem().unwrap()).unwrap();
        for algorithm in [Encryption::OaepSha1, Encryption::OaepSha224] {
            assert_eq!(
                private.decrypt(algorithm, &public.encrypt(algorithm, b"secret").unwrap()).unwrap(),
                b"secret"
            );
        }
        let signature = private.sign(Signing::Pkcs1Sha224, b"message").unwrap();
        assert!(public.verifies(Signing::Pkcs1Sha224, b"message", &signature));
        assert!(!public.verifies(Signing::Pkcs1Sha1, b"message", &signature));
        for byte in 0..8 {
            let signature = private.sign_x931(&[byte]).unwrap();
            assert!(
                public.verifies_x931(&[byte], &signature)
                    && !public.verifies_x931(b"salt", &signature)
            );
        }
    }
}
