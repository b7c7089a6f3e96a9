//! Passwords in a text file, or in one of Apache's.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail};
use brine_formats::text;
use brine_function::Args;
use brine_host::digest::Algorithm;
use brine_value::{Map, choice};

use super::is_same_secret;

/// Some hashes take time in proportion to the square of the length.
const PASSWORD_BYTES: usize = 1024;

choice! {
    enum FileType { Text = "text", Htpasswd = "htpasswd", Htdigest = "htdigest" }
}

/// Each field is the key of the same name, after its `^`.
#[derive(Args)]
pub struct PasswordFile {
    /// The file, which is read at each login.
    filename: PathBuf,
    /// Its kind.
    #[arg(default = FileType::Text)]
    filetype: FileType,
    /// How a text file's passwords are hashed.
    #[arg(default = "plaintext")]
    hashtype: String,
    /// What separates a text file's fields.
    #[arg(default = ":")]
    field_separator: String,
    /// Where the name is, counting from 1.
    #[arg(default = 1)]
    username_field: usize,
    /// Where the password is.
    #[arg(default = 2)]
    password_field: usize,
    /// The realm, for htdigest.
    #[arg(default)]
    realm: String,
}

impl PasswordFile {
    pub fn new(options: &Map) -> Result<Self> {
        let file = Self::from_map(options)?;
        file.hash_of("")?;
        if file.username_field == 0 || file.password_field == 0 || file.field_separator.is_empty() {
            bail!("fields count from 1, and need a separator");
        }
        if file.filetype == FileType::Htdigest && file.realm.is_empty() {
            bail!("an htdigest file needs a `^realm`");
        }
        Ok(file)
    }

    /// A user's first line decides.
    pub fn accepts(&self, user: &str, password: &str) -> Result<bool> {
        let name = self.filename.to_string_lossy();
        let content = std::fs::read(&self.filename).explain(|| format!("cannot read {name}"))?;
        let content = text::decode(&content).map_err(|problem| problem.in_file(&name))?;
        let stored = text::lines(&content).find_map(|line| self.password_in(line.trim(), user));
        let Some(stored) =
            stored.filter(|stored| !stored.is_empty() && password.len() <= PASSWORD_BYTES)
        else {
            return Ok(false);
        };
        Ok(match self.filetype {
            FileType::Text => is_same_secret(stored, &self.hash_of(password)?),
            FileType::Htpasswd => fits_htpasswd(stored, password),
            FileType::Htdigest => is_same_secret(
                stored,
                &Algorithm::Md5.hex(format!("{user}:{}:{password}", self.realm)),
            ),
        })
    }

    fn password_in<'a>(&self, line: &'a str, user: &str) -> Option<&'a str> {
        let field = |separator: &str, number: usize| line.split(separator).nth(number - 1);
        let (name, password) = match self.filetype {
            FileType::Text => (
                field(&self.field_separator, self.username_field),
                field(&self.field_separator, self.password_field),
            ),
            _ if line.starts_with('#') => return None,
            FileType::Htpasswd => (field(":", 1), field(":", 2)),
            FileType::Htdigest => {
                (field(":", 1).filter(|_| field(":", 2) == Some(&self.realm)), field(":", 3))
            }
        };
        password.filter(|_| name == Some(user))
    }

    fn hash_of(&self, password: &str) -> Result<String> {
        match self.hashtype.as_str() {
            "plaintext" => Ok(password.into()),
            name => Ok(Algorithm::named(name)?.hex(password)),
        }
    }
}

fn fits_htpasswd(stored: &str, password: &str) -> bool {
    if let Some(digest) = stored.strip_prefix("{SHA}") {
        is_same_secret(digest, &BASE64_STANDARD.encode(Algorithm::Sha1.raw(password)))
    } else if let Some((salt, digest)) =
        stored.strip_prefix("$apr1$").and_then(|rest| rest.split_once('$'))
    {
        is_same_secret(digest, &apache_md5(password.as_bytes(), salt.as_bytes()))
    } else {
        pwhash::unix::verify(password, stored)
    }
}

/// `htpasswd`'s default: the MD5 scheme of `crypt`, under another prefix that is hashed in too.
fn apache_md5(password: &[u8], salt: &[u8]) -> String {
    const ALPHABET: &[u8] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    /// Of the digest's bytes, the least significant first.
    const ORDER: [&[usize]; 6] =
        [&[12, 6, 0], &[13, 7, 1], &[14, 8, 2], &[15, 9, 3], &[5, 10, 4], &[11]];
    let md5 = |parts: &[&[u8]]| Algorithm::Md5.raw(parts.concat());

    let filler: Vec<_> =
        md5(&[password, salt, password]).into_iter().cycle().take(password.len()).collect();
    let length_bits =
        (0..usize::BITS).map(|shift| password.len() >> shift).take_while(|rest| *rest > 0);
    let marks: Vec<_> =
        length_bits.map(|rest| if rest & 1 == 1 { 0 } else { password[0] }).collect();
    let mut digest = md5(&[password, b"$apr1$", salt, &filler, &marks]);
    for round in 0..1000 {
        let (first, last) =
            if round % 2 == 1 { (password, &*digest) } else { (&*digest, password) };
        let unless_multiple_of = |step: i32, part| if round % step == 0 { &[][..] } else { part };
        digest = md5(&[first, unless_multiple_of(3, salt), unless_multiple_of(7, password), last]);
    }
    let letters = ORDER.into_iter().flat_map(|places| {
        let bits =
            places.iter().rev().fold(0, |bits, place| bits << 8 | usize::from(digest[*place]));
        (0..=places.len()).map(move |index| char::from(ALPHABET[bits >> (6 * index) & 63]))
    });
    letters.collect()
}
