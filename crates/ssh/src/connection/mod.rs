//! Running commands on another machine. Each call is one `ssh`, so `~/.ssh/config` applies.

pub mod askpass;
mod remote;

use std::fmt;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_formats::shell::quote;
use brine_host::fs::Mode;
use brine_host::process::{Command, Output};

pub use remote::Remote;

/// Text that `Debug` does not show.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// `None` for empty text, which Salt's settings use for "none".
    pub fn new(text: impl Into<String>) -> Option<Self> {
        Some(text.into()).filter(|text| !text.is_empty()).map(Self)
    }

    fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostKeys {
    /// As ssh is configured. Where it would ask, the answer is no.
    #[default]
    Check,
    /// Accepts any key, and remembers new ones.
    Accept,
    /// Accepts any key, and remembers none.
    Ignore,
}

#[derive(Clone, Debug, Default)]
pub struct Sudo {
    /// Root, if `None`.
    pub user: Option<String>,
    /// Sent only if sudo asks.
    pub password: Option<Secret>,
}

/// How to log in to a machine. What is `None` is left to ssh's configuration.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub key: Option<PathBuf>,
    pub key_passphrase: Option<Secret>,
    pub host_keys: HostKeys,
    pub known_hosts: Option<PathBuf>,
    pub connect_timeout: Option<Duration>,
    /// Each as for `ssh -o`.
    pub options: Vec<String>,
    /// Each as for `ssh -R`.
    pub remote_forwards: Vec<String>,
    pub sudo: Option<Sudo>,
}

impl Connection {
    /// Runs a shell command. Failing to log in is no error, but status 255 and ssh's complaint.
    pub fn run(&self, command: &str) -> Result<Output> {
        self.start(command)?.finish()
    }

    /// Like [`Connection::run`], with standard input. The command should read it before writing much.
    pub fn run_with_input(&self, command: &str, mut input: impl Read) -> Result<Output> {
        let mut remote = self.start(command)?;
        let sent = std::io::copy(&mut input, &mut remote);
        let output = remote.finish()?;
        // A command that failed has stopped reading, and says why itself.
        if output.success() {
            sent.explain(|| format!("cannot send input to {}", self.host))?;
        }
        Ok(output)
    }

    /// Writes a file of `length` bytes. It is private until it is whole, and then gets its name and mode.
    pub fn upload(&self, content: impl Read, length: u64, path: &str, mode: Mode) -> Result<()> {
        let target = quote(path);
        let script = format!(
            "umask 077; draft=$(mktemp {target}.XXXXXX) || exit; trap 'rm -f \"$draft\"' EXIT; \
             cat >\"$draft\" && [ $(wc -c <\"$draft\") -eq {length} ] && \
             chmod {mode} \"$draft\" && mv -f \"$draft\" {target}"
        );
        let output = self.run_with_input(&format!("sh -c {}", quote(&script)), content)?;
        output.checked().map(drop).explain(|| format!("cannot write {path} on {}", self.host))
    }

    /// Starts a shell command, to talk to while it runs.
    pub fn start(&self, command: &str) -> Result<Remote> {
        Remote::start(self.ssh()?, command, self.sudo.as_ref())
    }

    /// Everything but the remote command. Of two values for an option, ssh takes the first.
    fn ssh(&self) -> Result<Command> {
        let mut ssh = match (&self.password, &self.key_passphrase) {
            (None, None) => Command::new("ssh").args(["-o", "BatchMode=yes"]),
            (password, passphrase) => askpass::asking_ssh(password.as_ref(), passphrase.as_ref())?,
        };
        let mut options: Vec<String> = Vec::new();
        let mut add = |more: &[&str]| options.extend(more.iter().map(ToString::to_string));
        add(match self.password {
            Some(_) => &["PasswordAuthentication=yes", "NumberOfPasswordPrompts=1"],
            None => &["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"],
        });
        add(match self.host_keys {
            HostKeys::Check => &[],
            HostKeys::Accept => &["StrictHostKeyChecking=no"],
            HostKeys::Ignore => &["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"],
        });
        let quoted = |option, path: &PathBuf| format!("{option}=\"{}\"", path.display());
        options.extend(self.known_hosts.iter().map(|path| quoted("UserKnownHostsFile", path)));
        options.extend(self.key.iter().map(|path| quoted("IdentityFile", path)));
        options.extend(self.options.iter().cloned());
        options.extend(
            self.connect_timeout.map(|limit| format!("ConnectTimeout={}", limit.as_secs().max(1))),
        );
        for option in &options {
            ssh = ssh.args(["-o", option]);
        }
        for forward in &self.remote_forwards {
            ssh = ssh.args(["-R", forward]);
        }
        let ssh = ssh.option("-p", self.port.map(|port| port.to_string()));
        Ok(ssh.option("-l", self.user.as_ref()).args(["-T", "--", &self.host]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_stay_off_the_command_line() {
        let password = Secret::new("swordfish");
        let connection = Connection { host: "web".into(), password, ..Connection::default() };
        let ssh = connection.ssh().unwrap().prepare().unwrap();
        let shown = format!("{:?} {connection:?}", ssh.get_args().collect::<Vec<_>>());
        assert!(shown.contains("\"--\", \"web\"") && !shown.contains("swordfish"), "{shown}");
    }
}
