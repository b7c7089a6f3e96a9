//! States that copy or move what is already on the machine.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, realpath, remove_tree};

use crate::owners::Ownership;
use crate::paths::{
    AbsolutePath, UserPath, entry_at, expand_variables, plain_folders, require_parent,
};
use crate::permissions::Permissions;
use crate::transfer::{Copying, refuse_nesting, relocate, replace_with};
use crate::wanted::owner_of_new_file;

#[derive(Args)]
pub struct LocalCopy {
    /// Where the copy goes.
    name: AbsolutePath,
    /// The file or folder to copy.
    source: UserPath,
    /// Whether to replace what is there, on every run.
    force: bool,
    /// Whether to create missing parent folders.
    makedirs: bool,
    /// Whether the copy gets the original's user, group and mode.
    preserve: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The copy's mode; by default the original's.
    mode: Option<Mode>,
    /// The mode of the folders that `makedirs` creates.
    dir_mode: Option<Mode>,
    /// Whether the copy goes inside `name`, if that is a folder.
    subdir: bool,
}

/// Copies a file or folder of this machine, unless the copy exists.
#[state]
pub fn copy(#[arg(flatten)] copy: LocalCopy) -> Result<Plan> {
    let (mut name, source) = (copy.name.0.clone(), &copy.source);
    let original = source.metadata().explain(|| format!("cannot copy {}", source.display()))?;
    if copy.subdir && name.is_dir() {
        name.extend(source.file_name());
    }
    if !copy.force && entry_at(&name)?.is_some() {
        return Ok(left_alone(&name));
    }
    refuse_nesting(source, &name)?;
    let (ownership, mode) = if copy.preserve {
        (&Ownership::of(&original), None)
    } else {
        (&copy.ownership, copy.mode)
    };
    let mode = mode.unwrap_or(Mode::of(&original));
    let permissions = Permissions {
        owners: ownership.look_up_with_defaults(),
        mode: Some(mode),
        ..Permissions::default()
    };
    let shown = format!("{} to {}", source.display(), name.display());
    Ok(Plan::change(format!("Would copy {shown}"), Map::new(), move |cx, outcome| {
        let owner = permissions.owners.ids()?;
        require_parent(
            &name,
            copy.makedirs.then_some(permissions.parent_folders(cx, copy.dir_mode)?),
        )?;
        let source = realpath(&copy.source);
        replace_with(&name, |spare| match original.is_dir() {
            true => {
                Copying { owner: Some(owner), follow_links: false }.tree(&source, spare)?;
                mode.apply(spare)
            }
            false => WholeFile::at(spare).owner(owner).mode(mode).copy_from(&source),
        })?;
        outcome.changes.insert(&name, &*copy.source);
        if !copy.preserve {
            // Salt reports how the copy differs from one that it would own itself.
            outcome.changes.extend(permissions.owners.differences(owner_of_new_file(&name)));
            outcome.changes.extend((mode != Mode::of(&original)).then_some(("mode", mode)));
        }
        outcome.say(format!("Copied {shown}"));
        Ok(())
    }))
}

/// Moves a file, link or folder, unless it has gone already.
#[state]
pub fn rename(
    cx: &Context,
    /// Where it goes; environment variables are expanded.
    name: UserPath,
    /// What to move; environment variables are expanded.
    source: UserPath,
    /// Whether to replace what is there.
    force: bool,
    /// Whether to create missing parent folders.
    makedirs: bool,
) -> Result<Plan> {
    let (name, source): (PathBuf, PathBuf) =
        (expand_variables(cx, &name), expand_variables(cx, &source));
    if name.is_relative() {
        bail!("{} is not an absolute path", name.display());
    }
    let Some(moved) = entry_at(&source)? else {
        return Ok(Plan::unchanged(format!("{} has been moved already", source.display())));
    };
    let obstacle = entry_at(&name)?;
    if obstacle.is_some() && !force {
        return Ok(left_alone(&name));
    }
    refuse_nesting(&source, &name)?;
    let shown = format!("{} to {}", source.display(), name.display());
    Ok(Plan::change(format!("Would move {shown}"), Map::new(), move |cx, outcome| {
        require_parent(&name, makedirs.then(|| plain_folders(cx)))?;
        if obstacle.is_some_and(|obstacle| obstacle.is_dir() || moved.is_dir()) {
            remove_tree(&name)?;
        }
        relocate(&source, &name)?;
        outcome.changes.insert(name, source);
        outcome.say(format!("Moved {shown}"));
        Ok(())
    }))
}

fn left_alone(path: &Path) -> Plan {
    Plan::unchanged(format!("{} exists, and only `force` would replace it", path.display()))
}
