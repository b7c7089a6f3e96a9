//! Copying and moving files and whole folders, and putting links in place.

use std::fs::{self, File, FileTimes, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, NewFolders, Owner, WholeFile, realpath, remove_tree};

use crate::content::cannot_read;
use crate::paths::{entry_at, inspect};
use crate::walk::Walk;

/// How to copy. Modes and times always carry over to what is new.
#[derive(Clone, Copy, Default)]
pub struct Copying {
    /// Copies what links point to, instead of the links.
    pub follow_links: bool,
    /// Who owns the copies; by default, the owners of the originals.
    pub owner: Option<Owner>,
}

impl Copying {
    /// Copies `source` to `destination`, merging with a folder that is there.
    pub fn tree(self, source: &Path, destination: &Path) -> Result<()> {
        let top = inspect(source, self.follow_links)?;
        if !top.is_dir() {
            return self.entry(source, &top, destination);
        }
        refuse_nesting(source, destination)?;
        let entries = Walk { follow_links: self.follow_links, ..Walk::default() }.below(source)?;
        let mut new_folders = Vec::new();
        for original in [source].into_iter().chain(entries.iter().map(|entry| entry.path.as_path()))
        {
            let copy = destination.join(original.strip_prefix(source)?);
            let found = inspect(original, self.follow_links)?;
            if !found.is_dir() {
                self.entry(original, &found, &copy)?;
            } else if !NewFolders::default().mode(Mode::new(0o700)).create(&copy)?.is_empty() {
                new_folders.push((copy, found));
            }
        }
        // Folders stay private until they are full.
        for (copy, found) in new_folders.iter().rev() {
            self.owner_for(found).apply_to_link(copy)?;
            copy_times(found, copy)?;
            Mode::of(found).apply(copy)?;
        }
        Ok(())
    }

    fn entry(self, original: &Path, found: &Metadata, copy: &Path) -> Result<()> {
        let owner = self.owner_for(found);
        if found.is_symlink() {
            put_symlink(&fs::read_link(original).explain(|| cannot_read(original))?, copy)?;
            return owner.apply_to_link(copy);
        }
        if !found.is_file() {
            bail!("{} is not a regular file, so it cannot be copied", original.display());
        }
        if copy.exists() {
            return WholeFile::at(copy).copy_from(original);
        }
        // A set-id bit must not pass to another owner.
        let kept = if owner.differs_from(found) { 0o1777 } else { 0o7777 };
        WholeFile::at(copy)
            .owner(owner)
            .mode(Mode::new(Mode::of(found).bits() & kept))
            .copy_from(original)?;
        copy_times(found, copy)
    }

    fn owner_for(self, original: &Metadata) -> Owner {
        let only_root_may = || {
            if rustix::process::geteuid().is_root() {
                Owner::of(original)
            } else {
                Owner::default()
            }
        };
        self.owner.unwrap_or_else(only_root_may)
    }
}

fn copy_times(original: &Metadata, copy: &Path) -> Result<()> {
    let times =
        FileTimes::new().set_accessed(original.accessed()?).set_modified(original.modified()?);
    File::open(copy)
        .and_then(|copy| copy.set_times(times))
        .explain(|| format!("cannot set the times of {}", copy.display()))
}

/// Fails if replacing `destination` would destroy `source`, or filling it would never end.
pub fn refuse_nesting(source: &Path, destination: &Path) -> Result<()> {
    let place = |path: &Path| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => realpath(folder).join(name),
        _ => realpath(path),
    };
    let (from, to) = (place(source), place(destination));
    if from.starts_with(&to) || to.starts_with(&from) {
        bail!(
            "{} and {} are the same, or one is inside the other",
            source.display(),
            destination.display()
        );
    }
    Ok(())
}

pub fn rename(source: &Path, destination: &Path) -> Result<()> {
    fs::rename(source, destination).explain(|| cannot_move(source, destination))
}

/// Renames, or between file systems copies and then removes.
pub fn relocate(source: &Path, destination: &Path) -> Result<()> {
    match fs::rename(source, destination) {
        Err(problem) if problem.kind() == ErrorKind::CrossesDevices => {
            replace_with(destination, |spare| Copying::default().tree(source, spare))?;
            remove_tree(source).map(drop)
        }
        done => done.explain(|| cannot_move(source, destination)),
    }
}

fn cannot_move(source: &Path, destination: &Path) -> String {
    format!("cannot move {} to {}", source.display(), destination.display())
}

/// Makes a symbolic link, in one step if it replaces a file or a link.
pub fn put_symlink(target: &Path, link: &Path) -> Result<()> {
    put_link(link, |path| symlink(target, path))
}

pub fn put_hard_link(target: &Path, link: &Path) -> Result<()> {
    put_link(link, |path| fs::hard_link(target, path))
}

fn put_link(link: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
    let cannot_link = || format!("cannot create the link {}", link.display());
    match make(link) {
        Err(problem) if problem.kind() == ErrorKind::AlreadyExists => {
            replace_with(link, |spare| make(spare).explain(cannot_link))
        }
        made => made.explain(cannot_link),
    }
}

/// Builds something beside `path`, and only once that has worked puts it in place of whatever is there.
pub fn replace_with(path: &Path, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let spare = spare_name(path)?;
    remove_tree(&spare)?;
    let replaced = build(&spare).and_then(|()| {
        let is_folder =
            |path| entry_at(path).map(|found| found.is_some_and(|found| found.is_dir()));
        if is_folder(path)? || is_folder(&spare)? {
            remove_tree(path)?;
        }
        rename(&spare, path)
    });
    // Renaming one hard link over another of the same file leaves both.
    replaced.and(remove_tree(&spare).map(drop))
}

fn spare_name(path: &Path) -> Result<PathBuf> {
    let name = path.file_name().explain(|| format!("{} cannot be replaced", path.display()))?;
    let stem: String = name.to_string_lossy().chars().take(50).collect();
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hash::hash(name, &mut hasher);
    Ok(path.with_file_name(format!(".{stem}.brine-{:x}~", std::hash::Hasher::finish(&hasher))))
}
