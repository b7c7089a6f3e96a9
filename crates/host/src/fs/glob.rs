//! Finding paths by shell wildcards, as Python's `glob` does.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use brine_formats::glob::has_wildcards;
use brine_formats::glob::matches;

/// The existing paths that match, sorted. Wildcards skip names that start with a dot.
pub fn glob(pattern: impl AsRef<Path>) -> Vec<PathBuf> {
    let pattern = pattern.as_ref();
    let mut paths = vec![PathBuf::new()];
    for part in pattern.components() {
        match part.as_os_str().to_str().filter(|part| has_wildcards(part)) {
            Some(part) => {
                paths = paths.iter().flat_map(|folder| matches_in(folder, part)).collect()
            }
            None => paths.iter_mut().for_each(|path| path.push(part)),
        }
    }
    if pattern.as_os_str().as_bytes().ends_with(b"/") {
        paths.iter_mut().for_each(|path| path.push(""));
    }
    paths.retain(|path| fs::symlink_metadata(path).is_ok());
    paths.sort();
    paths
}

fn matches_in(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter(|name| pattern.starts_with('.') || !name.as_bytes().starts_with(b"."))
        .filter(|name| matches(pattern, &name.to_string_lossy()))
        .map(|name| folder.join(name))
        .collect()
}
