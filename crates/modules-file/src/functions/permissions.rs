//! Functions that set or read a file's owner, mode, flags and SELinux label.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, selinux_label};

use crate::flags::Flags;
use crate::owners::Ownership;
use crate::paths::{UserPath, inspect};
use crate::permissions::Permissions;
use crate::selinux::Label;
use crate::walk::Walk;

/// Gives a file to a user and a group, following a symbolic link.
#[function]
pub fn chown(
    /// The path.
    path: UserPath,
    #[arg(flatten)] ownership: Ownership,
) -> Result<()> {
    if path.exists() { ownership.look_up().ids()?.apply(&path) } else { lchown(path, ownership) }
}

/// Gives a file, or a symbolic link itself, to a user and a group.
#[function]
pub fn lchown(
    /// The path.
    path: UserPath,
    #[arg(flatten)] ownership: Ownership,
) -> Result<()> {
    ownership.look_up().ids()?.apply_to_link(&path)
}

/// Gives a file to a group.
#[function]
pub fn chgrp(
    /// The path.
    path: UserPath,
    /// The group, by name or number.
    group: Value,
) -> Result<()> {
    chown(path, Ownership { user: None, group: Some(group) })
}

/// Sets a file's mode, and returns it.
#[function]
pub fn set_mode(
    /// The path.
    path: UserPath,
    /// The mode.
    mode: Mode,
) -> Result<Value> {
    mode.apply(&path)?;
    Ok(Mode::of(&inspect(&path, true)?).into())
}

#[derive(Args)]
pub struct Wanted {
    /// The path.
    name: UserPath,
    /// A state's return to add to, or `None`.
    ret: Option<Map>,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode.
    mode: Option<Mode>,
    /// The flags that `lsattr` should show.
    attrs: Option<Flags>,
    /// Whether a symbolic link stands for what it points to.
    follow_symlinks: bool,
    #[arg(flatten)]
    selinux: Label,
}

/// Corrects a file's owner, mode and attributes, and returns a state's return and what the file had before.
#[function]
pub fn check_perms(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Value> {
    let Wanted { name, ret, ownership, mode, attrs, follow_symlinks, selinux } = wanted;
    let permissions = Permissions { owners: ownership.look_up(), mode, attrs, selinux };
    let found = inspect(&name, follow_symlinks)?;
    let Ownership { user, group } = Ownership::of(&found);
    let mut before = map! { "luser" => user, "lgroup" => group, "lmode" => Mode::of(&found) };
    before.extend(
        permissions
            .owner_and_mode_differences(&found)
            .into_iter()
            .map(|(key, value)| (format!("c{key}"), value)),
    );
    let changes = permissions.differences(&name, &found)?;
    let path = name.0.clone();
    let plan = match changes.is_empty() {
        true => Plan::unchanged(""),
        false => Plan::change("", changes, move |cx, outcome| {
            permissions.enforce(cx, &path, follow_symlinks, &mut outcome.changes)
        }),
    };
    Ok(super::pair(super::carry_out(cx, plan, &name, ret), before))
}

/// Returns the flags of a file, or of each thing in a folder, by path.
#[function]
pub fn lsattr(
    /// The file or folder.
    path: PathBuf,
) -> Result<Map> {
    let inside = Walk { max_depth: Some(1), ..Walk::default() }
        .below(&path)?
        .into_iter()
        .map(|entry| entry.path);
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let paths = if inspect(&path, true)?.is_dir() {
        inside.filter(|path| !is_hidden(path)).collect()
    } else {
        vec![path]
    };
    let has_flags = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|found| found.is_file() || found.is_dir())
    };
    let letters = |path: &Path| {
        Flags::of(path).map(|flags| flags.letters.chars().map(String::from).collect::<List>())
    };
    paths
        .into_iter()
        .filter(has_flags)
        .map(|path| letters(&path).map(|letters| (path, letters)))
        .collect()
}

choice! {
    pub enum Operator { Add = "add", Remove = "remove" }
}

/// Adds or removes flags with the `chattr` program, and tells whether that worked.
#[function]
pub fn chattr(
    cx: &Context,
    /// The files.
    #[arg(rest)]
    files: Vec<PathBuf>,
    /// `add` or `remove`.
    #[arg(keyword)]
    operator: Operator,
    /// The letters of the flags.
    #[arg(keyword)]
    attributes: String,
    /// The letters of `chattr`'s own options, such as `R`.
    #[arg(keyword)]
    flags: Option<String>,
    /// The files' new generation number.
    #[arg(keyword)]
    version: Option<String>,
) -> Result<bool> {
    let sign = if operator == Operator::Add { '+' } else { '-' };
    let command = cx
        .command("chattr")
        .arg(format!("{sign}{attributes}"))
        .args(flags.map(|flags| format!("-{flags}")));
    Ok(command.option("-v", version).arg("--").args(files).run()?.success())
}

/// Returns a file's SELinux label.
#[function]
pub fn get_selinux_context(
    /// The path.
    path: PathBuf,
) -> String {
    selinux_label(&path).unwrap_or_else(|| {
        format!("No selinux context information is available for {}", path.display())
    })
}

/// Sets parts of a file's SELinux label, and returns the label.
#[function]
pub fn set_selinux_context(
    cx: &Context,
    /// The path.
    path: PathBuf,
    /// The SELinux user.
    user: Option<String>,
    /// The SELinux role.
    role: Option<String>,
    /// The SELinux type.
    r#type: Option<String>,
    /// The SELinux range.
    range: Option<String>,
    /// Whether to add the label to the policy, so that relabelling keeps it.
    persist: bool,
) -> Result<Value> {
    let label = Label { seuser: user, serole: role, setype: r#type, serange: range };
    if label.is_empty() {
        return Ok(false.into());
    }
    label.apply(cx, &path, persist)?;
    Ok(get_selinux_context(path).into())
}

/// Gives a path the SELinux label that the policy has for it, and tells whether that worked.
#[function]
pub fn restorecon(
    cx: &Context,
    /// The path.
    path: PathBuf,
    /// Whether to relabel everything below it too.
    recursive: bool,
) -> Result<bool> {
    Ok(cx
        .command("restorecon")
        .arg("-F")
        .flag("-R", recursive)
        .arg("--")
        .arg(path)
        .run()?
        .success())
}
