//! The user and group that a file should belong to.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use brine_function::prelude::*;
use brine_host::accounts;
use brine_host::fs::Owner;
use rustix::process::geteuid;

#[derive(Args, Clone, Debug, Default)]
pub struct Ownership {
    /// The user who should own it, by name or number.
    #[arg(alias = "owner")]
    pub user: Option<Value>,
    /// The group that should own it, by name or number.
    pub group: Option<Value>,
}

/// An [`Ownership`] that has been looked up.
#[derive(Clone, Debug, Default)]
pub struct Owners {
    pub user: Option<Account>,
    pub group: Option<Account>,
}

#[derive(Clone, Debug)]
pub struct Account {
    /// The name or number, as the user wrote it.
    pub written: Value,
    /// `None` if there is no such account. In a dry run, an earlier state may yet create it.
    pub id: Option<u32>,
}

impl Ownership {
    pub fn look_up(&self) -> Owners {
        let account = |written: &Option<Value>, find: fn(&Value) -> Option<u32>| {
            let given = written
                .as_ref()
                .filter(|written| written.is_truthy() || matches!(written, Value::Int(_)));
            given.map(|written| Account { id: find(written), written: written.clone() })
        };
        Owners { user: account(&self.user, user_id), group: account(&self.group, group_id) }
    }

    /// With no user, this process's; with no group, the user's main one.
    pub fn look_up_with_defaults(&self) -> Owners {
        let Owners { user, group } = self.look_up();
        if let (Some(_), Some(_)) = (&user, &group) {
            return Owners { user, group };
        }
        let uid = user.as_ref().map_or(Some(geteuid().as_raw()), |user| user.id);
        let record = uid.and_then(accounts::user_by_id);
        let name = || record.as_ref().map_or(uid.into(), |record| Value::from(&record.name));
        let gid = record.as_ref().map_or(0, |record| record.gid);
        Owners {
            user: user.or_else(|| Some(Account { written: name(), id: uid })),
            group: group.or_else(|| Some(Account { written: group_name(gid), id: Some(gid) })),
        }
    }

    pub fn of(file: &Metadata) -> Self {
        Self { user: Some(user_name(file.uid())), group: Some(group_name(file.gid())) }
    }
}

impl Owners {
    /// Fails if an account does not exist.
    pub fn ids(&self) -> Result<Owner> {
        let id = |kind: &str, account: &Option<Account>| {
            let known = |account: &Account| {
                account.id.explain(|| format!("The {kind} {} does not exist", account.written))
            };
            account.as_ref().map(known).transpose()
        };
        Ok(Owner { uid: id("user", &self.user)?, gid: id("group", &self.group)? })
    }

    /// `user` and `group`, where they are not what `current` has.
    pub fn differences(&self, current: Owner) -> Map {
        [("user", &self.user, current.uid), ("group", &self.group, current.gid)]
            .into_iter()
            .filter_map(|(key, wanted, id)| {
                Some((key, &wanted.as_ref().filter(|wanted| wanted.id != id)?.written))
            })
            .collect()
    }
}

/// As `user:group`.
impl std::fmt::Display for Owners {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [user, group] = [&self.user, &self.group].map(|account| {
            account.as_ref().map(|account| account.written.to_text()).unwrap_or_default()
        });
        write!(f, "{user}:{group}")
    }
}

pub fn user_id(user: &Value) -> Option<u32> {
    match user {
        Value::Int(_) => user.parse().ok(),
        _ => accounts::user_by_name(&user.to_text()).map(|user| user.uid),
    }
}

pub fn group_id(group: &Value) -> Option<u32> {
    match group {
        Value::Int(_) => group.parse().ok(),
        _ => accounts::group_by_name(&group.to_text()).map(|group| group.gid),
    }
}

/// The name, or the number if no user has it.
pub fn user_name(uid: u32) -> Value {
    accounts::user_by_id(uid).map_or(uid.into(), |user| (&user.name).into())
}

/// The name, or the number if no group has it.
pub fn group_name(gid: u32) -> Value {
    accounts::group_by_id(gid).map_or(gid.into(), |group| (&group.name).into())
}

/// Accepted so that one tree can serve both systems.
#[derive(Args)]
pub struct WindowsOnly {
    /// Has no effect on Linux.
    #[arg(keyword, name = "win_owner", alias = "win_perms", alias = "win_deny_perms")]
    #[arg(alias = "win_inheritance", alias = "win_perms_reset")]
    _ignored: Option<Value>,
}
