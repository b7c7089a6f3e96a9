//! Repositories and their keys.

use std::path::PathBuf;

use brine_function::prelude::*;

use crate::provider::{apt, current};
use crate::repo::Settings;
use crate::repo::apt::keys::{Keyring, contains};
use crate::repo::apt::ppa::Ppa;

/// Lists the repositories: by address with apt, otherwise by id.
#[function(unsupported = "root")]
pub fn list_repos(cx: &Context, #[arg(flatten)] settings: Settings) -> Result<Map> {
    current(cx)?.repositories()?.list(cx, &settings)
}

/// Gives a repository's settings, or an empty mapping if there is no such repository.
#[function(unsupported = "root")]
pub fn get_repo(
    cx: &Context,
    /// With apt a source line or `ppa:owner/name`; otherwise the repository's id.
    repo: String,
    #[arg(flatten)] settings: Settings,
) -> Result<Map> {
    current(cx)?.repositories()?.get(cx, &repo, &settings)
}

/// Adds a repository, or changes its settings.
#[function(unsupported = "root")]
pub fn mod_repo(
    cx: &Context,
    /// With apt a source line or `ppa:owner/name`; otherwise the repository's id.
    repo: String,
    #[arg(flatten)] settings: Settings,
) -> Result<Value> {
    current(cx)?.repositories()?.configure(cx, &repo, &settings)
}

/// Removes a repository, and its file if nothing else is in it.
#[function(unsupported = "root")]
pub fn del_repo(
    cx: &Context,
    /// With apt a source line or `ppa:owner/name`; otherwise the repository's id.
    repo: String,
    #[arg(flatten)] settings: Settings,
) -> Result<Value> {
    current(cx)?.repositories()?.delete(cx, &repo, &settings)
}

#[derive(Args)]
pub struct KeyPlace {
    /// If false, the keys are files in `keydir` and not `apt-key`'s, as they are where that is missing.
    aptkey: Option<bool>,
    /// The folder of key files, if not /etc/apt/keyrings.
    keydir: Option<PathBuf>,
}

impl KeyPlace {
    fn keyring(&self, cx: &Context) -> Result<Keyring> {
        apt::require(cx, "manage repository keys")?;
        Ok(Keyring::choose(cx, self.aptkey, self.keydir.as_deref()))
    }
}

/// Lists the keys that sign repositories, by id (apt).
#[function]
pub fn get_repo_keys(cx: &Context, #[arg(flatten)] place: KeyPlace) -> Result<Map> {
    place.keyring(cx)?.list(cx)
}

#[derive(Args)]
pub struct KeySource {
    /// The key's URL or absolute path.
    path: Option<String>,
    /// The key itself, armoured.
    text: Option<String>,
    /// The key server to fetch `keyid` from.
    keyserver: Option<String>,
    /// The key's id. Nothing is added if that key is here already.
    keyid: Option<String>,
    /// The environment that a `salt://` path is in.
    saltenv: Option<String>,
}

/// Adds a key that signs repositories (apt).
#[function]
pub fn add_repo_key(
    cx: &Context,
    #[arg(flatten)] source: KeySource,
    #[arg(flatten)] place: KeyPlace,
    /// The name of the key's file in `keydir`.
    keyfile: Option<PathBuf>,
) -> Result<bool> {
    let (keyring, file) = (place.keyring(cx)?, keyfile.as_deref());
    match source {
        KeySource { keyid: Some(id), .. } if contains(&keyring.list(cx)?, &id) => {}
        KeySource { path: Some(path), saltenv, .. } => keyring.fetch(cx, &path, file, saltenv)?,
        KeySource { text: Some(text), .. } => keyring.add(cx, text.as_bytes(), file)?,
        KeySource { keyserver: Some(server), keyid: Some(id), .. } => {
            keyring.receive(cx, &server, &[id], file)?
        }
        _ => bail!("give `path`, `text`, or both `keyserver` and `keyid`"),
    }
    Ok(true)
}

/// Removes a key that signs repositories, and gives its id, or false if there was none (apt).
#[function(lenient)]
pub fn del_repo_key(
    cx: &Context,
    /// The PPA, for `keyid_ppa`.
    name: Option<String>,
    #[arg(flatten)] place: KeyPlace,
    /// The key's id.
    #[arg(keyword)]
    keyid: Option<String>,
    /// Asks Launchpad for the id of the PPA's key.
    #[arg(keyword)]
    keyid_ppa: bool,
) -> Result<Value> {
    let id = match (keyid, name) {
        (_, Some(ppa)) if keyid_ppa => Ppa::parse(&ppa)?.key_id(cx)?,
        (Some(id), _) => id,
        _ => bail!("give `keyid`, or a PPA and `keyid_ppa`"),
    };
    Ok(if place.keyring(cx)?.remove(cx, &id)? { id.into() } else { false.into() })
}
