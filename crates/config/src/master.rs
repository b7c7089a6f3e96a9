//! A master's configuration. It renders pillar and serves files, so it has a masterless minion's settings too.

use std::path::Path;

use brine_diagnostic::{Result, error};
use brine_value::{List, Map, Value, map};

use crate::{Config, Layers, defaults};

/// Settings that Salt honours, and whose loss would change what the fleet does or weaken it.
const REFUSED: [&str; 9] = [
    "cluster_id",
    "event_return",
    "ext_job_cache",
    "key_pass",
    "order_masters",
    "reactor",
    "schedule",
    "signing_key_pass",
    "syndic_master",
];

impl Config {
    /// Reads `master` and what it includes. `overrides` come from the command line, and win.
    pub fn load_master(config_dir: &Path, overrides: Map) -> Result<Self> {
        let mut layers =
            Layers::read(&std::path::absolute(config_dir)?.join("master"), master_defaults())?;
        layers.override_with(overrides);
        if let Some(name) = REFUSED.iter().find(|name| layers.flag(name)) {
            return Err(layers.blame(name, error!("Brine does not support the setting `{name}`")));
        }
        for (name, supported) in [("master_job_cache", "local_cache"), ("cache", "localfs")] {
            if layers.settings.get(name).is_some_and(|chosen| chosen != supported) {
                return Err(layers.blame(name, error!("Brine supports only `{name}: {supported}`")));
            }
        }
        for name in ["engines", "eauth_acl_module"] {
            if layers.flag(name) {
                layers.warn(format!("the setting `{name}` is ignored: Brine does not support it"));
            }
        }
        if !layers.flag("id") {
            let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
            layers.set("id", format!("{}_master", host.trim()));
        }
        layers.set("file_client", "local");
        Self::resolve(layers)
    }

    /// These settings as a master uses them to compile one minion's pillar.
    #[must_use]
    pub fn on_behalf_of(&self, minion: &str) -> Self {
        let mut config = Self { id: minion.into(), ..self.clone() };
        config.raw.insert("id", minion);
        config
    }
}

fn master_defaults() -> Map {
    let mut settings = defaults::minion();
    settings.extend(map! {
        "__role" => "master",
        "auto_accept" => false,
        "autoreject_file" => (),
        "autosign_file" => (),
        "autosign_timeout" => 120,
        "cachedir" => "/var/cache/salt/master",
        "default_include" => "master.d/*.conf",
        "extension_modules" => "/var/cache/salt/master/extmods",
        "file_recv" => false,
        "file_recv_max_size" => 100,
        "gather_job_timeout" => 10,
        "id" => Value::Null,
        "interface" => "0.0.0.0",
        "job_cache" => true,
        "keep_jobs_seconds" => 86_400,
        "log_file" => "/var/log/salt/master",
        "max_minions" => 0,
        "minion_data_cache" => true,
        "nodegroups" => Map::new(),
        "on_demand_ext_pillar" => List::new(),
        "peer" => Map::new(),
        "peer_run" => Map::new(),
        "pidfile" => "/var/run/salt-master.pid",
        "pki_dir" => "/etc/salt/pki/master",
        "publish_port" => 4505,
        "publish_session" => 86_400,
        "publisher_acl" => Map::new(),
        "publisher_acl_blacklist" => Map::new(),
        "ret_port" => 4506,
        "rotate_aes_key" => true,
        "sock_dir" => "/var/run/salt/master",
        "timeout" => 5,
        "worker_threads" => 5,
    });
    settings
}
