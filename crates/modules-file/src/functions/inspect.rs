//! Functions that ask about a path and change nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, abspath, glob, realpath};
use rustix::fs::{Access, FileType};

use crate::content::cannot_read;
use crate::owners::{group_name, user_name};
use crate::paths::{AbsolutePath, UserPath, expand_variables, inspect};
use crate::walk::Walk;

/// Tells whether a path is a regular file, or a link to one.
#[function]
pub fn file_exists(
    /// The path.
    path: UserPath,
) -> bool {
    path.is_file()
}

/// Tells whether a path is a folder, or a link to one.
#[function]
pub fn directory_exists(
    /// The path.
    path: UserPath,
) -> bool {
    path.is_dir()
}

/// Tells whether any path matches a pattern with wildcards.
#[function]
pub fn path_exists_glob(
    /// The pattern.
    path: UserPath,
) -> bool {
    !glob(path).is_empty()
}

/// Tells whether a path is a symbolic link.
#[function]
pub fn is_link(
    /// The path.
    path: UserPath,
    /// Whether to ask the folder's listing, as the path itself may be on a mount that hangs.
    nostat: bool,
) -> Result<bool> {
    let Some(folder) = path.parent().filter(|_| nostat) else { return Ok(path.is_symlink()) };
    let mut listing = fs::read_dir(folder).explain(|| cannot_read(folder))?.flatten();
    Ok(listing.any(|entry| {
        entry.path() == *path && entry.file_type().is_ok_and(|kind| kind.is_symlink())
    }))
}

/// Tells whether a file has more than one name.
#[function]
pub fn is_hardlink(
    /// The path.
    path: AbsolutePath,
) -> Value {
    path.symlink_metadata().map_or(Map::new().into(), |found| (found.nlink() > 1).into())
}

#[derive(Args)]
pub struct Subject {
    /// The path.
    path: UserPath,
    /// Whether a symbolic link stands for what it points to.
    #[arg(default = true)]
    follow_symlinks: bool,
}

impl Subject {
    fn found(&self) -> Result<Metadata> {
        inspect(&self.path, self.follow_symlinks)
    }
}

/// Returns the number of a file's user.
#[function]
pub fn get_uid(#[arg(flatten)] file: Subject) -> Result<u32> {
    Ok(file.found()?.uid())
}

/// Returns the number of a file's group.
#[function]
pub fn get_gid(#[arg(flatten)] file: Subject) -> Result<u32> {
    Ok(file.found()?.gid())
}

/// Returns the name of a file's user.
#[function]
pub fn get_user(#[arg(flatten)] file: Subject) -> Result<Value> {
    Ok(user_name(file.found()?.uid()))
}

/// Returns the name of a file's group.
#[function]
pub fn get_group(#[arg(flatten)] file: Subject) -> Result<Value> {
    Ok(group_name(file.found()?.gid()))
}

/// Returns a file's mode, as four octal digits.
#[function]
pub fn get_mode(#[arg(flatten)] file: Subject) -> Result<Value> {
    Ok(Mode::of(&file.found()?).into())
}

/// Returns a file's type, owner, mode, size and times.
#[function]
pub fn stats(
    /// The path.
    path: UserPath,
    /// A hash of the content to add as `sum`.
    hash_type: Option<Algorithm>,
    /// Whether a symbolic link stands for what it points to.
    #[arg(default = true)]
    follow_symlinks: bool,
) -> Result<Map> {
    let found = inspect(&path, follow_symlinks)?;
    let [atime, mtime, ctime] = times(&found);
    let mut stats = map! {
        "inode" => found.ino(),
        "uid" => found.uid(),
        "gid" => found.gid(),
        "group" => group_name(found.gid()),
        "user" => user_name(found.uid()),
        "atime" => atime,
        "mtime" => mtime,
        "ctime" => ctime,
        "size" => found.len(),
        "mode" => Mode::of(&found),
    };
    if let Some(algorithm) = hash_type {
        stats.insert("sum", algorithm.hex_of_file(&path)?);
    }
    stats.insert("type", kind_of(&found).1);
    stats.insert("target", if follow_symlinks { realpath(path) } else { abspath(path) });
    Ok(stats)
}

/// Returns what the `lstat` system call says, or nothing if the path does not exist.
#[function]
pub fn lstat(
    /// The path.
    path: AbsolutePath,
) -> Map {
    let Ok(found) = path.symlink_metadata() else { return Map::new() };
    let [atime, mtime, ctime] = times(&found);
    map! {
        "st_atime" => atime,
        "st_ctime" => ctime,
        "st_gid" => found.gid(),
        "st_mode" => found.mode(),
        "st_mtime" => mtime,
        "st_nlink" => found.nlink(),
        "st_size" => found.len(),
        "st_uid" => found.uid(),
    }
}

fn times(found: &Metadata) -> [f64; 3] {
    [
        (found.atime(), found.atime_nsec()),
        (found.mtime(), found.mtime_nsec()),
        (found.ctime(), found.ctime_nsec()),
    ]
    .map(|(seconds, nanoseconds)| seconds as f64 + nanoseconds as f64 * 1e-9)
}

/// The letter of `find`, and the word of `stats`.
pub(super) fn kind_of(found: &Metadata) -> (char, &'static str) {
    match FileType::from_raw_mode(found.mode()) {
        FileType::Directory => ('d', "dir"),
        FileType::CharacterDevice => ('c', "char"),
        FileType::BlockDevice => ('b', "block"),
        FileType::Symlink => ('l', "link"),
        FileType::Fifo => ('p', "pipe"),
        FileType::Socket => ('s', "socket"),
        FileType::RegularFile | FileType::Unknown => ('f', "file"),
    }
}

/// Returns the size and free room of the file system that holds a path.
#[function]
pub fn statvfs(
    /// The path.
    path: AbsolutePath,
) -> Result<Map> {
    let disk = rustix::fs::statvfs(&*path).explain(|| cannot_read(&path))?;
    Ok(map! {
        "f_bavail" => disk.f_bavail,
        "f_bfree" => disk.f_bfree,
        "f_blocks" => disk.f_blocks,
        "f_bsize" => disk.f_bsize,
        "f_favail" => disk.f_favail,
        "f_ffree" => disk.f_ffree,
        "f_files" => disk.f_files,
        "f_flag" => disk.f_flag.bits() & !FLAGS_ARE_VALID,
        "f_frsize" => disk.f_frsize,
        "f_namemax" => disk.f_namemax,
    })
}

/// The kernel's own marker, which the C library hides.
const FLAGS_ARE_VALID: u64 = 0x20;

choice! {
    pub enum Right { Exist = "f" | "0", Read = "r" | "4", Write = "w" | "2", Execute = "x" | "1" }
}

/// Tells whether this process has a right to a path.
#[function]
pub fn access(
    /// The path.
    path: AbsolutePath,
    /// `f` to see it, `r` to read, `w` to write or `x` to execute.
    mode: Right,
) -> bool {
    let right = match mode {
        Right::Exist => Access::EXISTS,
        Right::Read => Access::READ_OK,
        Right::Write => Access::WRITE_OK,
        Right::Execute => Access::EXEC_OK,
    };
    rustix::fs::access(&*path, right).is_ok()
}

/// Returns what a symbolic link points to.
#[function]
pub fn readlink(
    cx: &Context,
    /// The link.
    path: UserPath,
    /// Whether to follow every link to the end, and give an absolute path.
    canonicalize: bool,
) -> Result<PathBuf> {
    let AbsolutePath(path) = Value::from(expand_variables(cx, &path)).parse()?;
    let target = fs::read_link(&path)
        .ok()
        .explain(|| format!("{} is not a symbolic link", path.display()))?;
    Ok(if canonicalize { realpath(path) } else { target })
}

/// Lists the names in a folder, with `.` and `..`.
#[function]
pub fn readdir(
    /// The folder.
    path: AbsolutePath,
) -> Result<List> {
    let mut names = list![".", ".."];
    for entry in fs::read_dir(&path).explain(|| cannot_read(&path))? {
        names.push(Path::new(&entry?.file_name()));
    }
    Ok(names)
}

/// Returns the size in bytes of a file, or of all the files below a folder.
#[function]
pub fn diskusage(
    /// The file or folder.
    path: PathBuf,
) -> Result<u64> {
    let entries = Walk { skip_unreadable: true, ..Walk::default() }.below(&path)?;
    let paths = entries.iter().map(|entry| &entry.path).chain([&path]);
    let mut seen = HashSet::new();
    let files = paths
        .flat_map(fs::metadata)
        .filter(|found| !found.is_dir() && seen.insert((found.dev(), found.ino())));
    Ok(files.map(|found| found.len()).sum())
}

/// Lists the files that processes have open, each with its processes.
#[function]
pub fn open_files(
    /// Whether to list each process with its files instead.
    by_pid: bool,
) -> Result<Value> {
    let mut files: BTreeMap<PathBuf, BTreeSet<u32>> = BTreeMap::new();
    let mut processes = BTreeMap::new();
    for process in fs::read_dir("/proc")?.flatten() {
        let Some(pid) = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok())
        else {
            continue;
        };
        let descriptors = fs::read_dir(process.path().join("fd"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let open: BTreeSet<_> =
            descriptors.chain([process.path().join("exe")]).flat_map(fs::canonicalize).collect();
        open.iter().for_each(|file| files.entry(file.clone()).or_default().extend([pid]));
        processes.insert(pid, open);
    }
    Ok(if by_pid { processes.into() } else { files.into() })
}
