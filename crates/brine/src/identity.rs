//! Taking on the user that a configuration names.

use brine_diagnostic::{Explain, Result};
use brine_host::accounts;
use brine_value::{Map, Value};
use nix::unistd::{self, Gid, Uid};

use crate::exit::{Status, Stop};

/// Becomes the configuration's `user` for good, unless this process is that user already.
pub fn assume(settings: &Map) -> Result<(), Stop> {
    let Some(name) = settings.get("user").filter(|user| user.is_truthy()).map(Value::to_text)
    else {
        return Ok(());
    };
    let current = unistd::geteuid();
    // The usual case needs no look-up, and a user without an account is named by number.
    if (name == "root" && current.is_root()) || name == current.to_string() {
        return Ok(());
    }
    switch_to(&name)
        .explain(|| format!("cannot run as the user {name}"))
        .map_err(|problem| Status::NO_SUCH_USER.because(problem))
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
