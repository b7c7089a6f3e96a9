//! The variables that a user has after logging in, from PAM and their profile.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use super::{Command, Environment, Surroundings};
use crate::accounts::User;

/// A profile may print anything before or after the variables.
const MARKER: &[u8] = b"--brine-environment--";
const SCRIPT: &str = r#"/bin/sh -c 'printf "\000%s\000" "$0"; cat /proc/self/environ || env -0; printf "\000%s\000" "$0"' --brine-environment--"#;
const TIMEOUT: Duration = Duration::from_secs(10);

/// Empty, with a warning, if the user cannot log in: the command itself may still work.
pub(super) fn environment(
    own: &Environment,
    user: &User,
    shell: &Path,
) -> Vec<(OsString, OsString)> {
    // `su` would ask anyone else for a password.
    if !rustix::process::geteuid().is_root() {
        return Vec::new();
    }
    let surroundings = Surroundings { environment: own.clone(), ..Surroundings::default() };
    let su = Command::within(surroundings, "su").arg("-s").arg(shell);
    match su.args(["-", &user.name, "-c", SCRIPT]).cwd("/").timeout(TIMEOUT).succeed() {
        Ok(output) => parse(&output.stdout),
        Err(problem) => {
            tracing::warn!("cannot read the login environment of `{}`: {problem}", user.name);
            Vec::new()
        }
    }
}

fn parse(output: &[u8]) -> Vec<(OsString, OsString)> {
    let variable = |entry: &[u8]| {
        let mut parts = entry.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        Some((parts.next()?.to_owned(), parts.next()?.to_owned()))
    };
    let entries = output.split(|&byte| byte == 0).skip_while(|entry| *entry != MARKER).skip(1);
    entries.take_while(|entry| *entry != MARKER).filter_map(variable).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ignores_what_a_profile_prints() {
        let output = b"a=hello\0--brine-environment--\0B=c=d\0\0--brine-environment--\0e=bye";
        assert_eq!(super::parse(output), [("B".into(), "c=d".into())]);
    }
}
