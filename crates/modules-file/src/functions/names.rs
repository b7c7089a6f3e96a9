//! Functions on paths as text, and on the names of users and groups.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs;
use rustix::process::geteuid;

use crate::owners::{group_id, group_name, user_id, user_name};

/// Returns what follows a path's last slash.
#[function]
pub fn basename(
    /// The path.
    path: String,
) -> String {
    path.rsplit('/').next().unwrap_or_default().to_owned()
}

/// Returns what comes before a path's last slash.
#[function]
pub fn dirname(
    /// The path.
    path: String,
) -> String {
    let head = path.trim_end_matches(|c| c != '/');
    Some(head.trim_end_matches('/')).filter(|folder| !folder.is_empty()).unwrap_or(head).to_owned()
}

/// Joins parts with slashes; a part that starts with one discards those before it.
#[function]
pub fn join(
    /// The parts.
    #[arg(rest)]
    args: Vec<PathBuf>,
) -> PathBuf {
    args.into_iter().collect()
}

/// Folds a path's `.`, `..` and repeated slashes, without looking at the disk.
#[function]
pub fn normpath(
    /// The path.
    path: String,
) -> String {
    // POSIX lets exactly two leading slashes mean something else than one.
    let kept = if path.starts_with("//") && !path.starts_with("///") { "/" } else { "" };
    format!("{kept}{}", fs::normpath(path).display())
}

/// Returns `..`, the name of the parent folder.
#[function]
pub fn pardir() -> &'static str {
    ".."
}

/// Returns a user's number, or empty text if there is no such user.
#[function]
pub fn user_to_uid(
    /// The user's name; by default, this process's user.
    user: Option<Value>,
) -> Value {
    or_empty(user.map_or(Some(geteuid().as_raw()), |user| user_id(&user)))
}

/// Returns a group's number, or empty text if there is no such group.
#[function]
pub fn group_to_gid(
    /// The group's name.
    group: Option<Value>,
) -> Value {
    or_empty(group.and_then(|group| group_id(&group)))
}

/// Returns a user's name, or the number if no user has it.
#[function]
pub fn uid_to_user(
    /// The user's number.
    uid: u32,
) -> Value {
    user_name(uid)
}

/// Returns a group's name, or the number if no group has it.
#[function]
pub fn gid_to_group(
    /// The group's number.
    gid: Value,
) -> Value {
    or_empty(gid.parse().ok().or_else(|| group_id(&gid)).map(group_name))
}

fn or_empty(found: Option<impl Into<Value>>) -> Value {
    found.map_or("".into(), Into::into)
}
