//! Where `salt://` files come from.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use brine_diagnostic::Result;

use crate::Context;

/// Paths are relative to an environment's root. One that climbs out of it is never found.
pub trait FileSource: Send + Sync {
    fn environments(&self, cx: &Context) -> Result<Vec<String>>;

    /// A copy of the file on this machine, for content that may be too large to hold in memory.
    fn locate(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>>;

    /// The whole file. Reading it again is free until the machine changes.
    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>>;

    /// Everything in an environment whose path starts with `prefix`.
    fn list(&self, cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>>;
}

#[derive(Debug)]
pub struct SourceFile {
    /// Where the copy is on this machine.
    pub path: PathBuf,
    pub content: Vec<u8>,
    /// The permission bits of the original.
    pub mode: u32,
}

/// Sorted paths, relative to the environment's root.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// Each link's target.
    pub symlinks: BTreeMap<String, String>,
}

impl Listing {
    /// The root is never among them.
    pub fn empty_folders(&self) -> impl Iterator<Item = &String> {
        let paths = self.files.iter().chain(&self.folders);
        let parents: HashSet<_> =
            paths.filter_map(|path| Some(path.rsplit_once('/')?.0)).chain(["."]).collect();
        self.folders.iter().filter(move |folder| !parents.contains(folder.as_str()))
    }
}
