//! The hash that a file must have.

use std::path::Path;

use brine_function::{Result, bail, error};
use brine_host::digest::Algorithm;
use brine_value::{Value, map};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub algorithm: Algorithm,
    /// In lower case.
    pub hex: String,
}

/// Which line of a file of hashes is meant, by the names that it may carry, best first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted<'a> {
    pub source_hash_name: Option<&'a str>,
    pub file_name: Option<&'a str>,
    pub source: Option<&'a str>,
    pub algorithm: Option<Algorithm>,
}

impl Checksum {
    /// Reads `sha256=HEX`, or bare digits, whose length tells the algorithm.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, hex) =
            text.split_once('=').map_or((None, text), |(name, hex)| (Some(name), hex));
        let checksum = Self::of_digits(hex.trim()).ok_or_else(|| {
            error!("expected `type=hash`, a hash of a known length, or the path or URL of a file of hashes")
        })?;
        match name.map(|name| Algorithm::named(name.trim())).transpose()? {
            Some(named) if named != checksum.algorithm => {
                bail!(
                    "a {named} hash has {} digits, not {}",
                    named.hex_length(),
                    checksum.hex.len()
                )
            }
            _ => Ok(checksum),
        }
    }

    /// Finds a hash in the output of `sha256sum` and its like. If no line has a wanted name, the first hash.
    pub fn extract(text: &str, wanted: Wanted<'_>) -> Option<Self> {
        let hashed = || {
            text.lines().map(str::trim).filter_map(move |line| {
                let mut hashes =
                    line.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(Self::of_digits);
                Some((
                    line,
                    hashes
                        .find(|hash| wanted.algorithm.is_none_or(|only| only == hash.algorithm))?,
                ))
            })
        };
        let source = wanted.source.and_then(|source| source.split('?').next());
        let exact = wanted.source_hash_name.map(|name| (name, name));
        let by_base_name = [wanted.file_name, source].into_iter().flatten();
        let by_base_name = by_base_name.map(|name| (name, name.rsplit('/').next().unwrap_or(name)));
        exact
            .into_iter()
            .chain(by_base_name)
            .filter(|(_, last)| !last.is_empty())
            .find_map(|(whole, last)| hashed().find(|(line, _)| is_about(line, whole, last)))
            .or_else(|| hashed().next())
            .map(|(_, checksum)| checksum)
    }

    pub fn of_file(algorithm: Algorithm, path: &Path) -> Result<Self> {
        Ok(Self { algorithm, hex: algorithm.hex_of_file(path)? })
    }

    pub fn matches_file(&self, path: &Path) -> Result<bool> {
        Ok(self.algorithm.hex_of_file(path)? == self.hex)
    }

    pub fn verify_file(&self, path: &Path) -> Result<()> {
        match self.algorithm.hex_of_file(path)? {
            found if found == self.hex => Ok(()),
            found => {
                bail!("its {} hash is {found}, but `source_hash` says {}", self.algorithm, self.hex)
            }
        }
    }

    fn of_digits(hex: &str) -> Option<Self> {
        let algorithm = Algorithm::with_hex_length(hex.len())?;
        hex.bytes()
            .all(|digit| digit.is_ascii_hexdigit())
            .then(|| Self { algorithm, hex: hex.to_lowercase() })
    }
}

/// Knows `HASH  name`, `HASH *dir/name`, `name  HASH` and `SHA256 (name) = HASH`.
fn is_about(line: &str, whole: &str, last: &str) -> bool {
    line.strip_suffix(last).is_some_and(|before| before.ends_with([' ', '\t', '/', '\\', '*']))
        || line.strip_prefix(whole).is_some_and(|after| after.starts_with([' ', '\t']))
        || line.contains(&format!("({last})"))
}

/// As Salt's functions return it.
impl From<Checksum> for Value {
    fn from(checksum: Checksum) -> Self {
        map! { "hash_type" => checksum.algorithm.to_string(), "hsum" => checksum.hex }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_length_must_fit_the_type() {
        let md5 = "A".repeat(32);
        assert_eq!(Checksum::parse(&format!("md5 = {md5}")).unwrap().hex, "a".repeat(32));
        assert!(Checksum::parse(&format!("sha1={md5}")).is_err());
        assert!(Checksum::parse("abc").is_err());
    }

    #[test]
    fn picks_the_line_with_the_best_name() {
        let [a, b, c] = ["a", "b", "c"].map(|digit| digit.repeat(40));
        let text = format!("# sums\n{a}  other-app.tgz\n{b} *dist/app.tgz\nSHA1 (renamed) = {c}\n");
        let found = |wanted| Checksum::extract(&text, wanted).unwrap().hex;
        let by_source = Wanted { source: Some("http://host/app.tgz?x=1"), ..Wanted::default() };
        assert_eq!(found(by_source), b);
        assert_eq!(found(Wanted { source_hash_name: Some("renamed"), ..by_source }), c);
        assert_eq!(found(Wanted::default()), a);
    }
}
