//! Waiting until a machine lets someone in over SSH.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail, error};
use brine_host::fs::{Mode, expanduser};
use brine_ssh::connection::{Connection, HostKeys, Secret, Sudo};

use crate::Settings;
use crate::drivers::Started;

const PAUSE: Duration = Duration::from_secs(1);
/// What ssh itself exits with.
const NO_LOGIN: i32 = 255;

pub struct Login {
    /// All but the host, the user and sudo.
    connection: Connection,
    users: Vec<String>,
    /// By default, for everyone but root.
    sudo: Option<bool>,
    sudo_password: Option<Secret>,
    connect_limit: Option<Duration>,
    refusal_limit: Option<Duration>,
    max_refusals: Option<u32>,
}

impl Login {
    pub fn of(settings: &Settings) -> Result<Self> {
        settings.refuse(&["ssh_gateway", "gateway", "win_installer"])?;
        let secret = |name| settings.text(name).map(|text| text.and_then(Secret::new));
        let mut key = None;
        for name in ["key_filename", "private_key", "ssh_keyfile"] {
            key = key.or(settings.text(name)?.map(expanduser));
        }
        key.as_ref().map_or(Ok(()), check_key)?;
        let known_hosts = settings.text("known_hosts_file")?.map(expanduser);
        let connection = Connection {
            port: settings.get("ssh_port")?,
            password: secret("password")?.or(secret("ssh_password")?),
            key,
            host_keys: if known_hosts.is_some() { HostKeys::Accept } else { HostKeys::Ignore },
            known_hosts,
            connect_timeout: Some(settings.seconds("ssh_timeout", 10)?),
            options: vec![
                "LogLevel=ERROR".into(),
                format!(
                    "ServerAliveInterval={}",
                    settings.get("server_alive_interval")?.unwrap_or(10_u32)
                ),
                format!(
                    "ServerAliveCountMax={}",
                    settings.get("server_alive_count_max")?.unwrap_or(6_u32)
                ),
            ],
            ..Connection::default()
        };
        Ok(Self {
            users: settings.list("ssh_username")?,
            sudo: settings.get("sudo")?,
            sudo_password: secret("sudo_password")?.or(connection.password.clone()),
            connect_limit: settings.get("ssh_connect_timeout")?,
            refusal_limit: settings.get("wait_for_passwd_timeout")?,
            max_refusals: settings.get("wait_for_passwd_maxtries")?,
            connection,
        })
    }

    /// A connection that works, and what `uname -sm` says there.
    pub fn open(&self, machine: &Started) -> Result<(Connection, String)> {
        let host = machine.host.as_deref().explain(|| "the machine has no address")?;
        let usual = machine.usual_users.iter().map(ToString::to_string).collect();
        let users = if self.users.is_empty() { &usual } else { &self.users };
        // A new machine must boot, and then takes a while to install its keys.
        let (to_connect, to_admit) = if machine.is_booting { (900, 60) } else { (20, 0) };
        let connect_limit = self.connect_limit.unwrap_or(Duration::from_secs(to_connect));
        let refusal_limit = self.refusal_limit.unwrap_or(Duration::from_secs(to_admit));

        let start = Instant::now();
        let (mut first_refusal, mut refusals) = (None, 0);
        loop {
            let mut complaints = Vec::new();
            let mut is_reachable = true;
            for user in users {
                let connection = self.as_user(host, user);
                let output = connection.run("uname -sm")?;
                if output.success() {
                    return Ok((connection, output.text()));
                }
                complaints.push(output.failure().to_string());
                is_reachable = output.code != NO_LOGIN || is_refusal(&output.error_text());
                if !is_reachable {
                    break;
                }
            }
            refusals += u32::from(is_reachable);
            let gives_up = match (is_reachable, self.max_refusals) {
                (false, _) => start.elapsed() >= connect_limit,
                (true, Some(most)) => refusals >= most,
                (true, None) => {
                    first_refusal.get_or_insert_with(Instant::now).elapsed() >= refusal_limit
                }
            };
            if gives_up {
                return Err(error!("cannot log in to {host}: {}", complaints.join("\n")));
            }
            thread::sleep(PAUSE);
        }
    }

    fn as_user(&self, host: &str, user: &str) -> Connection {
        let sudo = Sudo { user: None, password: self.sudo_password.clone() };
        Connection {
            host: host.into(),
            user: Some(user.into()),
            sudo: self.sudo.unwrap_or(user != "root").then_some(sudo),
            ..self.connection.clone()
        }
    }
}

fn is_refusal(complaint: &str) -> bool {
    ["Permission denied", "authentication failures"].iter().any(|words| complaint.contains(words))
}

/// ssh would skip such a key, and say only that the login was refused.
fn check_key(path: &PathBuf) -> Result<()> {
    let shown = path.display();
    let file = std::fs::File::open(path).and_then(|file| file.metadata());
    let mode = Mode::of(&file.explain(|| format!("cannot read the SSH key {shown}"))?);
    if mode.bits() & 0o077 != 0 {
        bail!("the SSH key {shown} has mode {mode}; it must be 0400 or 0600");
    }
    Ok(())
}
