//! Symbolic and hard links.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, normpath, remove_tree};

use crate::content::cannot_read;
use crate::owners::{Owners, Ownership, WindowsOnly};
use crate::paths::{AbsolutePath, entry_at, require_parent};
use crate::permissions::owned_folders;
use crate::transfer::{put_hard_link, put_symlink, relocate, rename};

#[derive(Args)]
pub struct Symlink {
    /// Where the link is.
    name: AbsolutePath,
    /// What it points to.
    target: PathBuf,
    /// Whether to remove a file or folder that is in the way, or an older backup.
    force: bool,
    /// Where to move a file or folder that is in the way: an absolute path, or a name beside the link.
    backupname: Option<PathBuf>,
    /// Whether to create missing parent folders.
    makedirs: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of the folders that `makedirs` creates.
    mode: Option<Mode>,
    /// Whether to replace a file that is in the way; a link or file is always replaced in one step.
    atomic: bool,
    /// Whether to fail when `backupname` is on another file system, instead of copying there.
    disallow_copy_and_unlink: bool,
    /// Whether an existing link keeps its user or group where none is given.
    inherit_user_and_group: bool,
    /// Has no effect: the link itself is always what is managed.
    #[arg(name = "follow_symlinks")]
    _follow_symlinks: Option<bool>,
    #[arg(flatten)]
    _windows: WindowsOnly,
}

/// Makes a path a symbolic link to a target.
#[state]
pub fn symlink(#[arg(flatten)] mut link: Symlink) -> Result<Plan> {
    link.name.0 = link.name.components().collect();
    let found = entry_at(&link.name)?;
    let old_link = found.as_ref().filter(|found| found.is_symlink());
    if let Some(inherited) = old_link.filter(|_| link.inherit_user_and_group).map(Ownership::of) {
        let Ownership { user, group } = link.ownership;
        link.ownership =
            Ownership { user: user.or(inherited.user), group: group.or(inherited.group) };
    }
    let owners = link.ownership.look_up_with_defaults();
    let owner = owners.ids()?;
    let mut backup = None;
    let prediction = match (old_link, &found) {
        (Some(old), _) if link.points_right()? => {
            return Ok(plan_ownership(link.name.0, old, owners, owner));
        }
        (Some(_), _) => map! { "change" => &*link.name },
        (None, Some(obstacle)) => {
            backup = link.backup_for(obstacle)?;
            Map::new()
        }
        (None, None) => map! { "new" => &*link.name },
    };
    let shown = format!("{} -> {}", link.name.display(), link.target.display());
    Ok(Plan::change(
        format!("Symlink {shown} is set for creation"),
        prediction,
        move |cx, outcome| {
            require_parent(
                &link.name,
                link.makedirs.then_some(owned_folders(cx, &owners, link.mode)?),
            )?;
            if let Some(backup) = backup {
                remove_tree(&backup)?;
                if link.disallow_copy_and_unlink {
                    rename(&link.name, &backup)?
                } else {
                    relocate(&link.name, &backup)?
                }
            }
            put_symlink(&link.target, &link.name)?;
            outcome.changes.insert("new", &*link.name);
            outcome.say(format!("Created new symlink {shown}"));
            owner.apply_to_link(&link.name)
        },
    ))
}

impl Symlink {
    fn points_right(&self) -> Result<bool> {
        let current = fs::read_link(&self.name).explain(|| cannot_read(&self.name))?;
        Ok(current == self.target || normpath(current) == normpath(&self.target))
    }

    /// Where what is in the way goes; `None` if it may simply be replaced.
    fn backup_for(&self, obstacle: &Metadata) -> Result<Option<PathBuf>> {
        let Some(backup) = &self.backupname else {
            if self.force || (self.atomic && !obstacle.is_dir()) {
                return Ok(None);
            }
            bail!(
                "{} exists and is not a symbolic link; `force` or `backupname` would make way",
                self.name.display()
            );
        };
        if backup.is_relative() && backup.parent() != Some(Path::new("")) {
            bail!("`backupname` must be an absolute path or a plain file name");
        }
        let backup = self.name.with_file_name(backup);
        check_backup_place(&self.name, &backup, self.force)?;
        Ok(Some(backup))
    }
}

/// Tells whether an older backup is in the way, which only `force` allows.
pub(super) fn check_backup_place(original: &Path, backup: &Path, force: bool) -> Result<bool> {
    crate::transfer::refuse_nesting(original, backup)?;
    let taken = entry_at(backup)?.is_some();
    if taken && !force {
        bail!("The backup {} exists already; `force` would replace it", backup.display());
    }
    Ok(taken)
}

fn plan_ownership(link: PathBuf, found: &Metadata, owners: Owners, owner: Owner) -> Plan {
    if !owner.differs_from(found) {
        return Plan::unchanged(format!(
            "Symlink {} is present and owned by {owners}",
            link.display()
        ));
    }
    let comment = format!("Symlink {} is set to be given to {owners}", link.display());
    Plan::change(
        comment,
        map! { "ownership" => Ownership::of(found).look_up().to_string() },
        move |_, outcome| {
            owner.apply_to_link(&link)?;
            outcome.changes.insert("ownership", owners.to_string());
            outcome.say(format!("Gave symlink {} to {owners}", link.display()));
            Ok(())
        },
    )
}

/// Makes a path a hard link to a file.
#[state]
pub fn hardlink(
    /// Where the link is.
    name: AbsolutePath,
    /// The file that it is another name for.
    target: AbsolutePath,
    /// Whether to replace a file that has no other name.
    force: bool,
    /// Whether to create missing parent folders, which `user` and `group` then own.
    makedirs: bool,
    #[arg(flatten)] ownership: Ownership,
    /// The mode of those folders.
    dir_mode: Option<Mode>,
) -> Result<Plan> {
    let owners = ownership.look_up_with_defaults();
    owners.ids()?;
    if let Some(folder) = [&name, &target].into_iter().find(|path| path.is_dir()) {
        bail!("{} is a folder, and folders have no hard links", folder.display());
    }
    let original =
        entry_at(&target)?.explain(|| format!("The target {} does not exist", target.display()))?;
    let shown = format!("{} -> {}", name.display(), target.display());
    let mut changes = Map::new();
    let prediction = match entry_at(&name)? {
        None => map! { "new" => &*name },
        Some(old) if (old.dev(), old.ino()) == (original.dev(), original.ino()) => {
            return Ok(Plan::unchanged(format!("Hard link {shown} is present")));
        }
        Some(old) if old.nlink() > 1 => map! { "change" => &*name },
        Some(_) if force => {
            changes.insert("forced", "File for hard link was forcibly replaced");
            Map::new()
        }
        Some(_) => {
            bail!("{} exists and is not a hard link; `force` would replace it", name.display())
        }
    };
    changes.insert("new", &*name);
    Ok(Plan::change(
        format!("Hard link {shown} is set for creation"),
        prediction,
        move |cx, outcome| {
            require_parent(&name, makedirs.then_some(owned_folders(cx, &owners, dir_mode)?))?;
            put_hard_link(&target, &name)?;
            outcome.changes = changes;
            outcome.say(format!("Created new hard link {shown}"));
            Ok(())
        },
    ))
}
