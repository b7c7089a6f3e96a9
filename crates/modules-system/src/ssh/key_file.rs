//! A file of keys that root edits in a folder that a user may control.
//!
//! The path is walked one part at a time, and its folder is then held open. A link that a user made
//! may only lead into that user's own folders, so nobody gets a key added to another's account.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_function::prelude::*;
use brine_host::accounts::User;
use brine_host::fs::{Mode, Owner, WholeFile};
use rustix::fs::{self, FileType, OFlags};
use rustix::io::Errno;
use rustix::process::geteuid;

use crate::machine::editing;

const MAX_LINKS: u32 = 40;
/// The file is its user's to fill, and is held in memory.
const MAX_LENGTH: u64 = 256 << 20;

#[derive(Clone)]
pub struct KeyFile {
    pub path: PathBuf,
    /// Who owns the file if it has to be created. Without one, it is for the whole machine.
    pub user: Option<Arc<User>>,
    /// Whether the folder is for other users' files too, and so must not be given to this one.
    pub shares_folder: bool,
}

/// Without their endings. They are bytes, so that a comment in any encoding is kept.
pub type Lines = Vec<Vec<u8>>;

/// An open folder, and the name in it that is no link.
struct Place {
    folder: OwnedFd,
    name: OsString,
}

impl KeyFile {
    /// A missing file has no lines.
    pub fn read(&self) -> Result<Lines> {
        let lines =
            self.locate(false).and_then(|place| place.map_or(Ok(None), |place| place.read()));
        Ok(lines.explain(|| format!("cannot read {}", self.path.display()))?.unwrap_or_default())
    }

    /// Writes the file, if the change alters its lines.
    pub fn edit<T>(&self, cx: &Context, change: impl FnOnce(&mut Lines) -> Result<T>) -> Result<T> {
        let _editing = editing();
        let old = self.read()?;
        let mut lines = old.clone();
        let answer = change(&mut lines)?;
        if lines != old {
            self.write(cx, &lines).explain(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(answer)
    }

    fn write(&self, cx: &Context, lines: &Lines) -> Result<()> {
        if let Some(user) = &self.user
            && self.path.starts_with(&user.home)
            && !user.home.is_dir()
        {
            bail!("the home folder {} does not exist", user.home.display());
        }
        let place = self.locate(true)?.explain(|| "its folder is gone")?;
        let is_new = place.read()?.is_none();
        let folder = held(&place.folder);
        let path = folder.join(&place.name);
        // Every user's ssh reads the machine's file.
        let mode = Mode::new(if self.user.is_some() { 0o600 } else { 0o644 });
        let file =
            WholeFile::at(&path).replacing_symlink().detaching_hard_links().mode_if_new(mode);
        let mut staged =
            file.owner(if is_new { self.owner() } else { Owner::default() }).stage()?;
        if !staged.path().starts_with(&folder) {
            bail!("it cannot be replaced whole");
        }
        let content: Vec<u8> =
            lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect();
        std::io::Write::write_all(&mut staged, &content)?;
        staged.commit()?;
        if is_new && let Some(restorecon) = cx.which("restorecon") {
            cx.command(restorecon).args(self.path.parent()).arg(&self.path).run()?;
        }
        Ok(())
    }

    fn owner(&self) -> Owner {
        let user = self.user.as_ref().filter(|_| geteuid().is_root());
        user.map_or_else(Owner::default, |user| Owner::new(user.uid, user.gid))
    }

    /// `None` if the folder is missing and is not to be created.
    fn locate(&self, create: bool) -> Result<Option<Place>> {
        let parts =
            |path: &Path| -> Vec<OsString> { path.iter().rev().map(OsStr::to_owned).collect() };
        let mut ahead = parts(&self.path);
        let mut folder = step(fs::CWD, OsStr::new("/"))?;
        let (mut links, mut link_makers) = (0, Vec::new());
        let check = |folder: &OwnedFd, makers: &[u32]| -> Result<()> {
            let owner = fs::fstat(folder)?.st_uid;
            if let Some(maker) = makers.iter().find(|maker| **maker != owner) {
                bail!("a link made by user {maker} leads out of that user's folders");
            }
            Ok(())
        };
        while let Some(name) = ahead.pop() {
            let next = match step(&folder, &name) {
                Err(Errno::NOENT) if ahead.is_empty() => None,
                Err(Errno::NOENT) if !create => return Ok(None),
                Err(Errno::NOENT) => {
                    check(&folder, &link_makers)?;
                    Some(self.create_folder(&folder, &name, ahead.len() == 1)?)
                }
                found => Some(found?),
            };
            if let Some(next) = next {
                let found = fs::fstat(&next)?;
                if FileType::from_raw_mode(found.st_mode) == FileType::Symlink {
                    links += 1;
                    if links > MAX_LINKS {
                        bail!("there are too many links on the way");
                    }
                    link_makers.extend(
                        Some(found.st_uid).filter(|uid| ![0, geteuid().as_raw()].contains(uid)),
                    );
                    let target = fs::readlinkat(&next, "", Vec::new())?.into_bytes();
                    ahead.extend(parts(Path::new(&OsString::from_vec(target))));
                    continue;
                }
                if !ahead.is_empty() {
                    folder = next;
                    continue;
                }
            }
            check(&folder, &link_makers)?;
            return Ok(Some(Place { folder, name }));
        }
        bail!("it is not a file")
    }

    fn create_folder(&self, parent: &OwnedFd, name: &OsStr, is_last: bool) -> Result<OwnedFd> {
        fs::mkdirat(parent, name, fs::Mode::RWXU)?;
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = fs::openat(parent, name, flags, fs::Mode::empty())?;
        if is_last && self.user.is_some() && !self.shares_folder {
            let Owner { uid, gid } = self.owner();
            std::os::unix::fs::fchown(&folder, uid, gid)?;
        } else {
            fs::fchmod(&folder, fs::Mode::from_raw_mode(0o755))?;
        }
        Ok(folder)
    }
}

impl Place {
    fn read(&self) -> Result<Option<Lines>> {
        let found = match step(&self.folder, &self.name) {
            Err(Errno::NOENT) => return Ok(None),
            found => found?,
        };
        if FileType::from_raw_mode(fs::fstat(&found)?.st_mode) != FileType::RegularFile {
            bail!("it is not a regular file");
        }
        let mut content = Vec::new();
        if File::open(held(&found))?.take(MAX_LENGTH).read_to_end(&mut content)? as u64
            == MAX_LENGTH
        {
            bail!("it is too large");
        }
        let lines = content.split_inclusive(|byte| *byte == b'\n');
        Ok(Some(lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line).to_vec()).collect()))
    }
}

/// Opens the entry itself, even if it is a link.
fn step(folder: impl std::os::fd::AsFd, name: &OsStr) -> rustix::io::Result<OwnedFd> {
    fs::openat(folder, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, fs::Mode::empty())
}

/// A path that names what is open, however it is renamed meanwhile.
fn held(open: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", open.as_raw_fd()).into()
}
