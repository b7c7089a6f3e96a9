//! Hashes by name, of bytes, readers and files.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use brine_diagnostic::{Explain, Result};
use brine_value::{Value, choice};
use sha2::Digest;

const READ_BUFFER: usize = 128 * 1024;

choice! {
    /// A hash function, under the name that Salt gives it.
    pub enum Algorithm {
        Md5 = "md5",
        Sha1 = "sha1",
        Sha224 = "sha224",
        Sha256 = "sha256",
        Sha384 = "sha384",
        Sha512 = "sha512",
    }
}

impl Algorithm {
    pub const ALL: [Self; 6] =
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512];

    pub fn named(name: &str) -> Result<Self> {
        Value::from(name).parse().explain(|| format!("unknown hash type `{name}`"))
    }

    /// The algorithm whose digests have this many hexadecimal digits.
    pub fn with_hex_length(length: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|algorithm| algorithm.hex_length() == length)
    }

    pub fn hex_length(self) -> usize {
        match self {
            Self::Md5 => 32,
            Self::Sha1 => 40,
            Self::Sha224 => 56,
            Self::Sha256 => 64,
            Self::Sha384 => 96,
            Self::Sha512 => 128,
        }
    }

    /// The digest of `bytes`, in lower-case hexadecimal.
    pub fn hex(self, bytes: impl AsRef<[u8]>) -> String {
        hex::encode(self.raw(bytes))
    }

    pub fn raw(self, bytes: impl AsRef<[u8]>) -> Vec<u8> {
        let mut hasher = self.hasher();
        hasher.update(bytes.as_ref());
        hasher.finish()
    }

    pub fn hex_of_reader(self, reader: impl Read) -> io::Result<String> {
        let mut hasher = self.hasher();
        io::copy(&mut BufReader::with_capacity(READ_BUFFER, reader), &mut hasher)?;
        Ok(hasher.finish_hex())
    }

    pub fn hex_of_file(self, path: &Path) -> Result<String> {
        File::open(path)
            .and_then(|file| self.hex_of_reader(file))
            .explain(|| format!("cannot read {}", path.display()))
    }

    pub fn hasher(self) -> Hasher {
        Hasher(match self {
            Self::Md5 => Box::new(md5::Md5::new()),
            Self::Sha1 => Box::new(sha1::Sha1::new()),
            Self::Sha224 => Box::new(sha2::Sha224::new()),
            Self::Sha256 => Box::new(sha2::Sha256::new()),
            Self::Sha384 => Box::new(sha2::Sha384::new()),
            Self::Sha512 => Box::new(sha2::Sha512::new()),
        })
    }
}

/// A digest of content that arrives in pieces.
pub struct Hasher(Box<dyn Running>);

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.feed(bytes);
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.finish()
    }

    pub fn finish_hex(self) -> String {
        hex::encode(self.finish())
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

trait Running: Send {
    fn feed(&mut self, bytes: &[u8]);
    fn finish(self: Box<Self>) -> Vec<u8>;
}

impl<D: Digest + Send> Running for D {
    fn feed(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        self.finalize().to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_are_known_by_name_and_by_length() {
        assert_eq!(Algorithm::named("MD5").unwrap().hex("abc"), "900150983cd24fb0d6963f7d28e17f72");
        for algorithm in Algorithm::ALL {
            let digest = algorithm.hex_of_reader(&b"abc"[..]).unwrap();
            assert_eq!(digest, algorithm.hex("abc"));
            assert_eq!(Algorithm::with_hex_length(digest.len()), Some(algorithm));
        }
    }
}
