//! Several file sources as one, as `fileserver_backend` lists them.

use std::path::PathBuf;
use std::sync::Arc;

use brine_config::Config;
use brine_function::services::{FileSource, Listing, SourceFile};
use brine_function::{Context, Result};
use brine_value::{OneOrMany, Str};

use crate::Roots;
use crate::git::GitFiles;

/// The files that this machine serves.
pub fn configured(config: &Config) -> Arc<dyn FileSource> {
    backends(config, &backend_names(config))
}

/// Those of some backends only. The configuration has refused any but `roots`, `gitfs` and `git`.
pub fn backends(config: &Config, names: &[Str]) -> Arc<dyn FileSource> {
    let backend = |name: &Str| -> Option<Arc<dyn FileSource>> {
        match name.as_str() {
            "roots" => Some(Arc::new(Roots::new(config.file_roots.clone()))),
            "git" | "gitfs" => Some(Arc::new(GitFiles::default())),
            _ => None,
        }
    };
    match <[_; 1]>::try_from(names.iter().filter_map(backend).collect::<Vec<_>>()) {
        Ok([only]) => only,
        Err(several) => Arc::new(Layered(several)),
    }
}

pub(crate) fn backend_names(config: &Config) -> Vec<Str> {
    config.setting::<OneOrMany<Str>>("fileserver_backend").ok().flatten().unwrap_or_default().0
}

/// The first source that has a file gives it.
pub struct Layered(pub Vec<Arc<dyn FileSource>>);

impl FileSource for Layered {
    fn environments(&self, cx: &Context) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for source in &self.0 {
            names.extend(source.environments(cx)?);
        }
        sort_distinct(&mut names);
        Ok(names)
    }

    fn locate(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.0.iter().find_map(|source| source.locate(cx, saltenv, path).transpose()).transpose()
    }

    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        self.0.iter().find_map(|source| source.read(cx, saltenv, path).transpose()).transpose()
    }

    fn list(&self, cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        let mut all = Listing::default();
        // Backwards, so that the first source's link wins.
        for source in self.0.iter().rev() {
            let listing = Arc::unwrap_or_clone(source.list(cx, saltenv, prefix)?);
            all.symlinks.retain(|link, _| listing.files.binary_search(link).is_err());
            all.symlinks.extend(listing.symlinks);
            all.files.extend(listing.files);
            all.folders.extend(listing.folders);
        }
        sort_distinct(&mut all.files);
        sort_distinct(&mut all.folders);
        Ok(Arc::new(all))
    }
}

pub(crate) fn sort_distinct(names: &mut Vec<String>) {
    names.sort_unstable();
    names.dedup();
}
