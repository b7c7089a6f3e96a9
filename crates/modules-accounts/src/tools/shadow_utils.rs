//! `useradd`, `usermod`, `gpasswd` and the rest of the shadow suite.

use brine_function::prelude::*;
use brine_host::process::Command;

use super::{GroupChange, NewGroup, NewUser, Removal, Tools, UserChange};
use crate::database::Database;
use crate::shadow::Age;

/// `userdel` could not remove the home, or the mailbox.
const HOME_NOT_REMOVED: i32 = 12;

pub struct ShadowUtils<'a> {
    pub cx: &'a Context,
    pub database: &'a Database,
}

impl ShadowUtils<'_> {
    fn program(&self, name: &str) -> Command {
        self.cx.command(name).option("--root", self.database.other_root())
    }

    fn program_or_libuser(&self, name: &str, local: bool) -> Result<Command> {
        if local && self.database.other_root().is_some() {
            bail!("`local` and `root` do not work together");
        }
        Ok(if local { self.cx.command(format!("l{name}")) } else { self.program(name) })
    }
}

fn run_on(command: Command, name: &str) -> Result<()> {
    command.args(["--", name]).succeed().map(drop)
}

impl Tools for ShadowUtils<'_> {
    fn add_user(&self, user: &NewUser<'_>) -> Result<()> {
        let command = self
            .program_or_libuser("useradd", user.local)?
            .option("-u", user.uid.map(|uid| uid.to_string()))
            .option("-g", user.group)
            .option("-d", user.home)
            .option("-s", user.shell)
            .option("-c", Some(user.gecos).filter(|gecos| !gecos.is_empty()))
            .flag("-U", user.own_group == Some(true) && user.group.is_none() && !user.local)
            .flag(if user.local { "-n" } else { "-N" }, user.own_group == Some(false))
            .flag("-m", user.create_home && !user.local)
            .flag("-M", !user.create_home)
            .flag("-l", user.skip_login_logs && !user.local)
            .flag("-o", !user.unique && user.uid.is_some())
            .flag("-r", user.system);
        run_on(command, user.name)
    }

    fn delete_user(&self, name: &str, removal: Removal) -> Result<()> {
        let command = self.program_or_libuser("userdel", removal.local)?;
        let command =
            command.flag("-r", removal.with_home).flag("-f", removal.force && !removal.local);
        let output = command.args(["--", name]).run()?;
        // Some versions count a mailbox that never existed as a failure.
        let only_mail = output.error_text().lines().all(|line| line.contains("/mail"));
        if output.code == HOME_NOT_REMOVED && only_mail {
            Ok(())
        } else {
            output.checked().map(drop)
        }
    }

    fn change_user(&self, name: &str, change: UserChange<'_>) -> Result<()> {
        let usermod = self.program("usermod");
        let command = match change {
            UserChange::Name(new) => usermod.args(["-l", new]),
            UserChange::Uid { uid, unique } => {
                usermod.args(["-u", &uid.to_string()]).flag("-o", !unique)
            }
            UserChange::Gid(gid) => usermod.args(["-g", &gid.to_string()]),
            UserChange::Gecos(gecos) => usermod.args(["-c", gecos]),
            UserChange::Home { path, move_content } => {
                usermod.args(["-d", path]).flag("-m", move_content)
            }
            UserChange::Shell(shell) => usermod.args(["-s", shell]),
            UserChange::Groups { names, append } => {
                let outcome =
                    run_on(usermod.args(["-G", &names.join(",")]).flag("-a", append), name);
                // `usermod` may refuse a user from a directory service, whom `gpasswd` still takes.
                let is_foreign = || Database::of_this_machine(true).user(name).is_none();
                return match outcome {
                    Err(_) if self.database.root.is_none() && is_foreign() && !names.is_empty() => {
                        names
                            .iter()
                            .try_for_each(|group| self.change_group(group, GroupChange::Add(name)))
                    }
                    outcome => outcome,
                };
            }
        };
        run_on(command, name)
    }

    fn set_age(&self, name: &str, age: Age, days: i64) -> Result<()> {
        let flag = match age {
            Age::LastChange => "-d",
            Age::Minimum => "-m",
            Age::Maximum => "-M",
            Age::Warning => "-W",
            Age::Inactive => "-I",
            Age::Expiry => "-E",
        };
        run_on(self.program("chage").args([flag, &days.to_string()]), name)
    }

    fn add_group(&self, group: &NewGroup<'_>) -> Result<()> {
        let command = self
            .program_or_libuser("groupadd", group.local)?
            .option("-g", group.gid.map(|gid| gid.to_string()))
            .flag("-o", !group.unique && group.gid.is_some() && !group.local)
            .flag("-r", group.system);
        run_on(command, group.name)
    }

    fn delete_group(&self, name: &str, local: bool) -> Result<()> {
        run_on(self.program_or_libuser("groupdel", local)?, name)
    }

    fn change_group(&self, name: &str, change: GroupChange<'_>) -> Result<()> {
        let command = match change {
            GroupChange::Gid { gid, unique } => {
                self.program("groupmod").args(["-g", &gid.to_string()]).flag("-o", !unique)
            }
            GroupChange::Add(user) => self.program("gpasswd").args(["-a", user]),
            GroupChange::Remove(user) => self.program("gpasswd").args(["-d", user]),
            GroupChange::Members(users) => self.program("gpasswd").args(["-M", &users.join(",")]),
        };
        run_on(command, name)
    }
}
