//! Telling whether a file has changed without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// Any write moves a file's change time, which, unlike its modification time, no one can set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    file: (u64, u64),
    length: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            file: (file.dev(), file.ino()),
            length: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}
