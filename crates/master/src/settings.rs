//! The settings that only a master has. Each field is the setting of the same name.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_store::Retention;
use brine_value::{Map, Value};
use brine_wire::bus::Framing;
use brine_wire::crypto::Signing;
use brine_wire::framing::{Limits, Transport};
use brine_wire::{PROTOCOL, SHARED_KEY_PROTOCOL};

use crate::access::{Blacklist, Rules};

#[derive(Args)]
pub struct Settings {
    /// The address to listen on.
    interface: String,
    /// Whether to listen on IPv6 too.
    ipv6: bool,
    /// Where jobs are published.
    pub publish_port: u16,
    /// Where requests are answered.
    pub ret_port: u16,
    /// The framing.
    #[arg(default)]
    pub transport: Transport,
    /// Certificates for TLS.
    pub ssl: Option<Value>,
    /// Whether stock minions expect a topic before each publish.
    pub zmq_filtering: bool,
    /// The largest message, in bytes.
    #[arg(default = Limits::DEFAULT_BYTES)]
    pub max_message_size: usize,
    /// How many pillars are compiled at once, and at most how many sign-ins are worked on beside them.
    worker_threads: usize,
    /// The folder of local sockets.
    pub sock_dir: PathBuf,
    /// Which release of Salt the event bus's listeners are.
    #[arg(default)]
    pub event_framing: Framing,
    /// The user that the master runs as.
    pub user: String,
    /// Whether Python's clients may send their commands, which carry a key in the clear, from other machines.
    pub remote_clear_commands: bool,

    /// The folder of keys.
    pub pki_dir: PathBuf,
    /// The size of a new key.
    #[arg(default = 2048)]
    pub keysize: u16,
    /// Whether a second key vouches for the master's.
    pub master_sign_pubkey: bool,
    /// That key's name.
    #[arg(default = "master_sign")]
    pub master_sign_key_name: String,
    /// Whether its signature is read from a file instead.
    pub master_use_pubkey_signature: bool,
    /// That file's name.
    #[arg(default = "master_pubkey_signature")]
    pub master_pubkey_signature: String,
    /// How publishes are signed.
    #[arg(default)]
    pub publish_signing_algorithm: Signing,
    /// How long the publish key and session keys last.
    pub publish_session: Duration,
    /// The oldest protocol that a minion may speak.
    #[arg(default = PROTOCOL)]
    pub minimum_auth_version: u32,
    /// How old a request may be by the master's clock; 0 leaves clocks out of it.
    #[arg(default)]
    pub request_server_ttl: u32,
    /// Whether every request must be signed.
    pub require_minion_sign_messages: bool,
    /// Whether the signature of a request that has one is checked.
    pub drop_messages_signature_fail: bool,

    /// Whether any key is accepted, even for an id that has another.
    pub open_mode: bool,
    /// Whether new keys are accepted.
    pub auto_accept: bool,
    /// Patterns of ids to accept.
    pub autosign_file: Option<PathBuf>,
    /// Patterns of ids to reject.
    pub autoreject_file: Option<PathBuf>,
    /// A file for each grain, listing the values to accept.
    pub autosign_grains_dir: Option<PathBuf>,
    /// How many minutes a file in `minions_autosign` lasts; 0 is for ever.
    pub autosign_timeout: u64,
    /// Whether those files may be writable by their group.
    pub permissive_pki_access: bool,
    /// How many minions may be connected; 0 is any number.
    pub max_minions: usize,
    /// How many keys may wait for a decision.
    #[arg(default = 20_000)]
    pub max_pending_keys: usize,
    /// Whether sign-ins fire events.
    #[arg(default = true)]
    pub auth_events: bool,
    /// Whether events say who is connected.
    pub presence_events: bool,
    /// How often they do.
    #[arg(default = Duration::from_secs(60))]
    pub loop_interval: Duration,
    /// Whether a minion may delete its own key.
    #[arg(default = true)]
    pub allow_minion_key_revoke: bool,

    /// Whether returns are kept.
    pub job_cache: bool,
    /// How long jobs are kept; 0 is for ever.
    keep_jobs_seconds: Duration,
    /// The same in hours, as older releases had it.
    keep_jobs: Option<u32>,
    /// How large the job store may grow, in MiB.
    #[arg(default = 2048)]
    job_cache_max_size: u64,
    /// Whether grains, pillar and the mine are kept.
    pub minion_data_cache: bool,
    /// Whether the mine is kept regardless.
    pub enforce_mine_cache: bool,
    /// Whether each pillar fires an event.
    #[arg(default = true)]
    pub minion_data_cache_events: bool,
    /// Whether minions may upload files.
    pub file_recv: bool,
    /// The largest upload, in MiB.
    pub file_recv_max_size: u64,

    /// What other users of this machine may publish.
    pub publisher_acl: Rules,
    /// Users and functions that may never be published.
    pub publisher_acl_blacklist: Blacklist,
    /// Whether users who come through sudo are held to `publisher_acl` too.
    pub sudo_acl: bool,
    /// What minions may publish.
    pub peer: Rules,
    /// Which runners minions may run.
    pub peer_run: Rules,
    /// Which mine entries minions may read; by default, all.
    pub mine_get: Option<Rules>,
}

impl Settings {
    pub fn new(config: &Config) -> Result<Self> {
        let mut given: Map = config.raw.clone();
        given.retain(|_, value| *value != "");
        let settings = Self::from_map(&given).explain(|| "the master's configuration")?;
        if settings.ssl.as_ref().is_some_and(Value::is_truthy)
            && settings.transport != Transport::Tcp
        {
            bail!("the setting `ssl` needs `transport: tcp`");
        }
        if settings.minimum_auth_version < PROTOCOL {
            tracing::warn!(
                "With `minimum_auth_version` below {PROTOCOL}, any minion can read and forge another's requests"
            );
        }
        Ok(settings)
    }

    pub fn address(&self) -> Result<IpAddr> {
        let address = self
            .interface
            .trim_matches(['[', ']'])
            .parse()
            .explain(|| "the setting `interface` must be an IP address")?;
        Ok(if self.ipv6 && address == IpAddr::from([0; 4]) {
            IpAddr::from([0; 16])
        } else {
            address
        })
    }

    pub fn oldest_protocol(&self) -> u32 {
        self.minimum_auth_version.max(SHARED_KEY_PROTOCOL)
    }

    pub fn worker_threads(&self) -> usize {
        self.worker_threads.clamp(1, 256)
    }

    pub fn retention(&self) -> Retention {
        let age = self
            .keep_jobs
            .map_or(self.keep_jobs_seconds, |hours| Duration::from_hours(hours.into()));
        Retention {
            age: Some(age).filter(|age| !age.is_zero()),
            bytes: self.job_cache_max_size.saturating_mul(1 << 20),
        }
    }
}
