//! One entry of `gitfs_remotes` or of the `git` external pillar, with the global settings under it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use brine_config::Config;
use brine_function::{Args, Context, Explain, Result, bail, did_you_mean};
use brine_host::process::Surroundings;
use brine_value::{Map, OneOrMany, Str, Value, choice};

use super::checkout::Checkout;
use super::login::Login;
use super::mirror::Mirror;
use crate::{contained, redact};

/// Accepted, and of no effect on what is served: the mirror always has the whole history.
const TUNING: [&str; 1] = ["depth"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Gitfs,
    Pillar,
}

pub struct Remote {
    /// As written, without any password: `URL`, or for pillar also `BRANCH URL`.
    pub id: String,
    /// Without any password.
    pub url: String,
    /// For pillar.
    pub branch: Str,
    pub(super) settings: Settings,
    /// For gitfs: what differs for one environment.
    pub(super) environments: BTreeMap<Str, Environment>,
    pub(super) mirror: Mirror,
}

#[derive(Args)]
pub(super) struct Settings {
    /// What `fileserver.update` and `git_pillar.update` may call it.
    pub name: Option<Str>,
    /// The branch or tag of the environment `base`.
    #[arg(default = "master")]
    pub base: Str,
    /// The pillar environment, if it is not named after the branch.
    pub env: Option<Str>,
    /// The folder of the repository that is served.
    #[arg(default)]
    pub root: Str,
    /// Where its files appear.
    #[arg(default)]
    pub mountpoint: Str,
    /// What stands in for a missing branch.
    pub fallback: Option<Str>,
    /// What every environment is served from.
    pub all_saltenvs: Option<Str>,
    /// The only environments, as names, globs or regular expressions.
    pub saltenv_whitelist: OneOrMany<String>,
    /// Environments to hide.
    pub saltenv_blacklist: OneOrMany<String>,
    /// Whether branches and tags stop being environments by themselves.
    pub disable_saltenv_mapping: bool,
    /// What a name may stand for, in order.
    #[arg(default = vec![RefType::Branch, RefType::Tag, RefType::Sha])]
    pub ref_types: Vec<RefType>,
    /// What is fetched.
    pub refspecs: OneOrMany<String>,
    /// Seconds between a master's fetches.
    #[arg(default = 60_u32)]
    pub update_interval: u32,
    #[arg(flatten)]
    pub login: Login,
}

#[derive(Args)]
pub(super) struct Environment {
    /// Its branch, tag or commit.
    #[arg(name = "ref")]
    pub reference: Option<Str>,
    /// The folder of the repository that is served.
    pub root: Option<Str>,
    /// Where its files appear.
    pub mountpoint: Option<Str>,
}

choice! {
    pub enum RefType {
        Branch = "branch",
        Tag = "tag",
        Sha = "sha",
    }
}

impl Remote {
    pub(super) fn list(config: &Config, role: Role, entries: &Value) -> Result<Vec<Self>> {
        let entries: OneOrMany<Value> = entries.parse()?;
        let read = |entry: &Value| {
            let (id, own) = match entry {
                Value::Map(pair) if pair.len() == 1 => pair.get_index(0).unwrap_or((entry, entry)),
                _ => (entry, &Value::Null),
            };
            let Some(id) = id.as_str() else {
                bail!("a git remote is a URL, or a URL with an indented list of settings under it");
            };
            Self::read(config, role, id, own).explain(|| format!("git remote `{}`", redact(id)))
        };
        entries.iter().map(read).collect()
    }

    fn read(config: &Config, role: Role, id: &str, own: &Value) -> Result<Self> {
        let prefix = if role == Role::Gitfs { "gitfs" } else { "git_pillar" };
        let global = |name: &str| config.raw.get(&format!("{prefix}_{name}"));
        let names = role.setting_names();
        let mut own = mapping(own)?;
        refuse_unknown(&own, &names)?;
        let per_saltenv = own.remove("saltenv");
        let mut merged: Map = names.iter().filter_map(|name| Some((name, global(name)?))).collect();
        merged.extend(own);
        merged.retain(|_, value| !value.is_null() && *value != "");
        let settings = Settings::from_map(&merged)?;

        let mut environments = Map::new();
        for layer in global("saltenv").into_iter().chain(&per_saltenv) {
            for (saltenv, overrides) in mapping(layer)? {
                environments.child(saltenv).extend(mapping(&overrides)?);
            }
        }
        let environments = environments.iter().map(|(saltenv, overrides)| {
            let overrides = mapping(overrides)?;
            refuse_unknown(&overrides, &["ref", "root", "mountpoint"])?;
            Ok((saltenv.parse()?, Environment::from_map(&overrides)?))
        });

        let (branch, url) = match id.split_once(char::is_whitespace) {
            Some((branch, url)) if role == Role::Pillar => (branch.into(), url.trim()),
            _ => (config.setting("git_pillar_branch")?.unwrap_or(Str::from("master")), id),
        };
        Ok(Self {
            id: id.replace(url, &redact(url)),
            url: redact(url),
            branch,
            mirror: Mirror::new(&config.cachedir, settings.login.reach(url)?, &settings.refspecs),
            environments: environments.collect::<Result<_>>().explain(|| "`saltenv`")?,
            settings,
        })
    }

    pub fn name(&self) -> Option<&str> {
        self.settings.name.as_deref()
    }

    /// Fetches now, and tells whether anything has changed.
    pub fn fetch(&self, surroundings: &Surroundings) -> Result<bool> {
        self.mirror.fetch(surroundings)
    }

    /// Throws the copy away and fetches a new one, since a master has nothing to serve meanwhile. False if there was none.
    pub fn renew(&self, surroundings: &Surroundings) -> Result<bool> {
        let had_copy = self.mirror.discard()?;
        self.fetch(surroundings).map(|_| had_copy)
    }

    /// Removes the lock files that a killed `git` has left, and returns them.
    pub fn remove_stale_locks(&self) -> Result<Vec<PathBuf>> {
        self.mirror.remove_stale_locks()
    }

    pub(super) fn update_interval(&self) -> Duration {
        Duration::from_secs(self.settings.update_interval.max(1).into())
    }

    /// The files of a branch, tag or commit, or else of the fallback.
    pub(super) fn checkout(
        &self,
        cx: &Context,
        reference: &str,
        root: &str,
        mountpoint: &str,
    ) -> Result<Option<Checkout>> {
        let root = relative(root).explain(|| "`root`")?;
        let mountpoint = relative(mountpoint.trim_start_matches("salt://"));
        let mountpoint = mountpoint.explain(|| "`mountpoint`")?;
        let references = self.mirror.references(cx)?;
        for name in [reference].into_iter().chain(self.settings.fallback.as_deref()) {
            for kind in &self.settings.ref_types {
                let commit = match kind {
                    RefType::Branch => references.branches.get(name).cloned(),
                    RefType::Tag => references.tags.get(name).cloned(),
                    RefType::Sha => self.mirror.find_commit(cx, name)?,
                };
                if let Some(commit) = commit {
                    let folder = self.mirror.files_of(cx, &commit)?.join(root);
                    return Ok(Some(Checkout::new(folder, &mountpoint)));
                }
            }
        }
        Ok(None)
    }
}

impl Role {
    fn setting_names(self) -> Vec<&'static str> {
        let (extra, foreign): (&[&str], &[&str]) = match self {
            Self::Gitfs => (&["saltenv"], &["env"]),
            Self::Pillar => (&[], &["saltenv_whitelist", "saltenv_blacklist"]),
        };
        let parameters = Settings::PARAMETERS.to_vec();
        let names = parameters.iter().map(|parameter| parameter.name);
        names
            .filter(|name| !foreign.contains(name))
            .chain(extra.iter().copied())
            .chain(TUNING)
            .collect()
    }
}

/// Settings are written as a list of mappings.
fn mapping(written: &Value) -> Result<Map> {
    Ok(written.parse::<OneOrMany<Map>>()?.0.into_iter().flatten().collect())
}

fn refuse_unknown(settings: &Map, names: &[&str]) -> Result<()> {
    match settings.keys().map(Value::to_text).find(|name| !names.contains(&name.as_ref())) {
        Some(name) => bail!("unknown setting `{name}`{}", did_you_mean(&name, names)),
        None => Ok(()),
    }
}

fn relative(path: &str) -> Result<String> {
    contained(path.trim_start_matches('/')).explain(|| format!("`{path}` leaves its folder"))
}
