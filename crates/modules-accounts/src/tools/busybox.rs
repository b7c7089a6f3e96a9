//! BusyBox's `adduser` and its kin. It has nothing that changes an account, so the files are edited.

use brine_function::prelude::*;
use brine_host::accounts::{self, Group, Shadow, User};
use brine_host::process::Command;

use super::{GroupChange, NewGroup, NewUser, Removal, Tools, UserChange};
use crate::database::Database;
use crate::shadow::Age;

pub struct BusyBox<'a> {
    pub cx: &'a Context,
    pub database: &'a Database,
}

impl BusyBox<'_> {
    fn program(&self, name: &str) -> Result<Command> {
        match self.database.other_root() {
            Some(_) => Err(beyond_busybox("work under another `root`")),
            None => Ok(self.cx.command(name)),
        }
    }

    fn set_groups(&self, user: &str, names: &[String], append: bool) -> Result<()> {
        names.iter().try_for_each(|name| self.database.require_group(name).map(drop))?;
        for group in self.database.in_file::<Group>() {
            match (group.members.iter().any(|member| member == user), names.contains(&group.name)) {
                (false, true) => self.change_group(&group.name, GroupChange::Add(user))?,
                (true, false) if !append => {
                    self.change_group(&group.name, GroupChange::Remove(user))?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn beyond_busybox(task: &str) -> Diagnostic {
    error!("BusyBox cannot {task}; install the `shadow` package")
}

impl Tools for BusyBox<'_> {
    fn add_user(&self, user: &NewUser<'_>) -> Result<()> {
        if !user.unique {
            return Err(beyond_busybox("give two users one id"));
        }
        let group = match user.group.map(|group| (group, group.parse())) {
            Some((_, Ok(gid))) => Some(
                accounts::group_by_id(gid)
                    .explain(|| format!("no group has the id {gid}"))?
                    .name
                    .clone(),
            ),
            Some((name, Err(_))) => Some(name.to_owned()),
            None if user.own_group == Some(false) => Some("users".into()),
            // `adduser` would put a system user in `nogroup`, where `useradd` makes a group.
            None if user.system => {
                let name = user.name;
                self.add_group(&NewGroup {
                    name,
                    gid: None,
                    unique: true,
                    system: true,
                    local: false,
                })?;
                Some(name.to_owned())
            }
            None => None,
        };
        let command = self
            .program("adduser")?
            .args(["-D", "-g", user.gecos])
            .option("-u", user.uid.map(|uid| uid.to_string()))
            .option("-G", group)
            .option("-h", user.home)
            .option("-s", user.shell)
            .flag("-H", !user.create_home)
            .flag("-S", user.system);
        command.args(["--", user.name]).succeed().map(drop)
    }

    fn delete_user(&self, name: &str, removal: Removal) -> Result<()> {
        let command = self.program("deluser")?.flag("--remove-home", removal.with_home);
        command.arg(self.database.require_user(name)?.name.as_str()).succeed().map(drop)
    }

    fn change_user(&self, name: &str, change: UserChange<'_>) -> Result<()> {
        let (position, text) = match change {
            // These also change files' owners, or move them.
            UserChange::Name(_) => return Err(beyond_busybox("rename a user")),
            UserChange::Uid { .. } => return Err(beyond_busybox("change a user's id")),
            UserChange::Home { move_content: true, .. } => {
                return Err(beyond_busybox("move a home"));
            }
            UserChange::Groups { names, append } => return self.set_groups(name, names, append),
            UserChange::Gid(gid) => (3, gid.to_string()),
            UserChange::Gecos(gecos) => (4, gecos.into()),
            UserChange::Home { path, .. } => (5, path.into()),
            UserChange::Shell(shell) => (6, shell.into()),
        };
        self.database.set_fields::<User>(name, &[(position, &text)])
    }

    fn set_age(&self, name: &str, age: Age, days: i64) -> Result<()> {
        let text = if days < 0 { String::new() } else { days.to_string() };
        self.database.set_fields::<Shadow>(name, &[(age as usize, &text)])
    }

    fn add_group(&self, group: &NewGroup<'_>) -> Result<()> {
        let command = self.program("addgroup")?.option("-g", group.gid.map(|gid| gid.to_string()));
        command.flag("-S", group.system).args(["--", group.name]).succeed().map(drop)
    }

    fn delete_group(&self, name: &str, _local: bool) -> Result<()> {
        self.program("delgroup")?.arg(&self.database.require_group(name)?.name).succeed().map(drop)
    }

    fn change_group(&self, name: &str, change: GroupChange<'_>) -> Result<()> {
        let mut members = self.database.require_group(name)?.members.clone();
        let existing = |user: &str| self.database.require_user(user).map(|user| user.name.clone());
        match change {
            GroupChange::Gid { .. } => return Err(beyond_busybox("change a group's id")),
            GroupChange::Add(user) if members.iter().any(|member| member == user) => {}
            GroupChange::Add(user) => members.push(existing(user)?),
            GroupChange::Remove(user) => members.retain(|member| member != user),
            GroupChange::Members(users) => {
                members = users.iter().map(|user| existing(user)).collect::<Result<_>>()?;
            }
        }
        self.database.set_fields::<Group>(name, &[(3, &members.join(","))])
    }
}
