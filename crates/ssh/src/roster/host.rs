//! One entry of a roster: how to log in to a host.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::did_you_mean;
use brine_function::prelude::*;
use brine_host::fs::expanduser;
use brine_names::MinionId;

use crate::PreFlight;
use crate::connection::{Connection, HostKeys, Secret, Sudo};

/// The keys of an entry that the setting `ssh_KEY` gives a default for.
const WITH_SETTING: [&str; 12] = [
    "identities_only",
    "keepalive",
    "keepalive_count_max",
    "keepalive_interval",
    "passwd",
    "port",
    "priv",
    "priv_passwd",
    "remote_port_forwards",
    "sudo",
    "sudo_user",
    "user",
];
const OTHER_KEYS: [&str; 11] = [
    "cmd_umask",
    "grains",
    "host",
    "minion_opts",
    "set_path",
    "ssh_options",
    "ssh_pre_flight",
    "ssh_pre_flight_args",
    "thin_dir",
    "timeout",
    "tty",
];
const UNSUPPORTED: [&str; 2] = ["ssh_pre_hook", "winrm"];

pub struct Host {
    pub id: MinionId,
    pub connection: Connection,
    /// The folder below which the binary and caches are kept.
    pub thin_dir: Option<String>,
    pub umask: Option<String>,
    pub search_path: Option<String>,
    pub pre_flight: Option<PreFlight>,
    pub grains: Map,
    pub minion_opts: Map,
}

#[derive(Args)]
struct Entry {
    /// Its name or address.
    host: String,
    /// The port.
    #[arg(default = 22)]
    port: u16,
    /// The user to log in as.
    #[arg(default = String::from("root"))]
    user: String,
    /// The password for logging in, and for sudo.
    passwd: Option<String>,
    /// The private key, or `agent-forwarding` for none.
    #[arg(name = "priv")]
    key: Option<PathBuf>,
    /// Its passphrase.
    priv_passwd: Option<String>,
    /// Whether to run through sudo.
    sudo: bool,
    /// Whom to become through sudo.
    sudo_user: Option<String>,
    /// How long connecting may take.
    timeout: Duration,
    /// Whether to notice a host that has gone.
    #[arg(default = true)]
    keepalive: bool,
    /// Seconds between its checks.
    #[arg(default = 60)]
    keepalive_interval: u32,
    /// How many may go unanswered.
    #[arg(default = 3)]
    keepalive_count_max: u32,
    /// Whether to offer no key but `priv`.
    identities_only: bool,
    /// Forwardings as for `ssh -R`, with commas between.
    remote_port_forwards: Option<String>,
    /// Options as for `ssh -o`.
    ssh_options: OneOrMany<String>,
    /// Where to keep the binary.
    thin_dir: Option<String>,
    /// The umask to run with, in octal digits.
    cmd_umask: Option<String>,
    /// The `PATH` to run with, in which `$PATH` is the usual one.
    set_path: Option<String>,
    /// A script to run on a host that is new.
    ssh_pre_flight: Option<PathBuf>,
    /// Its arguments: a list, or words as a shell would split them.
    ssh_pre_flight_args: Option<Value>,
    /// Further grains.
    #[arg(default)]
    grains: Map,
    /// Further minion settings.
    #[arg(default)]
    minion_opts: Map,
}

impl Host {
    pub(super) fn new(cx: &Context, id: &str, written: &Value) -> Result<Self> {
        let config = cx.config();
        let mut keys = defaults(config)?;
        keys.insert("host", id);
        match written {
            Value::Str(_) => keys.extend([("host", written)]),
            Value::Map(entry) => keys.extend(entry),
            other => bail!("expected an address or a mapping, found {}", other.kind()),
        }
        for (key, value) in keys.iter_mut() {
            check_key(id, &key.to_text(), value)?;
            if value.as_str().is_some_and(|text| text.starts_with("sdb://")) {
                *value = cx.call("sdb.get", &Arguments::new().arg(value.clone()))?;
            }
        }
        let entry = Entry::from_map(&keys)?;
        Ok(Self {
            id: MinionId::new(id)?,
            connection: entry.connection(config)?,
            pre_flight: entry.pre_flight()?,
            thin_dir: entry.thin_dir,
            umask: entry.cmd_umask,
            search_path: entry.set_path,
            grains: entry.grains,
            minion_opts: entry.minion_opts,
        })
    }
}

impl Entry {
    fn pre_flight(&self) -> Result<Option<PreFlight>> {
        let arguments = match &self.ssh_pre_flight_args {
            None => Vec::new(),
            Some(list @ Value::List(_)) => list.parse()?,
            Some(words) => shlex::split(&words.to_text())
                .explain(|| "`ssh_pre_flight_args` has a quote that is not closed")?,
        };
        Ok(self.ssh_pre_flight.clone().map(|script| PreFlight { script, arguments }))
    }

    fn connection(&self, config: &Config) -> Result<Connection> {
        let mut options = self.ssh_options.to_vec();
        if self.keepalive {
            options.push(format!("ServerAliveInterval={}", self.keepalive_interval));
            options.push(format!("ServerAliveCountMax={}", self.keepalive_count_max));
        }
        options.extend(self.identities_only.then(|| "IdentitiesOnly=yes".into()));
        options.push("GSSAPIAuthentication=no".into());
        let password = self.passwd.clone().and_then(Secret::new);
        let sudo_user = self.sudo_user.clone().filter(|user| !user.is_empty());
        let forwards = self.remote_port_forwards.iter().flat_map(|all| all.split_terminator(','));
        Ok(Connection {
            host: self.host.clone(),
            port: Some(self.port),
            user: Some(self.user.clone()),
            key: self
                .key
                .clone()
                .filter(|key| key != Path::new("agent-forwarding"))
                .map(expanduser),
            key_passphrase: self.priv_passwd.clone().and_then(Secret::new),
            host_keys: match (config.flag("no_host_keys"), config.flag("ignore_host_keys")) {
                (true, _) => HostKeys::Ignore,
                (_, true) => HostKeys::Accept,
                _ => HostKeys::Check,
            },
            known_hosts: config.setting("known_hosts_file")?,
            connect_timeout: Some(self.timeout),
            options,
            remote_forwards: forwards.map(String::from).collect(),
            sudo: self.sudo.then(|| Sudo { user: sudo_user, password: password.clone() }),
            password,
        })
    }
}

/// The settings, with `roster_defaults` over them.
fn defaults(config: &Config) -> Result<Map> {
    let mut keys: Map = WITH_SETTING
        .iter()
        .filter_map(|key| Some((key, config.raw.get(&format!("ssh_{key}"))?)))
        .collect();
    keys.insert("ssh_options", config.raw.get("ssh_options"));
    keys.insert("timeout", config.setting::<f64>("ssh_timeout")?.unwrap_or(60.0));
    keys.extend(config.setting::<Map>("roster_defaults")?.unwrap_or_default());
    Ok(keys)
}

fn check_key(id: &str, key: &str, value: &Value) -> Result<()> {
    let known = || WITH_SETTING.into_iter().chain(OTHER_KEYS);
    if UNSUPPORTED.contains(&key) && value.is_truthy() {
        bail!("Brine does not support `{key}` in a roster");
    }
    if !known().any(|known| known == key) {
        let suggestion = did_you_mean(key, known());
        tracing::warn!("The roster's `{key}` for {id} is ignored{suggestion}");
    }
    Ok(())
}
