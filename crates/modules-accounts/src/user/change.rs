//! The functions that change or remove a user.

use std::path::Path;

use brine_function::prelude::*;

use super::gecos::Details;
use crate::arguments::Names;
use crate::database::Database;
use crate::tools::{Removal, UserChange, tools};

/// Removes a user.
#[function]
pub fn delete(
    cx: &Context,
    /// The user.
    name: String,
    /// Also removes the home and the mailbox.
    remove: bool,
    /// Removes the user even while they are logged in.
    force: bool,
    #[arg(flatten)] database: Database,
    /// Uses libuser's `luserdel`, which ignores directory services.
    local: bool,
) -> Reply {
    Reply::true_or_false(
        tools(cx, &database).delete_user(&name, Removal { with_home: remove, force, local }),
    )
}

/// Changes a user's name.
#[function]
pub fn rename(
    cx: &Context,
    /// The user.
    name: String,
    /// The new name.
    new_name: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    if database.user(&new_name).is_some() {
        bail!("the user `{new_name}` exists already");
    }
    change(cx, &database, &name, UserChange::Name(&new_name))
}

/// Changes a user's id.
#[function]
pub fn chuid(
    cx: &Context,
    /// The user.
    name: String,
    /// The new id.
    uid: u32,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change(cx, &database, &name, UserChange::Uid { uid, unique: true })
}

/// Changes a user's primary group.
#[function]
pub fn chgid(
    cx: &Context,
    /// The user.
    name: String,
    /// The group, by name or number.
    gid: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    match database.gid(&gid) {
        Some(gid) => change(cx, &database, &name, UserChange::Gid(gid)),
        None => Ok(Reply::true_or_false(database.require_group(&gid).map(drop))),
    }
}

/// Changes a user's login shell.
#[function]
pub fn chshell(
    cx: &Context,
    /// The user.
    name: String,
    /// The shell.
    shell: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change(cx, &database, &name, UserChange::Shell(&shell))
}

/// Changes a user's home.
#[function]
pub fn chhome(
    cx: &Context,
    /// The user.
    name: String,
    /// The new folder.
    home: String,
    /// Moves the old home there.
    persist: bool,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    let move_content = persist && database.require_user(&name)?.home != Path::new(&home);
    change(cx, &database, &name, UserChange::Home { path: &home, move_content })
}

/// Sets the groups that a user is in, beside the primary one.
#[function]
pub fn chgroups(
    cx: &Context,
    /// The user.
    name: String,
    /// The groups.
    groups: Names,
    /// Keeps the user's other groups.
    append: bool,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(set_groups(cx, &database, &name, &groups.0, append))
}

pub fn set_groups(
    cx: &Context,
    database: &Database,
    name: &str,
    names: &[String],
    append: bool,
) -> Result<()> {
    if database.group_names(&*database.require_user(name)?) == names.iter().cloned().collect() {
        return Ok(());
    }
    tools(cx, database).change_user(name, UserChange::Groups { names, append })
}

/// Changes a user's full name.
#[function]
pub fn chfullname(
    cx: &Context,
    /// The user.
    name: String,
    /// The new text.
    #[arg(default)]
    fullname: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change_details(
        cx,
        &database,
        &name,
        &Details { fullname: Some(fullname), ..Details::default() },
    )
}

/// Changes a user's room.
#[function]
pub fn chroomnumber(
    cx: &Context,
    /// The user.
    name: String,
    /// The new text.
    #[arg(default)]
    roomnumber: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change_details(
        cx,
        &database,
        &name,
        &Details { roomnumber: Some(roomnumber), ..Details::default() },
    )
}

/// Changes a user's telephone number at work.
#[function]
pub fn chworkphone(
    cx: &Context,
    /// The user.
    name: String,
    /// The new text.
    #[arg(default)]
    workphone: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change_details(
        cx,
        &database,
        &name,
        &Details { workphone: Some(workphone), ..Details::default() },
    )
}

/// Changes a user's telephone number at home.
#[function]
pub fn chhomephone(
    cx: &Context,
    /// The user.
    name: String,
    /// The new text.
    #[arg(default)]
    homephone: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change_details(
        cx,
        &database,
        &name,
        &Details { homephone: Some(homephone), ..Details::default() },
    )
}

/// Changes a user's other details.
#[function]
pub fn chother(
    cx: &Context,
    /// The user.
    name: String,
    /// The new text.
    #[arg(default)]
    other: String,
    #[arg(flatten)] database: Database,
) -> Result<Reply> {
    change_details(cx, &database, &name, &Details { other: Some(other), ..Details::default() })
}

/// Gives `False`, since Linux has no login classes.
#[function]
pub fn chloginclass(
    /// The user and the class.
    #[arg(rest, name = "arguments")]
    _arguments: Vec<Value>,
) -> bool {
    false
}

fn change_details(
    cx: &Context,
    database: &Database,
    name: &str,
    details: &Details,
) -> Result<Reply> {
    let gecos = details.applied_to(&database.require_user(name)?.gecos)?;
    change(cx, database, name, UserChange::Gecos(&gecos))
}

/// An unknown user is an error, and any other failure is `False`.
fn change(cx: &Context, database: &Database, name: &str, change: UserChange<'_>) -> Result<Reply> {
    database.require_user(name)?;
    Ok(Reply::true_or_false(tools(cx, database).change_user(name, change)))
}
