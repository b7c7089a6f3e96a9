//! The one way to write a file: whoever reads it sees the old content or the new, never a part.

use std::borrow::Cow;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::attributes::copy_extended;
use super::{Mode, Owner, Temporary, realpath};

/// Replaces or creates a file, keeping its owner, mode and extended attributes.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    WholeFile::at(path.as_ref()).write(content)
}

/// How to write a file. What is not set is kept from the old file.
#[derive(Clone, Copy)]
#[must_use]
pub struct WholeFile<'a> {
    path: &'a Path,
    mode: Option<Mode>,
    mode_if_new: Option<Mode>,
    owner: Owner,
    follow_symlinks: bool,
    keep_hard_links: bool,
}

impl<'a> WholeFile<'a> {
    pub fn at(path: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        Self {
            path: path.as_ref(),
            mode: None,
            mode_if_new: None,
            owner: Owner::default(),
            follow_symlinks: true,
            keep_hard_links: true,
        }
    }

    pub fn mode(self, mode: impl Into<Option<Mode>>) -> Self {
        Self { mode: mode.into(), ..self }
    }

    /// The mode for a file that does not exist yet, instead of what the umask leaves.
    pub fn mode_if_new(self, mode: impl Into<Option<Mode>>) -> Self {
        Self { mode_if_new: mode.into(), ..self }
    }

    /// A umask to use instead of the process's own.
    pub fn umask(self, umask: Option<u32>) -> Self {
        self.mode_if_new(self.mode_if_new.or(umask.map(|umask| Mode::new(0o666 & !umask))))
    }

    pub fn owner(self, owner: Owner) -> Self {
        Self { owner, ..self }
    }

    /// Puts the file where a symbolic link is, instead of where it points.
    pub fn replacing_symlink(self) -> Self {
        Self { follow_symlinks: false, ..self }
    }

    /// Leaves the file's other names with the old content, instead of writing in place.
    pub fn detaching_hard_links(self) -> Self {
        Self { keep_hard_links: false, ..self }
    }

    pub fn write(self, content: impl AsRef<[u8]>) -> Result<()> {
        self.stream(content.as_ref())
    }

    pub fn stream(self, mut content: impl Read) -> Result<()> {
        let mut staged = self.stage()?;
        io::copy(&mut content, staged.file()).explain(|| cannot_write(self.path))?;
        staged.commit()
    }

    pub fn copy_from(self, source: &Path) -> Result<()> {
        self.stream(File::open(source).explain(|| format!("cannot read {}", source.display()))?)
    }

    /// Starts an empty candidate, to fill, inspect, and then commit or drop.
    pub fn stage(self) -> Result<Staged> {
        self.try_stage().explain(|| cannot_write(self.path))
    }

    fn try_stage(self) -> io::Result<Staged> {
        let (target, old) = self.resolve()?;
        if old.as_ref().is_some_and(Metadata::is_dir) {
            return Err(Errno::ISDIR.into());
        }
        let mode = if old.is_some() { self.mode } else { self.mode.or(self.mode_if_new) };
        // Left to the umask and the folder's default ACL, a new file starts as open as it ends.
        let initial = if old.is_none() && mode.is_none() { 0o666 } else { 0o600 };
        let beside = match &old {
            Some(old) if !old.is_file() => None,
            _ => match Temporary::beside(&target, initial) {
                Err(problem) if old.is_some() && takes_no_new_files(&problem) => None,
                created => Some(created?),
            },
        };
        let shared = self.keep_hard_links && old.as_ref().is_some_and(|old| old.nlink() > 1);
        let in_place = shared || beside.is_none();
        let candidate = match beside {
            Some(candidate) => candidate,
            None => Temporary::private(&std::env::temp_dir(), "")?,
        };
        Ok(Staged {
            candidate,
            target: target.into_owned(),
            old,
            mode,
            owner: self.owner,
            in_place,
        })
    }

    fn resolve(&self) -> io::Result<(Cow<'a, Path>, Option<Metadata>)> {
        match found(fs::symlink_metadata(self.path))? {
            Some(link) if link.is_symlink() && !self.follow_symlinks => {
                Ok((self.path.into(), None))
            }
            Some(link) if link.is_symlink() => match found(fs::metadata(self.path))? {
                // A link such as /dev/stdout may lead to something that has no path.
                Some(special) if !special.is_file() => Ok((self.path.into(), Some(special))),
                old => Ok((realpath(self.path).into(), old)),
            },
            old => Ok((self.path.into(), old)),
        }
    }
}

/// New content that is not in place yet. Dropping it leaves no trace.
pub struct Staged {
    candidate: Temporary,
    target: PathBuf,
    old: Option<Metadata>,
    mode: Option<Mode>,
    owner: Owner,
    in_place: bool,
}

impl Staged {
    /// Where the candidate is, for a program that checks it.
    pub fn path(&self) -> &Path {
        self.candidate.path()
    }

    pub fn file(&mut self) -> &mut File {
        self.candidate.file()
    }

    pub fn commit(mut self) -> Result<()> {
        self.try_commit().explain(|| cannot_write(&self.target))
    }

    fn try_commit(&mut self) -> io::Result<()> {
        if self.in_place {
            return self.overwrite();
        }
        match self.rename() {
            // A bind mount cannot be renamed over, and only root can give a file to its old owner.
            Err(problem)
                if self.old.is_some()
                    && is_one_of(&problem, &[Errno::BUSY, Errno::XDEV, Errno::PERM]) =>
            {
                self.overwrite()
            }
            done => done,
        }
    }

    fn rename(&mut self) -> io::Result<()> {
        let file = self.candidate.file();
        let owner = self.old.as_ref().map_or(self.owner, |old| self.owner.or(Owner::of(old)));
        if owner != Owner::default() {
            fchown(&*file, owner.uid, owner.gid)?;
        }
        if let Some(mode) = self.mode.or(self.old.as_ref().map(Mode::of)) {
            if self.old.is_some() {
                copy_extended(&self.target, file, mode)?;
            }
            file.set_permissions(Permissions::from_mode(mode.bits()))?;
        }
        file.sync_all()?;
        self.candidate.rename_to(&self.target)
    }

    fn overwrite(&mut self) -> io::Result<()> {
        let mut target = OpenOptions::new().write(true).open(&self.target)?;
        let old = target.metadata()?;
        let candidate = self.candidate.file();
        let length = candidate.metadata()?.len();
        // Reserving the room first makes a full disk fail before anything is overwritten.
        if old.is_file()
            && length > 0
            && let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
                fallocate(&target, FallocateFlags::KEEP_SIZE, 0, length)
        {
            return Err(full.into());
        }
        if self.owner.differs_from(&old) {
            fchown(&target, self.owner.uid, self.owner.gid)?;
        }
        if let Some(mode) = self.mode
            && mode != Mode::of(&target.metadata()?)
        {
            target.set_permissions(Permissions::from_mode(mode.bits()))?;
        }
        candidate.rewind()?;
        io::copy(&mut io::BufReader::new(candidate), &mut Plain(&mut target))?;
        if !old.is_file() {
            return Ok(());
        }
        // Files in /proc and /sys have neither a length nor a disk.
        match target.set_len(length).and_then(|()| target.sync_all()) {
            Err(problem) if is_one_of(&problem, &[Errno::INVAL]) => Ok(()),
            done => done,
        }
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps `io::copy` to ordinary writes, the only kind that every kernel file understands.
struct Plain<'a>(&'a mut File);

impl Write for Plain<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn found(metadata: io::Result<Metadata>) -> io::Result<Option<Metadata>> {
    match metadata {
        Err(problem) if problem.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// As in /proc, or in a read-only folder with one file mounted into it.
fn takes_no_new_files(problem: &io::Error) -> bool {
    is_one_of(problem, &[Errno::ACCESS, Errno::PERM, Errno::ROFS, Errno::NOENT])
}

fn is_one_of(problem: &io::Error, codes: &[Errno]) -> bool {
    Errno::from_io_error(problem).is_some_and(|code| codes.contains(&code))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
