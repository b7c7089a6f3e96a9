//! Settings that Salt honours and Brine does not.

use brine_diagnostic::{Result, error};
use brine_formats::glob;
use brine_value::{OneOrMany, Value};

use crate::{Layers, defaults};

/// Ignoring one of these would change what a run does, or weaken security.
const REFUSED: &[&str] = &[
    "disable_modules",
    "disable_pillars",
    "disable_renders",
    "disable_runners",
    "disable_states",
    "disable_wheels",
    "enable_ssh_minions",
    "fips_mode",
    "snapper_states",
    "sudo_user",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// These only add Python code. Whatever needs that code fails by itself, and says so.
const IGNORED: &[&str] = &["outputter_dirs", "render_dirs"];

/// Settings of which Brine has only Salt's default.
const FIXED: &[(&str, &str)] =
    &[("keys.cache_driver", "localfs_key"), ("module_executors", "direct_call")];

/// Why each of these names and globs has no effect. A daemon says so as it starts, and serves all the same.
const WITHOUT_EFFECT: &[(&str, &str)] = &[
    (
        "Brine does not fire those events",
        "auth_events_*autosign_grains fileserver_events master_stats",
    ),
    (
        "Brine works this out afresh each time",
        "con_cache gpg_cache grains_cache key_cache memcache_* pillar.cache_driver pillar_cache",
    ),
    (
        "Brine's log has one layout and one level, and leaves rotation to logrotate",
        "key_logfile log_datefmt* log_fmt_* log_granular_levels log_rotate_*",
    ),
    (
        "Brine's minion watches its connections, and retries for ever",
        "auth_retries auth_safemode auth_tries master_alive_interval master_tries ping_on_rotate \
         random_reauth_delay recon_default recon_randomize request_channel_tries restart_on_error \
         retry_dns* return_retry_* tcp_authentication_retries tcp_keepalive* tcp_reconnect_backoff",
    ),
    (
        "it tunes a part of Salt that Brine does not have",
        "*_niceness ipc_write_buffer master_async_mworker master_mworker_max_inflight \
         max_event_size max_open_files modules_max_memory pub_hwm pub_server_write_queue_size \
         sock_pool_size worker_pools zmq_backlog zmq_monitor",
    ),
    ("jobs always run in processes of their own", "multiprocessing"),
    ("the event bus is always on Unix sockets", "ipc_mode"),
    ("Brine always seals its messages, and its peers must too", "disable_aes_with_tls"),
    ("minions cannot choose an external pillar", "on_demand_ext_pillar"),
    (
        "Brine does not support it",
        "detect_remote_minions disable_grains enable_zip_modules event_match_type \
         job_cache_store_endtime master_uri_format minion_restart_command queue_dirs range_server \
         tracing unique_jid update_url",
    ),
];

pub fn check(layers: &mut Layers, masterless: bool) -> Result<()> {
    let serving_only = masterless.then_some(&"master_tops");
    if let Some(name) = REFUSED.iter().chain(serving_only).find(|name| layers.flag(name)) {
        return Err(layers.blame(name, error!("Brine does not support the setting `{name}`")));
    }
    for (name, only) in FIXED {
        if layers.get::<OneOrMany<String>>(name)?.iter().any(|chosen| chosen != only) {
            return Err(layers.blame(name, error!("Brine supports only `{name}: {only}`")));
        }
    }
    let is = |name, text: &str| layers.settings.get_str(name) == Some(text);
    if is("__role", "master") || is("__cli", "salt-minion") {
        warn_of_those_without_effect(layers);
    }
    for name in IGNORED {
        if layers.flag(name) {
            layers.warn(format!("the setting `{name}` is ignored: Brine loads no such modules"));
        }
    }
    let backends: OneOrMany<String> = layers.get("fileserver_backend")?;
    match backends
        .iter()
        .find(|backend| masterless && !matches!(backend.as_str(), "roots" | "git" | "gitfs"))
    {
        Some(backend) => {
            let problem = error!("Brine does not support the file server backend `{backend}`");
            Err(layers.blame("fileserver_backend", problem))
        }
        None => Ok(()),
    }
}

fn warn_of_those_without_effect(layers: &mut Layers) {
    let defaults = defaults::minion();
    let is_chosen = |name: &Value, value: &Value| match defaults.get(name) {
        Some(Value::Bool(true)) => !value.is_truthy(),
        default => value.is_truthy() && default != Some(value),
    };
    let chosen = layers.settings.iter().filter(|(name, value)| is_chosen(name, value));
    for name in chosen.filter_map(|(name, _)| name.as_str()) {
        let fits = |names: &str| names.split(' ').any(|pattern| glob::matches(pattern, name));
        if let Some((reason, _)) = WITHOUT_EFFECT.iter().find(|(_, names)| fits(names)) {
            layers.warnings.push(format!("the setting `{name}` has no effect: {reason}"));
        }
    }
}
