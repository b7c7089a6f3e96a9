//! Temporary files that do not pile up when their process is killed.
//!
//! Each is locked while in use and has a name that the next writer tries too. A file under
//! that name that nobody has locked is a leftover, and is removed.

use std::collections::hash_map::RandomState;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Names to try before random ones, which others cannot squat on but nobody will look for again.
const STEADY_NAMES: u64 = 8;
const RANDOM_NAMES: u64 = 8;
/// Leaves room for the suffix within a file name's 255 bytes.
const LONGEST_STEM: usize = 200;

/// A file that is removed when dropped.
pub struct Temporary {
    file: File,
    path: PathBuf,
    renamed: bool,
}

impl Temporary {
    /// An empty file in `folder` that only this user can read.
    pub fn private(folder: &Path, suffix: &str) -> io::Result<Self> {
        Self::create(0o600, |number| folder.join(format!("brine-{number}{suffix}")))
    }

    /// Hidden, and ending in `~`, so that programs that read a whole folder skip it.
    pub(super) fn beside(target: &Path, mode: u32) -> io::Result<Self> {
        let name = target.file_name().ok_or(ErrorKind::InvalidFilename)?.as_bytes();
        let stem = OsStr::from_bytes(name.get(..LONGEST_STEM).unwrap_or(name));
        Self::create(mode, |number| {
            let mut name = OsString::from(".");
            name.push(stem);
            name.push(format!(".brine-{number}~"));
            target.with_file_name(name)
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    pub(super) fn rename_to(&mut self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target)?;
        self.renamed = true;
        Ok(())
    }

    fn create(mode: u32, path_for: impl Fn(u64) -> PathBuf) -> io::Result<Self> {
        let random = (0..RANDOM_NAMES).map(|attempt| RandomState::new().hash_one(attempt));
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true).mode(mode);
        for path in (0..STEADY_NAMES).chain(random).map(path_for) {
            let opened = options.open(&path).or_else(|problem| {
                let retry = problem.kind() == ErrorKind::AlreadyExists && remove_leftover(&path);
                if retry { options.open(&path) } else { Err(problem) }
            });
            match opened {
                Ok(file) if claim(&file, &path) => return Ok(Self { file, path, renamed: false }),
                Err(problem) if problem.kind() != ErrorKind::AlreadyExists => return Err(problem),
                _ => {}
            }
        }
        Err(io::Error::other("no name is free for a temporary file"))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.renamed {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Locks a new file, unless another writer took it for a leftover first.
fn claim(file: &File, path: &Path) -> bool {
    // Where locks do not work, nobody can take it for a leftover either.
    !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) && is_named(file, path)
}

fn remove_leftover(path: &Path) -> bool {
    let leftover = fs::symlink_metadata(path).is_ok_and(|found| found.is_file()).then(|| {
        OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
    });
    matches!(leftover, Some(Ok(file)) if file.try_lock().is_ok() && is_named(&file, path) && fs::remove_file(path).is_ok())
}

fn is_named(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::symlink_metadata(path)), (Ok(open), Ok(named)) if open.ino() == named.ino())
}
