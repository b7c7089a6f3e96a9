//! Repositories: what describes one, and what a package manager's way of storing them must offer.

pub mod apt;
mod ini;
mod rpm;
pub mod states;

use std::path::PathBuf;

use brine_function::prelude::*;
pub use rpm::RepoFiles;

use crate::options::Flag;

/// `repo` is a source line or `ppa:owner/name` for apt, and an id or `copr:owner/name` for the others.
pub trait Repositories: Sync {
    fn list(&self, cx: &Context, settings: &Settings) -> Result<Map>;

    /// Empty if there is no such repository.
    fn get(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Map>;

    /// Whether [`Repositories::delete`] would find something to remove.
    fn has(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<bool> {
        Ok(!self.get(cx, repo, settings)?.is_empty())
    }

    fn drift(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Drift>;

    /// Returns what `pkg.mod_repo` does.
    fn configure(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Value>;

    /// Returns what `pkg.del_repo` does.
    fn delete(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Value>;
}

/// How a repository stands against its settings.
pub enum Drift {
    None,
    Missing,
    /// The old and new value of each setting that would change.
    Differs(Map),
}

#[derive(Args, Clone, Default)]
pub struct Settings {
    /// Whether the repository is used.
    #[arg(keyword)]
    pub enabled: Option<Flag>,
    /// The opposite of `enabled`.
    #[arg(keyword)]
    pub disabled: Option<Flag>,
    /// Comments to keep with the repository.
    #[arg(keyword)]
    pub comments: Option<OneOrMany<String>>,
    /// With apt, whether the lists are refreshed after a change, as by default; with zypper, before each use.
    #[arg(keyword, alias = "refresh_db")]
    pub refresh: Option<Flag>,
    /// The repository's name for people (dnf, yum, zypper).
    #[arg(keyword)]
    pub humanname: Option<String>,
    /// The folders of repository files, if not the usual one (dnf, yum, zypper).
    #[arg(keyword)]
    pub basedir: CommaList,
    /// The environment that a `salt://` key is in.
    #[arg(keyword)]
    pub saltenv: Option<String>,
    #[arg(flatten)]
    pub apt: AptSettings,
    /// Options for the repository's file, such as `baseurl`, `gpgcheck` and `gpgkey` (dnf, yum, zypper).
    #[arg(extra)]
    pub options: Map,
}

#[derive(Args, Clone, Default)]
pub struct AptSettings {
    /// The `.list` or `.sources` file to write to, if not /etc/apt/sources.list (apt).
    #[arg(keyword)]
    pub file: Option<PathBuf>,
    /// Drops everything else from `file` (apt).
    #[arg(keyword)]
    pub clean_file: bool,
    /// Merges all one-line sources into /etc/apt/sources.list (apt).
    #[arg(keyword)]
    pub consolidate: bool,
    /// The suite, in place of the line's (apt).
    #[arg(keyword)]
    pub dist: Option<String>,
    /// The components, in place of the line's (apt).
    #[arg(keyword)]
    pub comps: Option<CommaList>,
    /// The architectures, in place of the line's (apt).
    #[arg(keyword)]
    pub architectures: Option<CommaList>,
    /// The types of a `.sources` entry: `deb`, `deb-src` or both (apt).
    #[arg(keyword)]
    pub types: CommaList,
    /// The addresses of a `.sources` entry (apt).
    #[arg(keyword)]
    pub uris: CommaList,
    /// The suites of a `.sources` entry (apt).
    #[arg(keyword)]
    pub suites: CommaList,
    /// The file of the key that signs the repository, if the line names none (apt).
    #[arg(keyword)]
    pub signedby: Option<String>,
    /// Whether the repository is trusted without a signature (apt).
    #[arg(keyword)]
    pub trusted: Option<Value>,
    /// Where the signing key is fetched from (apt).
    #[arg(keyword)]
    pub key_url: Option<String>,
    /// Whether `key_url` may be plain HTTP; it may unless this is false (apt).
    #[arg(keyword)]
    pub allow_insecure_key: Option<bool>,
    /// The signing key itself, armoured (apt).
    #[arg(keyword)]
    pub key_text: Option<String>,
    /// The ids of the signing keys, which are fetched from `keyserver` (apt).
    #[arg(keyword)]
    pub keyid: OneOrMany<String>,
    /// The key server for `keyid` (apt).
    #[arg(keyword)]
    pub keyserver: Option<String>,
    /// If false, keys go into the `signed-by` file and not through `apt-key`, as they do where that is missing (apt).
    #[arg(keyword)]
    pub aptkey: Option<bool>,
    /// `user:password` for a private PPA (apt).
    #[arg(keyword)]
    pub ppa_auth: Option<String>,
}

impl Settings {
    pub fn is_enabled(&self) -> Option<bool> {
        self.disabled.map(|Flag(disabled)| !disabled).or(self.enabled.map(|Flag(enabled)| enabled))
    }
}
