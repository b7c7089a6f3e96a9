//! Everything about a file but its content: owner, mode, flags and SELinux label.

use std::fs::Metadata;
use std::path::Path;

use brine_function::prelude::*;
use brine_host::fs::{Mode, NewFolders, Owner};

use crate::flags::Flags;
use crate::owners::{Owners, Ownership};
use crate::paths::{inspect, plain_folders};
use crate::selinux::Label;

/// A part that is not set is not managed.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub owners: Owners,
    pub mode: Option<Mode>,
    pub attrs: Option<Flags>,
    pub selinux: Label,
}

impl Permissions {
    pub fn new(ownership: &Ownership, mode: Option<Mode>) -> Self {
        Self { owners: ownership.look_up(), mode, ..Self::default() }
    }

    /// What [`Permissions::enforce`] would report about `path`, where `current` was found.
    pub fn differences(&self, path: &Path, current: &Metadata) -> Result<Map> {
        let mut changes = self.owner_and_mode_differences(current);
        if let Some((old, new)) = self.flag_change(path, current)? {
            changes.insert("attrs", map! { "old" => old, "new" => new });
        }
        if let Some(change) = self.selinux.difference(path)? {
            changes.insert("selinux", change);
        }
        Ok(changes)
    }

    pub fn owner_and_mode_differences(&self, current: &Metadata) -> Map {
        let mut changes = self.owners.differences(Owner::of(current));
        changes.extend(self.wrong_mode(current).map(|mode| ("mode", mode)));
        changes
    }

    /// Corrects what differs, adding each correction to `changes`.
    pub fn enforce(
        &self,
        cx: &Context,
        path: &Path,
        follow_symlinks: bool,
        changes: &mut Map,
    ) -> Result<()> {
        let current = inspect(path, follow_symlinks)?;
        let owner = self.owners.ids()?;
        if owner.differs_from(&current) {
            if follow_symlinks && !current.is_symlink() {
                owner.apply(path)?
            } else {
                owner.apply_to_link(path)?
            }
            changes.extend(self.owners.differences(Owner::of(&current)));
            // A change of owner clears the set-id bits.
            if !current.is_symlink()
                && self.wrong_mode(&current).is_none()
                && Mode::of(&current).bits() > 0o777
            {
                Mode::of(&current).apply(path)?;
            }
        }
        if let Some(mode) = self.wrong_mode(&current) {
            mode.apply(path)?;
            if Mode::of(&inspect(path, true)?) != mode {
                bail!("The file system does not let {} have the mode {mode}", path.display());
            }
            changes.insert("mode", mode);
        }
        if let Some(change) = self.selinux.difference(path)? {
            self.selinux.apply(cx, path, true)?;
            changes.insert("selinux", change);
        }
        // Last, since an immutable file takes no other change.
        if let Some((old, new)) = self.flag_change(path, &current)? {
            new.apply(path)?;
            changes.insert("attrs", map! { "old" => old, "new" => new });
        }
        Ok(())
    }

    /// Missing parents get the file's owner, and without `dir_mode` let in whoever the file's mode does.
    pub fn parent_folders(&self, cx: &Context, dir_mode: Option<Mode>) -> Result<NewFolders> {
        let searchable = |mode: Mode| {
            let classes =
                [0o700, 0o070, 0o007].into_iter().filter(|class| mode.bits() & class != 0);
            Mode::new(classes.map(|class| class & (mode.bits() | 0o111)).sum())
        };
        owned_folders(cx, &self.owners, dir_mode.or(self.mode.map(searchable)))
    }

    fn wrong_mode(&self, current: &Metadata) -> Option<Mode> {
        self.mode.filter(|mode| !current.is_symlink() && *mode != Mode::of(current))
    }

    fn flag_change(&self, path: &Path, current: &Metadata) -> Result<Option<(Flags, &Flags)>> {
        let Some(wanted) = self.attrs.as_ref().filter(|_| current.is_file()) else {
            return Ok(None);
        };
        let old = Flags::of(path)?;
        Ok((!old.satisfy(wanted)).then_some((old, wanted)))
    }
}

pub fn owned_folders(cx: &Context, owners: &Owners, mode: Option<Mode>) -> Result<NewFolders> {
    let folders = plain_folders(cx).owner(owners.ids()?);
    Ok(if mode.is_some() { folders.mode(mode) } else { folders })
}
