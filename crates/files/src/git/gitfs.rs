//! The `gitfs` file server backend: branches and tags as environments.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_function::services::{FileSource, Listing, SourceFile};
use brine_function::{Context, Result};

use super::checkout::Checkout;
use super::mirror::looks_like_commit;
use super::remote::{RefType, Remote, Role};
use crate::Layered;
use crate::layered::sort_distinct;

/// Reads its settings from the context of its first call.
#[derive(Default)]
pub struct GitFiles {
    remotes: OnceLock<Result<Vec<Remote>>>,
}

pub(super) fn remotes(config: &brine_config::Config) -> Result<Vec<Remote>> {
    Remote::list(config, Role::Gitfs, &config.raw.get("gitfs_remotes").cloned().unwrap_or_default())
}

impl GitFiles {
    fn remotes(&self, cx: &Context) -> Result<&[Remote]> {
        self.remotes.get_or_init(|| remotes(cx.config())).as_deref().map_err(Clone::clone)
    }

    /// The first remote that has the file gives it.
    fn first<T>(
        &self,
        cx: &Context,
        saltenv: &str,
        look: impl Fn(&Checkout) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        for remote in self.remotes(cx)? {
            if let Some(files) = checkout(cx, remote, saltenv)?
                && let Some(found) = look(&files)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

impl FileSource for GitFiles {
    fn environments(&self, cx: &Context) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for remote in self.remotes(cx)? {
            names.extend(environments(cx, remote)?);
        }
        sort_distinct(&mut names);
        Ok(names)
    }

    fn locate(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.first(cx, saltenv, |files| files.locate(cx, saltenv, path))
    }

    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        self.first(cx, saltenv, |files| files.read(cx, saltenv, path))
    }

    fn list(&self, cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        let mut all = Layered(Vec::new());
        for remote in self.remotes(cx)? {
            if let Some(files) = checkout(cx, remote, saltenv)? {
                all.0.push(Arc::new(files));
            }
        }
        all.list(cx, saltenv, prefix)
    }
}

fn checkout(cx: &Context, remote: &Remote, saltenv: &str) -> Result<Option<Checkout>> {
    let (settings, own) = (&remote.settings, remote.environments.get(saltenv));
    let reference = settings
        .all_saltenvs
        .as_deref()
        .or((saltenv == "base").then_some(settings.base.as_str()))
        .or(own.and_then(|own| own.reference.as_deref()))
        .or((!settings.disable_saltenv_mapping).then_some(saltenv));
    let Some(reference) = reference.filter(|_| is_exposed(remote, saltenv)) else {
        return Ok(None);
    };
    let root = own.and_then(|own| own.root.as_ref()).unwrap_or(&settings.root);
    let mountpoint = own.and_then(|own| own.mountpoint.as_ref()).unwrap_or(&settings.mountpoint);
    remote.checkout(cx, reference, root, mountpoint)
}

fn environments(cx: &Context, remote: &Remote) -> Result<Vec<String>> {
    let (settings, references) = (&remote.settings, remote.mirror.references(cx)?);
    let mapped =
        remote.environments.iter().filter_map(|(name, own)| Some((name, own.reference.as_ref()?)));
    let mut names: Vec<String> = mapped.clone().map(|(name, _)| name.to_string()).collect();
    let kinds = [(RefType::Branch, &references.branches), (RefType::Tag, &references.tags)];
    let kinds = kinds.into_iter().filter(|(kind, _)| settings.ref_types.contains(kind));
    for name in kinds.flat_map(|(_, commits)| commits.keys()) {
        if *name == settings.base {
            names.push("base".into());
        } else if !settings.disable_saltenv_mapping
            && mapped.clone().all(|(_, taken)| taken != name)
        {
            names.push(name.clone());
        }
    }
    if looks_like_commit(&settings.base) {
        names.push("base".into());
    }
    names.retain(|name| is_exposed(remote, name));
    Ok(names)
}

fn is_exposed(remote: &Remote, saltenv: &str) -> bool {
    let matches = |pattern: &String| {
        glob::matches(pattern, saltenv)
            || Regex::new(pattern, Flags::NONE)
                .is_ok_and(|regex| regex.full_match(saltenv).is_ok_and(|found| found.is_some()))
    };
    let (allowed, hidden) =
        (&remote.settings.saltenv_whitelist, &remote.settings.saltenv_blacklist);
    (allowed.is_empty() || allowed.iter().any(matches)) && !hidden.iter().any(matches)
}
