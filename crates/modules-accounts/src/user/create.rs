//! Adding a user.

use std::fs;

use brine_function::prelude::*;

use super::change::set_groups;
use super::gecos::Details;
use crate::arguments::{Given, Id, Names};
use crate::database::Database;
use crate::tools::{NewUser, tools};

/// What `user.add` and `user.present` both take.
#[derive(Args)]
pub struct Account {
    /// The user.
    pub name: String,
    /// The user's id, by default the next free one.
    pub uid: Id,
    /// The primary group, by name or number.
    pub gid: Given,
    /// The other groups that the user is in.
    pub groups: Option<Names>,
    /// The home folder.
    pub home: Given,
    /// The login shell.
    pub shell: Given,
    /// Refuses an id that another user has.
    #[arg(default = true)]
    pub unique: bool,
    /// Picks a new user's id from the range for system accounts.
    pub system: bool,
    #[arg(flatten)]
    pub details: Details,
    /// Makes the home folder if it is missing.
    #[arg(default = true)]
    pub createhome: bool,
    /// Only the BSDs have login classes.
    #[arg(name = "loginclass")]
    _loginclass: Option<Value>,
    /// Leaves a new user out of the `lastlog` and `faillog` files, which grow with the id.
    pub nologinit: bool,
    /// Whether the primary group is one named after the user; by default `/etc/login.defs` decides.
    #[arg(keyword)]
    pub usergroup: Option<bool>,
    /// Ignores directory services, and adds the user with libuser's `luseradd`.
    #[arg(keyword)]
    pub local: bool,
}

/// Adds a user.
#[function]
pub fn add(
    cx: &Context,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] database: Database,
) -> Reply {
    let groups = account.groups.clone().unwrap_or_default().0;
    let created = account.create(cx, &database, &groups);
    Reply::true_or_false(created.and_then(|()| account.join(cx, &database, &groups)))
}

impl Account {
    /// Adds the user, who is not yet in `groups`.
    pub fn create(&self, cx: &Context, database: &Database, groups: &[String]) -> Result<()> {
        // `useradd` refuses to make a user's own group when that exists.
        let own_group_exists =
            self.usergroup != Some(true) && groups.contains(&self.name) && users_get_own_groups();
        tools(cx, database).add_user(&NewUser {
            name: &self.name,
            uid: self.uid.0,
            group: self.gid.0.as_deref().or(own_group_exists.then_some(&self.name)),
            own_group: self.usergroup,
            home: self.home.0.as_deref(),
            create_home: self.createhome,
            shell: self.shell.0.as_deref(),
            gecos: &self.details.applied_to("")?,
            unique: self.unique,
            system: self.system,
            skip_login_logs: self.nologinit,
            local: self.local,
        })
    }

    pub fn join(&self, cx: &Context, database: &Database, groups: &[String]) -> Result<()> {
        if groups.is_empty() { Ok(()) } else { set_groups(cx, database, &self.name, groups, false) }
    }
}

fn users_get_own_groups() -> bool {
    let settings = fs::read_to_string("/etc/login.defs").unwrap_or_default();
    settings.lines().any(|line| line.split_whitespace().take(2).eq(["USERGROUPS_ENAB", "yes"]))
}
