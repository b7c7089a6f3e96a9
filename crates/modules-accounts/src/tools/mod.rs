//! Changing accounts, through whichever programs the machine has.

mod busybox;
mod shadow_utils;

use brine_function::prelude::*;

use crate::database::Database;
use crate::shadow::Age;

/// The shadow suite (`useradd` and its kin) if it is there, else BusyBox.
pub fn tools<'a>(cx: &'a Context, database: &'a Database) -> Box<dyn Tools + 'a> {
    if cx.which("useradd").is_none() && cx.which("adduser").is_some() {
        Box::new(busybox::BusyBox { cx, database })
    } else {
        Box::new(shadow_utils::ShadowUtils { cx, database })
    }
}

/// Where `local` is set, libuser's programs do the work, which ignore directory services.
pub trait Tools {
    fn add_user(&self, user: &NewUser<'_>) -> Result<()>;
    fn delete_user(&self, name: &str, removal: Removal) -> Result<()>;
    fn change_user(&self, name: &str, change: UserChange<'_>) -> Result<()>;
    fn set_age(&self, name: &str, age: Age, days: i64) -> Result<()>;
    fn add_group(&self, group: &NewGroup<'_>) -> Result<()>;
    fn delete_group(&self, name: &str, local: bool) -> Result<()>;
    fn change_group(&self, name: &str, change: GroupChange<'_>) -> Result<()>;
}

pub struct NewUser<'a> {
    pub name: &'a str,
    pub uid: Option<u32>,
    /// The primary group, by name or number.
    pub group: Option<&'a str>,
    /// Whether to make a group named after the user, if the machine's default is not wanted.
    pub own_group: Option<bool>,
    pub home: Option<&'a str>,
    pub create_home: bool,
    pub shell: Option<&'a str>,
    pub gecos: &'a str,
    pub unique: bool,
    pub system: bool,
    pub skip_login_logs: bool,
    pub local: bool,
}

#[derive(Clone, Copy)]
pub struct Removal {
    pub with_home: bool,
    pub force: bool,
    pub local: bool,
}

#[derive(Clone, Copy)]
pub enum UserChange<'a> {
    Name(&'a str),
    Uid { uid: u32, unique: bool },
    Gid(u32),
    Gecos(&'a str),
    Home { path: &'a str, move_content: bool },
    Shell(&'a str),
    Groups { names: &'a [String], append: bool },
}

pub struct NewGroup<'a> {
    pub name: &'a str,
    pub gid: Option<u32>,
    pub unique: bool,
    pub system: bool,
    pub local: bool,
}

#[derive(Clone, Copy)]
pub enum GroupChange<'a> {
    Gid { gid: u32, unique: bool },
    Add(&'a str),
    Remove(&'a str),
    Members(&'a [String]),
}
