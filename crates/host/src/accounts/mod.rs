//! Users, groups and password ages.
//!
//! The files in `/etc` are read directly, and `getent` is asked about the rest, because a static binary
//! cannot load NSS modules. A look-up costs one `stat`, and sees every change to the files.

mod database;
mod records;

use std::sync::Arc;

use brine_diagnostic::{Explain, Result};
use database::{Database, ask_getent, has_other_sources};
pub use records::{Group, Record, Shadow, User};

static USERS: Database<User> = Database::new();
static GROUPS: Database<Group> = Database::new();
static SHADOWS: Database<Shadow> = Database::new();

pub fn user_by_name(name: &str) -> Option<Arc<User>> {
    USERS.find(name, |user| user.name == name)
}

pub fn user_by_id(uid: u32) -> Option<Arc<User>> {
    USERS.find(uid, |user| user.uid == uid)
}

pub fn group_by_name(name: &str) -> Option<Arc<Group>> {
    GROUPS.find(name, |group| group.name == name)
}

pub fn group_by_id(gid: u32) -> Option<Arc<Group>> {
    GROUPS.find(gid, |group| group.gid == gid)
}

/// Only root can read these.
pub fn shadow_by_name(name: &str) -> Option<Arc<Shadow>> {
    SHADOWS.find(name, |shadow| shadow.name == name)
}

/// Like [`user_by_name`], with an error if there is none.
pub fn require_user(name: &str) -> Result<Arc<User>> {
    user_by_name(name).explain(|| format!("the user `{name}` does not exist"))
}

/// Like [`group_by_name`], with an error if there is none.
pub fn require_group(name: &str) -> Result<Arc<Group>> {
    group_by_name(name).explain(|| format!("the group `{name}` does not exist"))
}

/// The user that this process runs as.
pub fn current_user() -> Option<Arc<User>> {
    user_by_id(rustix::process::geteuid().as_raw())
}

pub fn users() -> Vec<Arc<User>> {
    USERS.all()
}

pub fn groups() -> Vec<Arc<Group>> {
    GROUPS.all()
}

/// The groups in `/etc/group` alone.
pub fn local_groups() -> Vec<Arc<Group>> {
    GROUPS.local().to_vec()
}

/// The user's primary group, then every other group that they are in.
pub fn groups_of(user: &User) -> Vec<Arc<Group>> {
    let mut groups = Vec::from_iter(group_by_id(user.gid));
    let local = GROUPS.local();
    let listed = local.iter().filter(|group| group.members.contains(&user.name)).cloned();
    // systemd's module only knows the groups of its own users, who are not in the files.
    let is_local = USERS.local().iter().any(|known| known.name == user.name);
    let elsewhere = if has_other_sources("group", if is_local { &["systemd"] } else { &[] }) {
        ask_getent("initgroups", Some(&user.name))
    } else {
        Arc::default()
    };
    let gids = elsewhere.split_whitespace().skip(1).filter_map(|gid| gid.parse().ok());
    for group in listed.chain(gids.filter_map(group_by_id)) {
        if !groups.contains(&group) {
            groups.push(group);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_root_both_ways() {
        let root = user_by_name("root").unwrap();
        assert_eq!(user_by_id(0).unwrap(), root);
        assert_eq!(groups_of(&root)[0].gid, root.gid);
    }

    #[test]
    fn a_number_is_not_a_name() {
        assert_eq!(user_by_name("0"), None);
    }
}
