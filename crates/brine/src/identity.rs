//! Taking on the user that a configuration names.

use brine_diagnostic::{Explain, Result};
use brine_host::accounts;
use brine_value::{Map, Value};
use nix::unistd::{self, Gid, Uid};

use crate::exit::{Status, Stop};

/// Becomes the configuration's `user` for good, unless this process is that user already.
pub fn assume(settings: &Map) -> Result<(), Stop> {
    let Some(name) = other_user(settings) else { return Ok(()) };
    switch_to(&name)
        .explain(|| format!("cannot run as the user {name}"))
        .map_err(|problem| Status::NO_SUCH_USER.because(problem))
}

/// Fails if the configuration's `user` does not exist.
pub fn check(settings: &Map) -> Result<()> {
    let Some(name) = other_user(settings) else { return Ok(()) };
    accounts::require_user(&name).map(drop).explain(|| "the setting `user`")
}

fn other_user(settings: &Map) -> Option<String> {
    let name = settings.get("user").filter(|user| user.is_truthy()).map(Value::to_text)?;
    let current = unistd::geteuid();
    // The usual case needs no look-up, and a user without an account is named by number.
    let is_current = (name == "root" && current.is_root()) || name == current.to_string();
    (!is_current).then(|| name.to_string())
}

fn switch_to(name: &str) -> Result<()> {
    let user = accounts::require_user(name)?;
    if Uid::from_raw(user.uid) != unistd::geteuid() {
        let groups: Vec<_> =
            accounts::groups_of(&user).iter().map(|group| Gid::from_raw(group.gid)).collect();
        unistd::setgroups(&groups)?;
        unistd::setgid(Gid::from_raw(user.gid))?;
        unistd::setuid(Uid::from_raw(user.uid))?;
    }
    Ok(())
}
