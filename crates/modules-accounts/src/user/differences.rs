//! How a user differs from what a state wants, and the steps that close the gap.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::accounts::{Shadow, User};
use brine_host::fs::{Mode, NewFolders, Owner};

use super::change::set_groups;
use super::create::Account;
use crate::arguments::{Days, Given, Names};
use crate::database::Database;
use crate::hash::rehash;
use crate::shadow::{self, Age, NO_PASSWORD};
use crate::tools::{UserChange, tools};

#[derive(Args)]
pub struct Wanted {
    #[arg(flatten)]
    pub account: Account,
    /// Further groups, which are skipped if they do not exist.
    #[arg(default)]
    optional_groups: Names,
    /// Takes the user out of groups that are not listed, if any are.
    #[arg(default = true)]
    remove_groups: bool,
    /// Moves the home's content when `home` changes.
    persist_home: bool,
    /// Allows changing an existing user's id; files outside the home keep the old one.
    pub allow_uid_change: bool,
    /// Allows changing an existing user's primary group; files outside the home keep the old one.
    pub allow_gid_change: bool,
    /// The password's hash.
    pub password: Given,
    /// Takes `password` for the password itself, and hashes it.
    hash_password: bool,
    /// Also replaces a password that the user has set since.
    #[arg(default = true)]
    enforce_password: bool,
    /// Lets the user log in without a password.
    pub empty_password: bool,
    /// Whether the password is locked.
    password_lock: Option<bool>,
    /// The day on which the password last changed.
    date: Option<Days>,
    /// The days before a password may be changed again.
    mindays: Option<Days>,
    /// The days that a password lasts.
    maxdays: Option<Days>,
    /// The days after a password expires until the account is disabled.
    inactdays: Option<Days>,
    /// The days of warning before a password expires.
    warndays: Option<Days>,
    /// The day on which the account expires, or -1 for never.
    expire: Option<Days>,
    /// Only Windows has this, `win_profile`, `win_logonscript` and `win_description`.
    #[arg(
        name = "win_homedrive",
        alias = "win_profile",
        alias = "win_logonscript",
        alias = "win_description"
    )]
    _windows: Option<Value>,
}

pub enum Step {
    SetHash(String),
    EmptyPassword,
    Lock,
    Unlock,
    SetAge(Age, i64),
    SetHome(String),
    MakeHome(PathBuf),
    SetUid(u32),
    SetGid(String),
    SetShell(String),
    SetGecos(String),
    SetGroups(Vec<String>),
}

impl Wanted {
    pub fn database(&self) -> Database {
        Database::of_this_machine(self.account.local)
    }

    /// The listed groups that exist.
    pub fn existing_groups(&self) -> Vec<String> {
        let listed = self.required_groups().iter().chain(&self.optional_groups.0);
        listed.filter(|group| Database::default().group(group).is_some()).cloned().collect()
    }

    pub fn required_groups(&self) -> &[String] {
        self.account.groups.as_ref().map_or(&[], |groups| &groups.0)
    }

    pub fn steps(&self, user: &User) -> Result<Vec<Step>> {
        let (account, database) = (&self.account, Database::default());
        let mut steps = self.password_steps(database.shadow(&user.name).as_deref())?;
        let home = account.home.0.as_ref().map_or(user.home.as_path(), Path::new);
        if home != user.home {
            steps.push(Step::SetHome(home.to_string_lossy().into()));
        }
        if account.createhome && !home.as_os_str().is_empty() && !home.is_dir() {
            steps.push(Step::MakeHome(home.into()));
        }
        // Salt takes 0 for no id.
        steps.extend(account.uid.0.filter(|&uid| uid != 0 && uid != user.uid).map(Step::SetUid));
        let has_own_group = account.usergroup == Some(true) && database.group(&user.name).is_some();
        let primary = if has_own_group { Some(&user.name) } else { account.gid.0.as_ref() };
        let gid = primary.map_or(Some(user.gid), |group| database.gid(group));
        steps.extend(primary.filter(|_| gid != Some(user.gid)).cloned().map(Step::SetGid));
        steps.extend(
            account.shell.0.clone().filter(|shell| *shell != user.shell).map(Step::SetShell),
        );
        let gecos = account.details.applied_to(&user.gecos)?;
        steps.extend((gecos != user.gecos).then_some(Step::SetGecos(gecos)));
        steps.extend(self.groups_to_set(user, gid).map(Step::SetGroups));
        Ok(steps)
    }

    pub fn password_steps(&self, shadow: Option<&Shadow>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let current = shadow.map_or(NO_PASSWORD, |shadow| &shadow.hash);
        let mut resulting = current.to_owned();
        if self.empty_password {
            if !current.is_empty() && (current != "!" || self.password_lock != Some(true)) {
                steps.push(Step::EmptyPassword);
                resulting.clear();
            }
        } else if let Some(password) = &self.password.0
            && (self.enforce_password || current == NO_PASSWORD)
        {
            let hash =
                if self.hash_password { rehash(password, current)? } else { password.clone() };
            let is_locked_form =
                self.password_lock == Some(true) && current.strip_prefix('!') == Some(&hash);
            if hash != current && !is_locked_form {
                resulting.clone_from(&hash);
                steps.push(Step::SetHash(hash));
            }
        }
        match (self.password_lock, resulting.starts_with('!')) {
            (Some(true), false) => steps.push(Step::Lock),
            (Some(false), true) => steps.push(Step::Unlock),
            _ => {}
        }
        // Setting a hash also sets the day of the last change.
        let sets_hash = matches!(steps.first(), Some(Step::SetHash(_)));
        for (_, age, days) in self.ages() {
            if shadow.is_none_or(|shadow| age.of(shadow) != days)
                || (sets_hash && age == Age::LastChange)
            {
                steps.push(Step::SetAge(age, days));
            }
        }
        Ok(steps)
    }

    /// Those that are given, each with its argument's name.
    pub fn ages(&self) -> impl Iterator<Item = (&'static str, Age, i64)> {
        let ages = [
            ("date", Age::LastChange, self.date),
            ("mindays", Age::Minimum, self.mindays),
            ("maxdays", Age::Maximum, self.maxdays),
            ("inactdays", Age::Inactive, self.inactdays),
            ("warndays", Age::Warning, self.warndays),
            // Salt takes 0 for no day.
            ("expire", Age::Expiry, self.expire.filter(|day| day.0 != 0)),
        ];
        ages.into_iter().filter_map(|(name, age, days)| Some((name, age, days?.0)))
    }

    /// Groups are compared by id, since several may share one. `gid` is the primary group to be.
    fn groups_to_set(&self, user: &User, gid: Option<u32>) -> Option<Vec<String>> {
        let database = Database::default();
        let id = |name: &String| database.group(name).map(|group| group.gid);
        let mut current = database.group_names(user);
        let mut wanted = BTreeSet::from_iter(self.existing_groups());
        if !self.remove_groups || (self.account.groups.is_none() && wanted.is_empty()) {
            // As in Salt, this keeps the user in a primary group that is being replaced.
            wanted.extend(current.iter().cloned());
        }
        wanted.retain(|name| id(name) != gid);
        current.retain(|name| {
            ![gid, Some(user.gid)].contains(&id(name))
                && (*name != user.name || wanted.contains(name))
        });
        let ids = |names: &BTreeSet<String>| names.iter().map(id).collect::<BTreeSet<_>>();
        (ids(&current) != ids(&wanted)).then(|| wanted.into_iter().collect())
    }

    pub fn take(&self, cx: &Context, step: &Step) -> Result<()> {
        let (name, database) = (self.account.name.as_str(), &Database::default());
        let change = |change| tools(cx, database).change_user(name, change);
        match step {
            Step::SetHash(hash) => shadow::set_hash(database, name, hash),
            Step::EmptyPassword => shadow::empty(database, name),
            Step::Lock => shadow::lock(database, name),
            Step::Unlock => shadow::unlock(database, name),
            Step::SetAge(age, days) => tools(cx, database).set_age(name, *age, *days),
            Step::SetHome(path) => {
                let move_content = self.persist_home && !Path::new(path).exists();
                change(UserChange::Home { path, move_content })
            }
            Step::MakeHome(path) => {
                let user = database.require_user(name)?;
                let folders = NewFolders::default().mode(Mode::new(0o755));
                folders.owner(Owner::new(user.uid, user.gid)).create(path).map(drop)
            }
            Step::SetUid(uid) => change(UserChange::Uid { uid: *uid, unique: self.account.unique }),
            Step::SetGid(group) => {
                let gid = database
                    .gid(group)
                    .explain(|| format!("the group `{group}` does not exist"))?;
                change(UserChange::Gid(gid))
            }
            Step::SetShell(shell) => change(UserChange::Shell(shell)),
            Step::SetGecos(gecos) => change(UserChange::Gecos(gecos)),
            Step::SetGroups(groups) => set_groups(cx, database, name, groups, !self.remove_groups),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetHash(_) => write!(f, "set the password"),
            Self::EmptyPassword => write!(f, "empty the password"),
            Self::Lock => write!(f, "lock the password"),
            Self::Unlock => write!(f, "unlock the password"),
            Self::SetAge(age, days) => write!(f, "set {} to {days}", age.meaning()),
            Self::SetHome(home) => write!(f, "set the home to {home}"),
            Self::MakeHome(home) => write!(f, "make the folder {}", home.display()),
            Self::SetUid(uid) => write!(f, "set the id to {uid}"),
            Self::SetGid(group) => write!(f, "set the primary group to {group}"),
            Self::SetShell(shell) => write!(f, "set the shell to {shell}"),
            Self::SetGecos(gecos) => write!(f, "set the details to \"{gecos}\""),
            Self::SetGroups(groups) => write!(f, "set the groups to [{}]", groups.join(", ")),
        }
    }
}
