//! The lines of an `authorized_keys` file.

use std::fmt::{self, Display};
use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::accounts;

use super::key_file::{KeyFile, Lines};
use super::{decode, is_key_type, key_type};
use crate::machine::{fetch, first_word, one_line};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// With commas between them.
    pub options: String,
    pub kind: String,
    /// In Base64.
    pub key: String,
    pub comment: String,
}

/// In rising order of importance, for summing up several keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Present,
    Missing,
    Different,
}

/// The file that an `AuthorizedKeysFile` setting of sshd names for a user.
pub fn file_of(user: &str, config: &str) -> Result<KeyFile> {
    let account = accounts::require_user(user)?;
    let mut path = String::new();
    let mut letters = config.chars();
    while let Some(letter) = letters.next() {
        match (letter == '%').then(|| letters.next()) {
            None => path.push(letter),
            Some(Some('%')) => path.push('%'),
            Some(Some('u')) => path += user,
            Some(Some('U')) => path += &account.uid.to_string(),
            Some(Some('h')) => path += &account.home.to_string_lossy(),
            Some(_) => bail!("`config` may hold only the tokens %h, %u, %U and %%"),
        }
    }
    let path: PathBuf = account.home.join(path);
    let is_named_after_user =
        config.rsplit('/').next().is_some_and(|name| name.to_lowercase().contains("%u"));
    let shares_folder = is_named_after_user && !path.starts_with(&account.home);
    Ok(KeyFile { path, user: Some(account), shares_folder })
}

/// A user who does not exist yet has no keys.
pub fn lines_of(user: &str, config: &str) -> Result<Lines> {
    if accounts::user_by_name(user).is_some() {
        file_of(user, config)?.read()
    } else {
        Ok(Lines::new())
    }
}

pub fn keys_in(lines: &Lines) -> impl Iterator<Item = Key> {
    lines.iter().filter_map(|line| Key::read(line))
}

/// The keys in a file that a URL or an absolute path names. There must be some.
pub fn keys_from(cx: &Context, source: &str, saltenv: Option<&str>) -> Result<Vec<Key>> {
    let content = fetch(cx, source, saltenv)?;
    let mut keys = Vec::new();
    for key in content.split(|byte| *byte == b'\n').filter_map(Key::read) {
        keys.retain(|earlier: &Key| earlier.key != key.key);
        keys.push(key);
    }
    if keys.is_empty() {
        bail!("the source holds no public key");
    }
    Ok(keys)
}

/// Removes every line that has one of the keys, and tells whether there was any.
pub fn remove(lines: &mut Lines, is_unwanted: impl Fn(&str) -> bool) -> bool {
    let before = lines.len();
    lines.retain(|line| Key::read(line).is_none_or(|found| !is_unwanted(&found.key)));
    lines.len() < before
}

impl Key {
    /// `[options] type key [comment]`. Options may hold white space between quotes.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let (options, rest) =
            if is_key_type(first_word(line).0) { ("", line) } else { split_options(line)? };
        let (kind, rest) = first_word(rest);
        let (key, comment) = first_word(rest);
        (!line.starts_with('#') && is_key_type(kind) && !key.is_empty()).then(|| Self {
            options: options.into(),
            kind: kind.into(),
            key: key.into(),
            comment: comment.into(),
        })
    }

    fn read(line: &[u8]) -> Option<Self> {
        Self::parse(&String::from_utf8_lossy(line)).filter(|found| decode(&found.key).is_some())
    }

    pub fn new(key: &str, kind: &str, comment: &str, options: &[String]) -> Result<Self> {
        Ok(Self {
            options: options.join(","),
            kind: key_type(kind)?.into(),
            key: key.trim().into(),
            comment: comment.trim().into(),
        })
    }

    /// Makes sure that sshd, and the next run, read the line as it is meant.
    pub fn validate(&self) -> Result<()> {
        if decode(&self.key).is_none() {
            bail!("the public key is not valid Base64");
        }
        one_line("comment", &self.comment)?;
        one_line("options", &self.options)?;
        if Self::parse(&self.to_string()).as_ref() != Some(self) {
            bail!("`options` has an open quote, or white space outside quotes");
        }
        Ok(())
    }

    /// Every line with this key must agree, since sshd obeys the first that lets a client in.
    pub fn standing(&self, lines: &Lines) -> Standing {
        let found = keys_in(lines).filter(|found| found.key == self.key);
        let standings = found
            .map(|found| if found.is_like(self) { Standing::Present } else { Standing::Different });
        standings.max().unwrap_or(Standing::Missing)
    }

    /// Returns how things stood before.
    pub fn put(&self, lines: &mut Lines) -> Standing {
        let before = self.standing(lines);
        match before {
            Standing::Present => {}
            Standing::Missing => lines.push(self.to_string().into()),
            Standing::Different => lines
                .iter_mut()
                .filter(|line| Self::read(line).is_some_and(|found| found.key == self.key))
                .for_each(|line| *line = self.to_string().into()),
        }
        before
    }

    fn is_like(&self, other: &Self) -> bool {
        (&self.options, &self.kind) == (&other.options, &other.kind)
            && self.comment.split_whitespace().eq(other.comment.split_whitespace())
    }
}

/// Splits at the first white space outside quotes.
fn split_options(line: &str) -> Option<(&str, &str)> {
    let (mut quoted, mut previous) = (false, ' ');
    let end = line.find(|letter: char| {
        quoted ^= letter == '"' && previous != '\\';
        previous = letter;
        !quoted && letter.is_whitespace()
    })?;
    line.split_at_checked(end)
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { options, kind, key, comment } = self;
        let gap = if options.is_empty() { "" } else { " " };
        // As in Salt, a space follows the key even when there is no comment.
        write!(f, "{options}{gap}{kind} {key} {comment}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_of_key_inside_quotes_is_an_option() {
        let line = r#"command="ssh-add \"a b\" ssh-rsa AAAA",no-pty ssh-ed25519 BBBB my laptop"#;
        let key = Key::parse(line).unwrap();
        assert_eq!((&*key.kind, &*key.key, &*key.comment), ("ssh-ed25519", "BBBB", "my laptop"));
        assert_eq!(key.to_string(), line);
        assert_eq!(Key::parse("# ssh-rsa AAAA"), None);
    }

    #[test]
    fn refuses_what_would_be_read_as_another_key() {
        let key = |comment: &str, option: &str| {
            Key::new("AAAA", "rsa", comment, &[option.into()]).unwrap()
        };
        assert!(key("a", "no-pty").validate().is_ok());
        assert!(key("a\nssh-rsa BBBB", "no-pty").validate().is_err());
        assert!(key("a", "ssh-rsa BBBB").validate().is_err());
        assert!(key("a", "from=\"x").validate().is_err());
    }
}
