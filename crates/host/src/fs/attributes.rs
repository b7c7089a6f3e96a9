//! Owners, ACLs, SELinux labels and other extended attributes.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, chown, lchown};
use std::path::Path;

use brine_diagnostic::{Explain, Result};
use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr, listxattr, setxattr};
use rustix::io::Errno;

use super::Mode;

const ACL: &[u8] = b"system.posix_acl_access";
const SELINUX: &[u8] = b"security.selinux";
/// These vouch for the old content, so the kernel too drops or redoes them on a write.
const TIED_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];

/// Who is to own a file. A part that is `None` stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Owner {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

impl Owner {
    pub fn new(uid: u32, gid: u32) -> Self {
        Self { uid: Some(uid), gid: Some(gid) }
    }

    pub fn of(file: &Metadata) -> Self {
        Self::new(file.uid(), file.gid())
    }

    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self { uid: self.uid.or(fallback.uid), gid: self.gid.or(fallback.gid) }
    }

    pub fn differs_from(self, file: &Metadata) -> bool {
        self.or(Self::of(file)) != Self::of(file)
    }

    pub fn apply(self, path: &Path) -> Result<()> {
        chown(path, self.uid, self.gid).explain(|| cannot_change_owner(path))
    }

    /// Changes a symbolic link itself, and not what it points to.
    pub fn apply_to_link(self, path: &Path) -> Result<()> {
        lchown(path, self.uid, self.gid).explain(|| cannot_change_owner(path))
    }
}

fn cannot_change_owner(path: &Path) -> String {
    format!("cannot change the owner of {}", path.display())
}

/// A file's `user:role:type:range`, if it has one.
pub fn selinux_label(path: &Path) -> Option<String> {
    let label = read_whole(|buffer| getxattr(path, SELINUX, buffer)).ok()?;
    Some(String::from_utf8_lossy(&label).trim_end_matches('\0').to_owned())
}

pub fn set_selinux_label(path: &Path, label: &str) -> Result<()> {
    setxattr(path, SELINUX, format!("{label}\0").as_bytes(), XattrFlags::empty())
        .explain(|| format!("cannot set the SELinux label of {}", path.display()))
}

/// Gives `new` the extended attributes of `old`, with no more access than `mode` allows.
pub(super) fn copy_extended(old: &Path, new: &File, mode: Mode) -> io::Result<()> {
    let names = match read_whole(|buffer| listxattr(old, buffer)) {
        Err(Errno::NOTSUP) => return Ok(()),
        names => names?,
    };
    // The folder's default ACL must not add to what the old file allowed.
    match fremovexattr(new, ACL) {
        Ok(()) | Err(Errno::NODATA | Errno::NOTSUP) => {}
        Err(problem) => return Err(problem.into()),
    }
    for name in names
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty() && !TIED_TO_CONTENT.contains(name))
    {
        let mut value = read_whole(|buffer| getxattr(old, name, buffer))?;
        if name == ACL {
            fit_acl(&mut value, mode);
        }
        match fsetxattr(new, name, &value, XattrFlags::empty()) {
            // Some file systems show one label for all their files, and take no other.
            Ok(()) | Err(Errno::NOTSUP) => {}
            Err(problem) => return Err(problem.into()),
        }
    }
    Ok(())
}

/// Does to a stored ACL what `chmod` would, so that it is never in force with its old rights.
fn fit_acl(acl: &mut [u8], mode: Mode) {
    const HEADER: usize = 4;
    const MASK: u8 = 0x10;
    const OTHERS: u8 = 0x20;
    let (entries, _) = acl.get_mut(HEADER..).unwrap_or_default().as_chunks_mut::<8>();
    for [tag, _, rights, ..] in entries {
        match *tag {
            MASK => *rights = (mode.bits() >> 3 & 7) as u8,
            OTHERS => *rights = (mode.bits() & 7) as u8,
            _ => {}
        }
    }
}

fn read_whole(
    read: impl FnOnce(&mut [u8]) -> rustix::io::Result<usize>,
) -> rustix::io::Result<Vec<u8>> {
    /// The kernel's limit, both on a value and on the list of names.
    const LARGEST: usize = 64 * 1024;
    let mut buffer = vec![0; LARGEST];
    let length = read(&mut buffer)?;
    buffer.truncate(length);
    Ok(buffer)
}
