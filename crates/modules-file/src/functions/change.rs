//! Functions that create, copy, move and remove.

use std::fs;
use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, WholeFile, expanduser, normpath, remove_tree};

use crate::nodes::Times;
use crate::owners::Ownership;
use crate::paths::{AbsolutePath, UserPath, entry_at, plain_folders, require_parent};
use crate::permissions::{Permissions, owned_folders};
use crate::prune::Pruning;
use crate::transfer::{self, Copying, put_symlink, refuse_nesting, relocate, replace_with};

/// Sets a file's times, creating it if need be.
#[function]
pub fn touch(
    cx: &Context,
    /// The path.
    name: UserPath,
    #[arg(flatten)] times: Times,
) -> Result<bool> {
    times.touch(cx, &name).map(|()| true)
}

/// Creates a folder and its missing parents.
#[function]
pub fn mkdir(
    cx: &Context,
    /// The folder.
    dir_path: UserPath,
    #[arg(flatten)] ownership: Ownership,
    /// The mode of the new folders.
    mode: Option<Mode>,
) -> Result<bool> {
    owned_folders(cx, &ownership.look_up(), mode)?.create(&normpath(dir_path)).map(|_| true)
}

/// Creates the folders around a path; end the path with a slash to create it too.
#[function]
pub fn makedirs(
    cx: &Context,
    /// The path.
    path: String,
    #[arg(flatten)] ownership: Ownership,
    /// The mode of the new folders.
    mode: Option<Mode>,
) -> Result<Option<String>> {
    let folder = normpath(expanduser(super::names::dirname(path)));
    match folder.metadata() {
        Ok(found) if found.is_dir() => {
            Ok(Some(format!("Directory '{}' already exists", folder.display())))
        }
        Ok(_) => Ok(Some(format!(
            "The path '{}' already exists and is not a directory",
            folder.display()
        ))),
        Err(_) => mkdir(cx, UserPath(folder), ownership, mode).map(|_| None),
    }
}

/// Creates a folder that must not exist yet, and its missing parents.
#[function]
pub fn makedirs_perms(
    cx: &Context,
    /// The folder.
    name: UserPath,
    #[arg(flatten)] ownership: Ownership,
    /// The mode of the new folders.
    #[arg(default = Some(Mode::new(0o755)))]
    mode: Option<Mode>,
) -> Result<()> {
    if name.exists() {
        bail!("{} exists already", name.display());
    }
    mkdir(cx, name, ownership, mode).map(drop)
}

/// Removes a file, a link, or a folder with all that is in it, and tells whether there was one.
#[function(lenient)]
pub fn remove(
    /// The path.
    path: AbsolutePath,
    /// Has no effect on Linux.
    #[arg(keyword, name = "force")]
    _force: bool,
) -> Result<bool> {
    remove_tree(&path)
}

/// Removes an empty folder, and tells whether that worked.
#[function]
pub fn rmdir(
    /// The folder.
    path: AbsolutePath,
    /// Whether to remove the empty folders below it first.
    recurse: bool,
    /// Whether to return what was deleted and the errors too.
    verbose: bool,
    /// Spares folders that changed within this many days.
    older_than: Option<u32>,
) -> Result<Value> {
    if !path.is_dir() {
        bail!("{} is not a folder", path.display());
    }
    let pruned = Pruning { recurse, older_than }.run(&path)?;
    Ok(match verbose {
        true => map! { "deleted" => pruned.deleted, "errors" => pruned.errors, "result" => pruned.succeeded }.into(),
        false => pruned.succeeded.into(),
    })
}

/// Creates a hard link.
#[function]
pub fn link(
    /// The file to link to.
    src: AbsolutePath,
    /// The new name.
    path: PathBuf,
) -> Result<bool> {
    fs::hard_link(src, &path)
        .map(|()| true)
        .explain(|| format!("cannot create the link {}", path.display()))
}

/// Creates a symbolic link.
#[function]
pub fn symlink(
    /// What the link points to.
    src: PathBuf,
    /// Where the link goes.
    path: AbsolutePath,
    /// Whether to replace a file or link that is there.
    force: bool,
    /// The same as `force`, since a replacement always takes one step.
    atomic: bool,
    /// Has no effect: the link itself is always what is replaced.
    #[arg(name = "follow_symlinks")]
    _follow_symlinks: Option<bool>,
) -> Result<bool> {
    match entry_at(&path)? {
        Some(_) if fs::read_link(&path).is_ok_and(|old| normpath(old) == normpath(&src)) => {
            Ok(true)
        }
        Some(found) if found.is_dir() => bail!("{} is a folder", path.display()),
        Some(_) if !force && !atomic => {
            bail!("{} exists already; `force` would replace it", path.display())
        }
        _ => put_symlink(&src, &path).map(|()| true),
    }
}

/// Renames a file or folder within one file system.
#[function]
pub fn rename(
    /// The old path.
    src: AbsolutePath,
    /// The new path.
    dst: UserPath,
) -> Result<bool> {
    transfer::rename(&src, &dst).map(|()| true)
}

/// Moves a file or folder, also to another file system.
#[function(name = "move")]
pub fn move_to(
    /// What to move.
    src: AbsolutePath,
    /// The new path, or a folder to move it into.
    dst: AbsolutePath,
    /// Whether to only rename, and fail between file systems.
    disallow_copy_and_unlink: bool,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(src, UserPath(dst.0)).map(Value::from);
    }
    let inside = src.file_name().filter(|_| dst.is_dir() && src != dst).map(|name| dst.join(name));
    if let Some(taken) = inside.as_ref().filter(|path| path.exists()) {
        bail!("{} exists already", taken.display());
    }
    relocate(&src, inside.as_deref().unwrap_or(&dst))?;
    Ok(map! { "result" => true, "comment" => format!("'{}' moved to '{}'", src.display(), dst.display()) }.into())
}

/// Copies a file or folder, with its owner and mode.
#[function]
pub fn copy(
    cx: &Context,
    /// What to copy.
    src: AbsolutePath,
    /// The path of the copy.
    dst: UserPath,
    /// Must be set to copy a folder, which is merged with one that is there.
    recurse: bool,
    /// Whether a folder that is there is replaced instead.
    remove_existing: bool,
) -> Result<bool> {
    let original = src.metadata().explain(|| format!("cannot copy {}", src.display()))?;
    let copying = Copying { follow_links: true, owner: Some(Owner::default()) };
    refuse_nesting(&src, &dst)?;
    match (original.is_dir(), dst.is_dir()) {
        (false, false) => WholeFile::at(&dst)
            .owner(Owner::of(&original))
            .mode(Mode::of(&original))
            .copy_from(&src)?,
        (false, true) => bail!("{} is a folder; give the full path of the copy", dst.display()),
        _ if !recurse => bail!("copying a folder needs `recurse=True`"),
        (true, true) if remove_existing => replace_with(&dst, |spare| copying.tree(&src, spare))?,
        (true, _) => {
            require_parent(&dst, Some(plain_folders(cx)))?;
            copying.tree(&src, &dst)?;
        }
    }
    Permissions::new(&Ownership::of(&original), Some(Mode::of(&original))).enforce(
        cx,
        &dst,
        true,
        &mut Map::new(),
    )?;
    Ok(true)
}
