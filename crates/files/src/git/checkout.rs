//! The files of one commit, below a mountpoint.

use std::path::PathBuf;
use std::sync::Arc;

use brine_function::services::{FileSource, Listing, SourceFile};
use brine_function::{Context, Result};

use crate::{Roots, contained};

/// Gives the same files for every environment.
pub struct Checkout {
    files: Roots,
    /// Empty, or ends in a slash.
    mountpoint: String,
}

impl Checkout {
    pub fn new(folder: PathBuf, mountpoint: &str) -> Self {
        let slash = if mountpoint.is_empty() { "" } else { "/" };
        Self { files: Roots::of_folder(folder), mountpoint: format!("{mountpoint}{slash}") }
    }

    fn unmounted(&self, path: &str) -> Option<String> {
        contained(path)?.strip_prefix(&self.mountpoint).map(String::from)
    }
}

impl FileSource for Checkout {
    fn environments(&self, _cx: &Context) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn locate(&self, cx: &Context, _saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.unmounted(path).map_or(Ok(None), |path| self.files.locate(cx, "base", &path))
    }

    fn read(&self, cx: &Context, _saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        self.unmounted(path).map_or(Ok(None), |path| self.files.read(cx, "base", &path))
    }

    fn list(&self, cx: &Context, _saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        let within = match prefix.strip_prefix(&self.mountpoint) {
            Some(within) => within,
            None if self.mountpoint.starts_with(prefix) => "",
            None => return Ok(Arc::default()),
        };
        let listing = self.files.list(cx, "base", within)?;
        let mounted = |path: &String| format!("{}{path}", self.mountpoint);
        let above =
            self.mountpoint.match_indices('/').filter_map(|(end, _)| self.mountpoint.get(..end));
        let above = above.filter(|folder| folder.starts_with(prefix)).map(String::from);
        let links = listing.symlinks.iter();
        Ok(Arc::new(Listing {
            files: listing.files.iter().map(mounted).collect(),
            folders: above.chain(listing.folders.iter().map(mounted)).collect(),
            symlinks: links.map(|(link, target)| (mounted(link), target.clone())).collect(),
        }))
    }
}
