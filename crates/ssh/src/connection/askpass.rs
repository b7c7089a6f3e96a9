//! Answers ssh's questions. ssh starts this binary to ask each one, so no secret is on a command line.

use std::env;
use std::ffi::OsString;

use brine_diagnostic::{Explain, Result};
use brine_host::process::{Command, which};

use super::Secret;

const PASSWORD: &str = "BRINE_SSH_PASSWORD";
const PASSPHRASE: &str = "BRINE_SSH_PASSPHRASE";

/// What to print, if ssh started this process to ask a question. `arguments` follow the program's name.
pub fn answer(arguments: &[OsString]) -> Option<String> {
    let (password, passphrase) = (env::var(PASSWORD).ok()?, env::var(PASSPHRASE).ok()?);
    let [question] = arguments else { return None };
    let question = question.to_string_lossy();
    Some(if question.contains("(yes/no") {
        "no".into()
    } else if question.starts_with("Enter passphrase") {
        passphrase
    } else {
        password
    })
}

/// An `ssh` that puts its questions to [`answer`].
pub(super) fn asking_ssh(
    password: Option<&Secret>,
    passphrase: Option<&Secret>,
) -> Result<Command> {
    let this = env::current_exe().explain(|| "cannot find this program, for ssh to ask")?;
    // Before OpenSSH 8.4, ssh asks a program only if it has a display and no terminal.
    let ssh = match which("setsid", None) {
        Some(setsid) => Command::new(setsid).arg("ssh"),
        None => Command::new("ssh"),
    };
    Ok(ssh
        .env("SSH_ASKPASS", this)
        .env("SSH_ASKPASS_REQUIRE", "force")
        .env("DISPLAY", env::var_os("DISPLAY").unwrap_or_else(|| "none".into()))
        .env(PASSWORD, password.map_or("", Secret::reveal))
        .env(PASSPHRASE, passphrase.map_or("", Secret::reveal)))
}
