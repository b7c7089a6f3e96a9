//! Hashing passwords as `crypt(3)` does.

use brine_function::prelude::*;
use pwhash::{bcrypt, md5_crypt, sha256_crypt, sha512_crypt, unix, unix_crypt};

choice! {
    pub enum Algorithm {
        Sha512 = "sha512",
        Sha256 = "sha256",
        Blowfish = "blowfish",
        Md5 = "md5",
        Des = "crypt",
    }
}

/// Without a salt, a random one is used.
pub fn hash(password: &str, salt: Option<&str>, algorithm: Algorithm) -> Result<String> {
    let hashed = match salt {
        Some(salt) => {
            let prefix = match algorithm {
                Algorithm::Sha512 => "$6$",
                Algorithm::Sha256 => "$5$",
                Algorithm::Blowfish => "$2b$",
                Algorithm::Md5 => "$1$",
                Algorithm::Des => "",
            };
            unix::crypt(password, &format!("{prefix}{salt}"))
        }
        None => with_random_salt(password, algorithm),
    };
    hashed.explain(|| format!("cannot hash the password with {algorithm}; check the salt"))
}

#[expect(
    deprecated,
    reason = "the user chooses the algorithm, and old machines need the weak ones"
)]
fn with_random_salt(password: &str, algorithm: Algorithm) -> pwhash::Result<String> {
    match algorithm {
        Algorithm::Sha512 => sha512_crypt::hash(password),
        Algorithm::Sha256 => sha256_crypt::hash(password),
        Algorithm::Blowfish => bcrypt::hash(password),
        Algorithm::Md5 => md5_crypt::hash(password),
        Algorithm::Des => unix_crypt::hash(password),
    }
}

/// Hashes with the algorithm and salt of the `current` hash where it can, so that the same password gives the same hash.
pub fn rehash(password: &str, current: &str) -> Result<String> {
    let current = current.trim_start_matches('!');
    // Anything else is no hash, or DES, which reads only eight characters.
    let again = current.starts_with('$').then(|| unix::crypt(password, current).ok());
    again.flatten().map_or_else(|| hash(password, None, Algorithm::Sha512), Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_hash_keeps_its_salt() {
        let first = rehash("open sesame", "!").unwrap();
        assert!(first.starts_with("$6$"));
        assert_eq!(rehash("open sesame", &format!("!{first}")).unwrap(), first);
        assert_ne!(rehash("another", &first).unwrap(), first);
    }

    #[test]
    fn an_unknown_kind_of_hash_is_replaced() {
        assert!(rehash("open sesame", "$y$j9T$salt$hash").unwrap().starts_with("$6$"));
    }
}
