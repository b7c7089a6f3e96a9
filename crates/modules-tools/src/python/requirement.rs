//! What a package argument asks for, as far as can be told without pip.

use brine_function::prelude::*;
use pep440_rs::{Version, VersionSpecifiers};

use crate::report::without_logins;

#[derive(Debug)]
pub struct Requirement {
    pub text: String,
    /// Normalised. A folder, an archive or an address need not tell its package.
    pub name: Option<String>,
    versions: VersionSpecifiers,
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let invalid =
            |why: &str| error!("`{}` is not a valid package: {why}", without_logins(text));
        let (name, versions) = split(text).ok_or_else(|| invalid("it has no name"))?;
        let versions = versions
            .parse()
            .map_err(|_| invalid("write its versions as in `== 1.0` or `>= 1.0, < 2.0`"))?;
        Ok(Self { text: text.to_owned(), name: name.map(normalized), versions })
    }

    pub fn allows(&self, version: &str) -> bool {
        self.versions.is_empty()
            || version.parse::<Version>().is_ok_and(|version| self.versions.contains(&version))
    }

    pub fn names_prerelease(&self) -> bool {
        self.versions.iter().any(|specifier| specifier.any_prerelease())
    }
}

/// The name, and the text of the versions.
fn split(text: &str) -> Option<(Option<&str>, String)> {
    const ARCHIVES: [&str; 6] = [".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"];
    if text.is_empty() || text.starts_with('-') {
        return None;
    }
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let (name, rest) = text.split_at(text.find(|letter| !is_in_name(letter)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let rest = rest
        .strip_prefix('[')
        .and_then(|extras| extras.split_once(']'))
        .map_or(rest, |(_, rest)| rest);
    if rest.trim_start().starts_with('@') {
        return Some((Some(name), String::new()));
    }
    if let Some((_, egg)) = text.split_once("#egg=").or_else(|| text.split_once("&egg=")) {
        return Some((egg.split(|letter| !is_in_name(letter)).next(), String::new()));
    }
    if text.ends_with(".whl") {
        let mut parts = text.rsplit('/').next()?.split('-');
        return Some((parts.next(), format!("=={}", parts.next()?)));
    }
    let is_location = text.contains('/') || text.starts_with('.');
    if is_location || ARCHIVES.iter().any(|suffix| text.ends_with(suffix)) {
        return Some((None, String::new()));
    }
    let versions = with_commas(rest);
    let versions = versions.split(';').next()?.trim_matches(['(', ')', ' ']).to_owned();
    (!name.is_empty()).then_some((Some(name), versions))
}

/// Where commas part packages, Salt has `;` stand for the comma between versions. Before a marker it stays.
pub fn with_commas(text: &str) -> String {
    let mut parts = text.split(';');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |joined, part| {
        let is_version = part.trim_start().starts_with(['<', '>', '=', '!', '~']);
        format!("{joined}{}{part}", if is_version { ',' } else { ';' })
    })
}

/// The one spelling of a name that PEP 503 gives.
pub fn normalized(name: &str) -> String {
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_name_and_the_versions() {
        for (text, name, allowed, refused) in [
            ("Django >= 1.6, <= 1.7", Some("django"), "1.6.5", Some("1.10")),
            ("a_b.c[x,y]~=2.1", Some("a-b-c"), "2.9", Some("3.0")),
            ("a==1.*; python_version > '3'", Some("a"), "1.4", Some("2.0")),
            ("a>1;<3", Some("a"), "2", Some("3")),
            ("a @ https://host/a.zip", Some("a"), "0.1", None),
            ("git+ssh://git@host/a.git@v1#egg=b&x=y", Some("b"), "0.1", None),
            ("/w/a_b-1.0-py3-none-any.whl", Some("a-b"), "1.0", Some("1.1")),
            ("a-1.0.tar.gz", None, "9", None),
            (".", None, "9", None),
        ] {
            let requirement = Requirement::parse(text).unwrap();
            assert_eq!(requirement.name.as_deref(), name, "{text}");
            assert!(requirement.allows(allowed), "{text}");
            assert!(!refused.is_some_and(|version| requirement.allows(version)), "{text}");
        }
    }

    #[test]
    fn refuses_what_pip_would() {
        for text in ["", "a=1", "--pre", "==1", "a b"] {
            assert!(Requirement::parse(text).is_err(), "{text}");
        }
    }
}
