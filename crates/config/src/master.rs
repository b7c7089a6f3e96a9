//! A master's configuration. It renders pillar and serves files, so it has a masterless minion's settings too.

use std::path::Path;

use brine_diagnostic::{Result, error};
use brine_value::{List, Map, Value, map};

use crate::{Config, Layers, defaults};

/// Settings that Salt honours, and whose loss would change what the fleet does or weaken it.
const REFUSED: [&str; 7] = [
    "cluster_id",
    "event_return",
    "ext_job_cache",
    "key_pass",
    "order_masters",
    "signing_key_pass",
    "syndic_master",
];

/// Whoever can open a cluster's database has the masters' private key.
const PRIVATE: [&str; 1] = ["cluster_database"];

/// What a minion does not pass on to the runners of its own machine.
const MINIONS_OWN: &[&str] =
    &["append_minionid_config_dirs", "cache", "engines", "include", "reactor", "schedule"];

impl Config {
    /// Reads `master` and what it includes. `overrides` come from the command line, and win.
    pub fn load_master(config_dir: &Path, overrides: Map) -> Result<Self> {
        Self::load_master_over(master_defaults(defaults::minion()), config_dir, overrides)
    }

    /// The settings of runners on a machine with no master: this minion's, under any `master` file.
    pub fn as_own_master(&self, overrides: Map) -> Result<Self> {
        let mut inherited = self.raw.clone();
        inherited.retain(|name, _| !REFUSED.iter().chain(MINIONS_OWN).any(|own| name == *own));
        let mut standard = defaults::minion();
        standard.extend(inherited);
        let mut settings = master_defaults(standard);
        // Templates then find the minion's own mine and modules, however the run was started.
        let shared = ["cachedir", "extension_modules", "id", "nodegroups"];
        settings.extend(shared.into_iter().filter_map(|name| Some((name, self.raw.get(name)?))));
        Self::load_master_over(settings, &self.config_dir, overrides)
    }

    pub fn is_master(&self) -> bool {
        self.raw.get_str("__role") == Some("master")
    }

    /// The settings of each of the `engines`, by name.
    pub fn engines(&self) -> Map {
        engines(&self.raw)
    }

    fn load_master_over(defaults: Map, config_dir: &Path, overrides: Map) -> Result<Self> {
        let mut layers = Layers::read(&std::path::absolute(config_dir)?.join("master"), defaults)?;
        layers.override_with(overrides);
        if let Some(name) = REFUSED.iter().find(|name| layers.flag(name)) {
            return Err(layers.blame(name, error!("Brine does not support the setting `{name}`")));
        }
        for (name, supported) in [("master_job_cache", "local_cache"), ("cache", "localfs")] {
            if layers.settings.get(name).is_some_and(|chosen| chosen != supported) {
                return Err(layers.blame(name, error!("Brine supports only `{name}: {supported}`")));
            }
        }
        if layers.flag("eauth_acl_module") {
            layers.warn("the setting `eauth_acl_module` is ignored: Brine does not support it");
        }
        for name in engines(&layers.settings).keys().filter(|name| *name != "reactor") {
            layers.warn(format!("the engine `{name}` is ignored: Brine has only `reactor`"));
        }
        if !layers.flag("id") {
            let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
            layers.set("id", format!("{}_master", host.trim()));
        }
        layers.set("file_client", "local");
        let mut config = Self::resolve(layers)?;
        let private = PRIVATE.into_iter().filter_map(|name| Some((name, config.raw.remove(name)?)));
        config.private = private.collect();
        Ok(config)
    }

    /// These settings as a master uses them to compile one minion's pillar.
    #[must_use]
    pub fn on_behalf_of(&self, minion: &str) -> Self {
        let mut config = Self { id: minion.into(), ..self.clone() };
        config.raw.insert("id", minion);
        config
    }
}

/// The setting is a mapping, or a list of names and mappings.
fn engines(settings: &Map) -> Map {
    let entries: &[Value] = match settings.get("engines") {
        Some(Value::List(entries)) => entries,
        Some(only) if only.is_truthy() => std::slice::from_ref(only),
        _ => &[],
    };
    let named = |entry: &Value| entry.as_map().cloned().unwrap_or_else(|| map! { entry => () });
    entries.iter().flat_map(named).collect()
}

fn master_defaults(mut settings: Map) -> Map {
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
