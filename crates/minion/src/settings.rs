//! The settings that concern the minion's work with its masters.

use std::path::PathBuf;
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_value::{List, Map, OneOrMany, Value, choice};
use brine_wire::bus::Framing;

/// Ignoring one of these would reach another master than was meant, or from another address.
const REFUSED: [&str; 5] = [
    "discovery",
    "source_address",
    "source_interface_name",
    "source_publish_port",
    "source_ret_port",
];
/// The minion is of use without these, so they do not keep it from starting.
const IGNORED: [&str; 1] = ["ext_job_cache"];

choice! {
    #[derive(Default)]
    pub enum MasterType {
        #[default]
        AllAtOnce = "str",
        Failover = "failover",
        Disabled = "disable",
    }
}

/// Each field is the setting of the same name.
#[derive(Args)]
pub struct Settings {
    /// The masters.
    master: OneOrMany<String>,
    /// How a list of them is used.
    #[arg(default)]
    master_type: MasterType,
    /// Whether failover tries them in a random order.
    random_master: bool,
    /// An older name for the same.
    master_shuffle: bool,
    /// Whether failover returns to the first master once that is back.
    pub master_failback: bool,
    /// How often that is tried.
    #[arg(default)]
    pub master_failback_interval: Duration,
    /// The wait after a master has refused the key.
    #[arg(default)]
    pub acceptance_wait_time: Duration,
    /// How far that wait grows, if at all.
    #[arg(default)]
    pub acceptance_wait_time_max: Duration,
    /// The longest wait for a master that is away, in milliseconds.
    #[arg(default = 10_000)]
    pub recon_max: u64,
    /// The longest wait before the first connection.
    #[arg(default)]
    pub random_startup_delay: Duration,
    /// The folder of the sockets.
    pub sock_dir: PathBuf,
    /// Which release's Python listeners can read the events.
    #[arg(default)]
    pub event_framing: Framing,
    /// How many workers may run at once, if that is above zero.
    #[arg(default = -1)]
    pub process_count_max: i64,
    /// How many jobs may then wait for their turn. Each holds a descriptor.
    #[arg(default = 500)]
    pub job_queue_max: usize,
    /// How many job ids are remembered at least, so that none runs twice.
    #[arg(default = 100)]
    pub minion_jid_queue_hwm: usize,
    /// What to apply after the first connection: `highstate`, `sls` or `top`.
    #[arg(default)]
    pub startup_states: Value,
    /// The SLS files for that.
    #[arg(default)]
    pub sls_list: Value,
    /// The top file for that.
    #[arg(default)]
    pub top_file: Value,
    /// The grains that the start event carries.
    #[arg(default)]
    pub start_event_grains: List,
    /// Whether the start event is also fired as `minion_start`.
    pub enable_legacy_startup_events: bool,
    /// Whether the mine is kept up to date.
    pub mine_enabled: bool,
    /// The minutes between its updates.
    #[arg(default)]
    pub mine_interval: f64,
    /// Whether each update is returned as a job.
    pub mine_return_job: bool,
    /// The minutes between gathering the grains again.
    #[arg(default)]
    pub grains_refresh_every: f64,
    /// The minutes between `minion_ping` events.
    #[arg(default)]
    pub ping_interval: f64,
}

impl Settings {
    /// Fails on anything that would keep the minion from reaching a master.
    pub fn read(config: &Config) -> Result<Self> {
        if let Some(name) = REFUSED.iter().find(|name| config.flag(name)) {
            bail!("Brine does not support the setting `{name}`");
        }
        let mut settings = Self::from_map(&config.raw).explain(|| "the minion's configuration")?;
        if settings.master_type == MasterType::Disabled {
            settings.master.0.clear();
        } else if settings.master.is_empty() {
            bail!("the setting `master` names no master; to have none, set `master_type: disable`");
        }
        for master in settings.master.iter() {
            brine_wire::client::Settings::new(master, &config.raw)?;
        }
        if settings.random_master || settings.master_shuffle {
            fastrand::shuffle(&mut settings.master.0);
        }
        Ok(settings)
    }

    /// The minion stays connected to one master of each group.
    pub fn groups(&self) -> Vec<Vec<String>> {
        match self.master_type {
            MasterType::Failover => vec![self.master.0.clone()],
            _ => self.master.iter().map(|master| vec![master.clone()]).collect(),
        }
    }
}

pub fn warn_of_ignored(config: &Config) {
    for name in config.engines().keys().filter(|name| *name != "reactor") {
        tracing::warn!("The engine `{name}` is ignored: Brine has only `reactor`");
    }
    for name in IGNORED.iter().filter(|name| config.flag(name)) {
        tracing::warn!("The setting `{name}` is ignored: Brine does not support it");
    }
}

/// Resolves the settings of a configuration that was resolved before, reading no file.
pub fn resolve_again(mut raw: Map) -> Result<Config> {
    const PER_MINION: &str = "append_minionid_config_dirs";
    // The paths have the id in them already.
    let per_minion = raw.remove(PER_MINION);
    let mut config = Config::from_settings(raw)?;
    config.raw.extend(per_minion.map(|folders| (PER_MINION, folders)));
    Ok(config)
}
