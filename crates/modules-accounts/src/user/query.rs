//! The functions that describe users.

use brine_function::prelude::*;
use brine_host::accounts::{self, User};

use super::gecos::{self, Details};
use crate::database::Database;

/// Gives a user's ids, groups, home, shell and details, or an empty mapping if there is no such user.
#[function]
pub fn info(
    /// The user.
    name: String,
    #[arg(flatten)] database: Database,
) -> Map {
    database.user(&name).map(|user| describe(&database, &user)).unwrap_or_default()
}

/// Gives what `user.info` does, for every user.
#[function]
pub fn getent(
    /// Has no effect, since the answer is always fresh.
    #[arg(name = "refresh")]
    _refresh: bool,
    #[arg(flatten)] database: Database,
) -> Vec<Map> {
    database.users().iter().map(|user| describe(&database, user)).collect()
}

pub fn describe(database: &Database, user: &User) -> Map {
    let mut description = map! {
        "gid" => user.gid,
        "groups" => database.group_names(user),
        "home" => &user.home,
        "name" => &user.name,
        "passwd" => &user.password,
        "shell" => &user.shell,
        "uid" => user.uid,
    };
    description.extend(Details::NAMES.into_iter().zip(gecos::split(&user.gecos)));
    description
}

/// Lists the users' names.
#[function]
pub fn list_users(#[arg(flatten)] database: Database) -> Vec<String> {
    let mut names: Vec<_> = database.users().iter().map(|user| user.name.clone()).collect();
    names.sort();
    names
}

/// Lists the groups that a user is in, the primary one too.
#[function]
pub fn list_groups(
    /// The user.
    name: String,
) -> Vec<String> {
    let database = Database::default();
    database.user(&name).iter().flat_map(|user| database.group_names(user)).collect()
}

/// Gives the name of a user's primary group.
#[function]
pub fn primary_group(
    /// The user.
    name: String,
) -> Reply {
    match accounts::require_user(&name) {
        Ok(user) => {
            let group = accounts::group_by_id(user.gid);
            Reply::new(group.map_or_else(|| user.gid.to_string(), |group| group.name.clone()))
        }
        // Trees ask this while rendering, before their states have added the user.
        Err(problem) => Reply::new(problem.to_string()).with_retcode(1),
    }
}

/// Gives `False`, since Linux has no login classes.
#[function]
pub fn get_loginclass(
    /// The user.
    #[arg(name = "name")]
    _name: String,
) -> bool {
    false
}
