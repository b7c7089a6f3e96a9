//! The keys that sign repositories: in apt's shared keyring, or each in a file of its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_function::prelude::*;
use brine_host::fs::read_if_exists;

use crate::machine::{download, files_in, remove_file, setting, write_public};
use crate::options::Options;
use crate::provider::apt::tool;
use crate::repo::{AptSettings, Settings};
use crate::request::operand;
use crate::tool::Tool;

pub const FOLDER: &str = "/etc/apt/keyrings";
const KEYSERVER_PATIENCE: Duration = Duration::from_secs(120);
const ARMOUR: &str = "-----BEGIN PGP";

#[derive(Debug, PartialEq, Eq)]
pub enum Keyring {
    /// Trusted for every repository.
    AptKey,
    /// Files that a repository names with `signed-by`.
    Folder(PathBuf),
}

impl Keyring {
    pub fn choose(cx: &Context, aptkey: Option<bool>, folder: Option<&Path>) -> Self {
        if aptkey != Some(false) && cx.which("apt-key").is_some() {
            return Self::AptKey;
        }
        Self::Folder(folder.unwrap_or(Path::new(FOLDER)).into())
    }

    /// Adds the key that a repository's settings give, if any.
    pub fn add_for_repository(
        &self,
        cx: &Context,
        settings: &Settings,
        file: Option<&str>,
    ) -> Result<()> {
        let AptSettings { keyid, keyserver, key_url, key_text, .. } = &settings.apt;
        let file = file.map(Path::new).filter(|file| file.is_absolute());
        if [!keyid.is_empty(), key_url.is_some(), key_text.is_some()]
            .iter()
            .filter(|given| **given)
            .count()
            > 1
        {
            tracing::warn!("only the first of `keyid`, `key_url` and `key_text` is used");
        }
        match (&**keyid, key_url, key_text) {
            ([_, ..], ..) => self.receive(
                cx,
                keyserver.as_ref().explain(|| "`keyid` needs `keyserver`")?,
                keyid,
                file,
            ),
            (_, Some(url), _) => self.fetch(cx, url, file, settings.saltenv.clone()),
            (.., Some(text)) => self.add(cx, text.as_bytes(), file),
            _ => Ok(()),
        }
    }

    /// Adds the key at a URL or a path, by default under its own file name.
    pub fn fetch(
        &self,
        cx: &Context,
        source: &str,
        file: Option<&Path>,
        saltenv: Option<String>,
    ) -> Result<()> {
        let copy = download(cx, source.trim(), &Options { saltenv, ..Options::default() })?;
        let key = read_if_exists(&copy)?.unwrap_or_default();
        self.add(cx, &key, file.or(copy.file_name().map(Path::new)))
    }

    pub fn add(&self, cx: &Context, key: &[u8], file: Option<&Path>) -> Result<()> {
        let Self::Folder(folder) = self else {
            return tool(cx, "apt-key").args(["add", "-"]).stdin(key).change();
        };
        let path =
            folder.join(file.explain(
                || "without `apt-key`, a key needs a file: give `signed-by` or `keyfile`",
            )?);
        let packets = binary(key).explain(|| "the key is not an OpenPGP public key")?;
        // apt tells the two forms apart by the file's name.
        let is_armoured = path.extension() == Some(OsStr::new("asc"));
        if is_armoured && packets == key {
            bail!("the key is binary, so apt cannot read it from {}", path.display());
        }
        write_public(&path, if is_armoured { key } else { &packets })
    }

    /// Fetches keys from a key server, unless they are all here.
    pub fn receive(
        &self,
        cx: &Context,
        server: &str,
        ids: &[String],
        file: Option<&Path>,
    ) -> Result<()> {
        let kept = match (self, file) {
            (Self::Folder(folder), Some(file)) => read_if_exists(folder.join(file))?,
            _ => None,
        };
        let known = match &kept {
            Some(keys) => show(cx, keys)?,
            None if *self == Self::AptKey => self.list(cx)?,
            None => Map::new(),
        };
        let missing: Vec<_> = ids
            .iter()
            .filter(|id| !contains(&known, id))
            .map(|id| operand(id))
            .collect::<Result<_>>()?;
        if missing.is_empty() {
            return Ok(());
        }
        let home = private_home()?;
        if let Some(keys) = kept {
            gpg(cx, &home).arg("--import").stdin(keys).read()?;
        }
        let is_direct = setting(cx, "no_proxy")
            .parse::<Vec<String>>()
            .is_ok_and(|hosts| hosts.iter().any(|host| host == server));
        let proxy = proxy(cx).filter(|_| !is_direct).map(|url| ("http_proxy", url));
        let request = gpg(cx, &home).args([
            "--keyserver-options",
            "honor-http-proxy",
            "--keyserver",
            server,
            "--recv-keys",
        ]);
        let received = request.args(missing).envs(proxy).within(KEYSERVER_PATIENCE).read();
        // gpg leaves its network helper running.
        drop(
            Tool::new(cx, "gpgconf")
                .arg("--homedir")
                .arg(home.path())
                .args(["--kill", "dirmngr"])
                .output(),
        );
        received?;
        self.add(
            cx,
            &gpg(cx, &home).args(["--armor", "--export"]).output()?.checked()?.stdout,
            file,
        )
    }

    /// Each key's details by its id.
    pub fn list(&self, cx: &Context) -> Result<Map> {
        let Self::Folder(folder) = self else {
            let options = [
                "--batch",
                "--list-public-keys",
                "--with-colons",
                "--with-fingerprint",
                "--with-fingerprint",
            ];
            return Ok(parse_listing(&tool(cx, "apt-key").arg("adv").args(options).read()?));
        };
        Ok(key_files(cx, folder)?.into_iter().flat_map(|(_, keys)| keys).collect())
    }

    /// Says whether there was such a key.
    pub fn remove(&self, cx: &Context, id: &str) -> Result<bool> {
        let Self::Folder(folder) = self else {
            return tool(cx, "apt-key").args(["del", operand(id)?]).change().map(|()| true);
        };
        match key_files(cx, folder)?.into_iter().find(|(_, keys)| contains(keys, id)) {
            Some((file, keys)) if keys.len() > 1 => {
                bail!("{} holds other keys beside {id}", file.display())
            }
            Some((file, _)) => remove_file(&file).map(|()| true),
            None => Ok(false),
        }
    }
}

/// The `signed-by` file, if it is gone and the settings say what belongs in it.
pub fn lost_file<'a>(
    cx: &Context,
    settings: &AptSettings,
    file: Option<&'a str>,
) -> Option<&'a str> {
    let has_key =
        settings.key_url.is_some() || settings.key_text.is_some() || !settings.keyid.is_empty();
    let is_lost = |file: &&str| has_key && file.starts_with('/') && !Path::new(file).exists();
    file.filter(is_lost).filter(|_| Keyring::choose(cx, settings.aptkey, None) != Keyring::AptKey)
}

/// The configured HTTP proxy.
pub fn proxy(cx: &Context) -> Option<String> {
    let [host, port, user, password] = ["host", "port", "username", "password"]
        .map(|part| Some(setting(cx, &format!("proxy_{part}"))).filter(Value::is_truthy));
    let login = user
        .zip(password)
        .map(|(user, password)| format!("{user}:{password}@"))
        .unwrap_or_default();
    Some(format!("http://{login}{}:{}", host?, port?))
}

/// Whether one of the listed keys has this id or fingerprint.
pub fn contains(keys: &Map, id: &str) -> bool {
    let id = id.trim_start_matches("0x").replace(' ', "").to_uppercase();
    let is_it =
        |key: &Value| key.get("fingerprint").is_some_and(|print| print.to_text().ends_with(&id));
    id.len() >= 8 && keys.values().any(|key| is_it(key) || key.get("subkey").is_some_and(is_it))
}

fn key_files(cx: &Context, folder: &Path) -> Result<Vec<(PathBuf, Map)>> {
    let mut files = Vec::new();
    for file in files_in(folder, &["gpg", "asc", "pgp", "key", "pub"])? {
        let keys = show(cx, &read_if_exists(&file)?.unwrap_or_default())?;
        files.push((file, keys));
    }
    Ok(files)
}

fn show(cx: &Context, keys: &[u8]) -> Result<Map> {
    let home = private_home()?;
    Ok(parse_listing(
        &gpg(cx, &home)
            .args(["--with-colons", "--show-keys"])
            .stdin(keys)
            .accepting(&[2])
            .read()?,
    ))
}

/// Keeps gpg away from root's own keys and settings.
fn private_home() -> Result<tempfile::TempDir> {
    tempfile::tempdir().explain(|| "cannot make a folder for gpg")
}

fn gpg<'a>(cx: &'a Context, home: &tempfile::TempDir) -> Tool<'a> {
    Tool::new(cx, "gpg").args(["--batch", "--no-tty", "--quiet", "--homedir"]).arg(home.path())
}

/// A key's packets without their armour. `None` unless they start with a public key.
fn binary(key: &[u8]) -> Option<Vec<u8>> {
    let mut packets = Vec::new();
    match str::from_utf8(key) {
        Ok(text) if text.contains(ARMOUR) => {
            for block in text.split(ARMOUR).skip(1) {
                let lines = block
                    .lines()
                    .skip(1)
                    .map(str::trim)
                    .take_while(|line| !line.starts_with(['=', '-']));
                packets.extend(
                    BASE64_STANDARD
                        .decode(lines.filter(|line| !line.contains(':')).collect::<String>())
                        .ok()?,
                );
            }
        }
        _ => packets.extend(key),
    }
    matches!(packets.first(), Some(0x98..=0x9a | 0xc6)).then_some(packets)
}

/// Reads gpg's `--with-colons` format.
fn parse_listing(listing: &str) -> Map {
    let mut keys: Vec<Map> = Vec::new();
    for line in listing.lines() {
        let columns: Vec<_> = line.split(':').collect();
        let text = |index: usize| columns.get(index).copied().filter(|text| !text.is_empty());
        let number = |index| text(index).and_then(|text| text.parse::<i64>().ok());
        let key = || {
            map! {
                "algorithm" => number(3), "bits" => number(2), "capability" => text(11), "date_creation" => number(5),
                "date_expiration" => number(6), "keyid" => text(4), "validity" => text(1),
            }
        };
        match (text(0), keys.last_mut()) {
            (Some("pub"), _) => keys.push(key()),
            (Some("sub"), Some(last)) => last.extend([("subkey", key())]),
            (Some("uid"), Some(last)) => last.extend([("uid", text(9)), ("uid_hash", text(7))]),
            (Some("fpr"), Some(last)) => {
                let owner = if last.contains_key("subkey") { last.child("subkey") } else { last };
                owner.insert("fingerprint", text(9));
            }
            _ => {}
        }
    }
    keys.into_iter().map(|key| (key.get("keyid").cloned(), key)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_armour_off_every_block_and_refuses_a_web_page() {
        let block = "-----BEGIN PGP PUBLIC KEY BLOCK-----\nComment: x\n\nmQEC\n=abcd\n-----END PGP PUBLIC KEY BLOCK-----\n";
        assert_eq!(binary(block.repeat(2).as_bytes()), Some(vec![0x99, 1, 2, 0x99, 1, 2]));
        assert_eq!(binary(b"<html>Not found</html>"), None);
    }
}
