//! Writing an archive's members into a folder.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, WholeFile, realpath};
use brine_modules_file::paths::{plain_folders, require_parent};
use brine_modules_file::transfer::{put_hard_link, put_symlink};

use crate::member::{Kind, Member, destination};
use crate::reader::Archive;

pub struct Unpacking<'a> {
    pub keep_modes: bool,
    /// Names to leave out.
    pub excluded: &'a [String],
}

impl Unpacking<'_> {
    /// Returns the names of what it wrote. The members must have passed `check_contained`.
    pub fn run(&self, cx: &Context, archive: &Archive, folder: &Path) -> Result<Vec<PathBuf>> {
        let top = realpath(folder);
        let is_root = brine_host::accounts::current_user().is_some_and(|user| user.uid == 0);
        let (mut names, mut folders) = (Vec::new(), Vec::new());
        archive.visit(cx, &mut |mut member, content| {
            if self.excluded.iter().any(|name| member.name.as_os_str() == name.as_str()) {
                return Ok(());
            }
            member.mode.take_if(|_| !self.keep_modes);
            if !is_root {
                member.owner = Owner::default();
            }
            let path = destination(&top, &member.name)?;
            write(cx, &top, &path, &member, content)?;
            names.push(member.name.clone());
            // A link to a folder that was there before is used as it is.
            if member.kind == Kind::Folder && !path.is_symlink() {
                folders.push((path, member));
            }
            Ok(())
        })?;
        // Last, since a folder's mode may forbid writing to it, and writing changes its time.
        for (path, member) in folders.iter().rev() {
            member.owner.apply_to_link(path)?;
            set_time(path, member)?;
            member.mode.map_or(Ok(()), |mode| mode.apply(path))?;
        }
        Ok(names)
    }
}

fn write(
    cx: &Context,
    top: &Path,
    path: &Path,
    member: &Member,
    content: &mut dyn Read,
) -> Result<()> {
    require_parent(path, Some(plain_folders(cx)))?;
    match &member.kind {
        Kind::Folder => {
            // Already as closed to others as it will be, and open to us for now.
            let mode = member.mode.map(|mode| Mode::new(mode.bits() & 0o755 | 0o700));
            let folders =
                if mode.is_some() { plain_folders(cx).mode(mode) } else { plain_folders(cx) };
            folders.create(path).map(drop)
        }
        Kind::File => {
            let file = WholeFile::at(path)
                .replacing_symlink()
                .detaching_hard_links()
                .umask(cx.scope().umask);
            file.owner(member.owner).mode(member.mode).stream(content)?;
            set_time(path, member)
        }
        Kind::Symlink(_) | Kind::HardLink(_) if path.is_dir() && !path.is_symlink() => {
            bail!("{} is a folder, where the archive has a link", path.display())
        }
        Kind::Symlink(target) => {
            put_symlink(target, path).and_then(|()| member.owner.apply_to_link(path))
        }
        Kind::HardLink(target) => put_hard_link(&destination(top, target)?, path),
        Kind::Special => bail!(
            "{} is a device or a pipe; give `options` to let tar extract it",
            member.name.display()
        ),
    }
}

fn set_time(path: &Path, member: &Member) -> Result<()> {
    let set = |time| File::open(path)?.set_modified(time);
    member
        .modified
        .map_or(Ok(()), set)
        .explain(|| format!("cannot set the time of {}", path.display()))
}
