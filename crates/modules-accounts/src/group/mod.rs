//! The `group` functions.

mod states;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::accounts::Group;

use crate::arguments::{Id, Names};
use crate::database::Database;
use crate::tools::{GroupChange, NewGroup, tools};

pub const MODULE: Module = Module {
    name: "group",
    doc: "Groups and their members.",
    functions: &[ADD, ADDUSER, CHGID, DELETE, DELUSER, GETENT, INFO, MEMBERS],
    states: &[states::ABSENT, states::PRESENT],
};

/// Gives a group's id and members, or an empty mapping if there is no such group.
#[function]
pub fn info(
    /// The group.
    name: String,
    #[arg(flatten)] database: Database,
) -> Map {
    database.group(&name).as_deref().map(describe).unwrap_or_default()
}

/// Gives what `group.info` does, for every group.
#[function]
pub fn getent(
    /// Has no effect, since the answer is always fresh.
    #[arg(name = "refresh")]
    _refresh: bool,
    #[arg(flatten)] database: Database,
) -> Vec<Map> {
    database.groups().iter().map(|group| describe(group)).collect()
}

fn describe(group: &Group) -> Map {
    map! {
        "name" => &group.name,
        "passwd" => &group.password,
        "gid" => group.gid,
        "members" => group.members.clone(),
    }
}

/// Adds a group.
#[function]
pub fn add(
    cx: &Context,
    /// The group.
    name: String,
    /// Its id, by default the next free one.
    gid: Id,
    /// Picks the id from the range for system groups.
    system: bool,
    #[arg(flatten)] database: Database,
    /// Allows an id that another group has.
    non_unique: bool,
    /// Uses libuser's `lgroupadd`, which ignores directory services.
    local: bool,
) -> Reply {
    let group = NewGroup { name: &name, gid: gid.0, unique: !non_unique, system, local };
    Reply::true_or_false(tools(cx, &database).add_group(&group))
}

/// Removes a group.
#[function]
pub fn delete(
    cx: &Context,
    /// The group.
    name: String,
    #[arg(flatten)] database: Database,
    /// Uses libuser's `lgroupdel`, which ignores directory services.
    local: bool,
) -> Reply {
    Reply::true_or_false(tools(cx, &database).delete_group(&name, local))
}

/// Changes a group's id.
#[function]
pub fn chgid(
    cx: &Context,
    /// The group.
    name: String,
    /// The new id.
    gid: u32,
    #[arg(flatten)] database: Database,
    /// Allows an id that another group has.
    non_unique: bool,
) -> Reply {
    Reply::true_or_false(
        tools(cx, &database).change_group(&name, GroupChange::Gid { gid, unique: !non_unique }),
    )
}

/// Adds a user to a group.
#[function]
pub fn adduser(
    cx: &Context,
    /// The group.
    name: String,
    /// The user.
    username: String,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(tools(cx, &database).change_group(&name, GroupChange::Add(&username)))
}

/// Takes a user out of a group, if they are in it.
#[function]
pub fn deluser(
    cx: &Context,
    /// The group.
    name: String,
    /// The user.
    username: String,
    #[arg(flatten)] database: Database,
) -> Reply {
    if !database.group(&name).is_some_and(|group| group.members.contains(&username)) {
        return true.into();
    }
    Reply::true_or_false(tools(cx, &database).change_group(&name, GroupChange::Remove(&username)))
}

/// Replaces a group's members.
#[function]
pub fn members(
    cx: &Context,
    /// The group.
    name: String,
    /// The users.
    members_list: Names,
    #[arg(flatten)] database: Database,
) -> Reply {
    Reply::true_or_false(
        tools(cx, &database).change_group(&name, GroupChange::Members(&members_list.0)),
    )
}
