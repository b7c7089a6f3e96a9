//! Creating empty files, device nodes and pipes.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_function::prelude::*;
use brine_host::fs::WholeFile;
use rustix::fs::{
    AtFlags, CWD, FileType, Timespec, Timestamps, UTIME_NOW, makedev, mknodat, utimensat,
};

use crate::permissions::Permissions;

#[derive(Args)]
pub struct Times {
    /// The time of last access, in seconds since 1970; now by default.
    atime: Option<f64>,
    /// The time of last change, in seconds since 1970; now by default.
    mtime: Option<f64>,
}

impl Times {
    /// Sets the times, first creating an empty file if nothing is there.
    pub fn touch(&self, cx: &Context, path: &Path) -> Result<()> {
        if !path.exists() {
            WholeFile::at(path).umask(cx.scope().umask).write("")?;
        }
        let moment = |seconds: Option<f64>| match seconds {
            Some(seconds) => Timespec {
                tv_sec: seconds.floor() as _,
                tv_nsec: (seconds.rem_euclid(1.0) * 1e9) as _,
            },
            None => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        };
        let times =
            Timestamps { last_access: moment(self.atime), last_modification: moment(self.mtime) };
        utimensat(CWD, path, &times, AtFlags::empty())
            .explain(|| format!("cannot set the times of {}", path.display()))
    }
}

choice! {
    pub enum NodeKind { Character = "c", Block = "b", Pipe = "p" }
}

impl NodeKind {
    pub fn is(self, found: &Metadata) -> bool {
        FileType::from_raw_mode(found.mode()) == self.file_type()
    }

    fn file_type(self) -> FileType {
        match self {
            Self::Character => FileType::CharacterDevice,
            Self::Block => FileType::BlockDevice,
            Self::Pipe => FileType::Fifo,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Node {
    pub kind: NodeKind,
    pub major: u32,
    pub minor: u32,
}

impl Node {
    pub fn is(self, found: &Metadata) -> bool {
        self.kind.is(found)
            && (self.kind == NodeKind::Pipe || found.rdev() == makedev(self.major, self.minor))
    }

    pub fn create(self, cx: &Context, path: &Path, permissions: &Permissions) -> Result<()> {
        permissions.owners.ids()?;
        mknodat(
            CWD,
            path,
            self.kind.file_type(),
            rustix::fs::Mode::from_raw_mode(0o600),
            makedev(self.major, self.minor),
        )
        .explain(|| format!("cannot create {}", path.display()))?;
        permissions.enforce(cx, path, false, &mut Map::new())
    }

    /// The `changes` for having created it.
    pub fn announcement(self, path: &Path) -> Map {
        let kind = match self.kind {
            NodeKind::Character => "Character device",
            NodeKind::Block => "Block device",
            NodeKind::Pipe => "Fifo pipe",
        };
        map! { "new" => format!("{kind} {} created.", path.display()) }
    }
}
