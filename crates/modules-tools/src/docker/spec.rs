//! From the options of a container to the request that makes it.

use brine_function::did_you_mean;
use brine_function::prelude::*;

use super::engine::Fields;
use super::forms::{self, Form};

/// An option's names, the field of the request that it sets, and how it is written.
pub type Row = (&'static str, &'static str, Form);

const CONTAINER: &[Row] = &[
    ("command cmd", "Cmd", forms::command),
    ("detach", "Detach", forms::flag),
    ("domainname", "Domainname", forms::text),
    ("entrypoint", "Entrypoint", forms::command),
    ("environment env", "Env", forms::environment),
    ("healthcheck", "Healthcheck", forms::healthcheck),
    ("hostname", "Hostname", forms::text),
    ("labels label", "Labels", forms::settings),
    ("mac_address", "MacAddress", forms::text),
    ("network_disabled", "NetworkDisabled", forms::flag),
    ("networking_config", "NetworkingConfig", forms::as_given),
    ("platform", "Platform", forms::text),
    ("ports expose", "ExposedPorts", forms::exposed_ports),
    ("stdin_open interactive", "OpenStdin", forms::flag),
    ("stop_signal", "StopSignal", forms::text),
    ("stop_timeout", "StopTimeout", forms::integer),
    ("tty", "Tty", forms::flag),
    ("user", "User", forms::text),
    ("volumes volume", "Volumes", forms::volumes),
    ("working_dir workdir", "WorkingDir", forms::text),
    ("auto_remove rm", "HostConfig.AutoRemove", forms::flag),
    ("binds", "HostConfig.Binds", forms::binds),
    ("blkio_weight", "HostConfig.BlkioWeight", forms::integer),
    ("blkio_weight_device", "HostConfig.BlkioWeightDevice", forms::device_weights),
    ("cap_add", "HostConfig.CapAdd", forms::texts),
    ("cap_drop", "HostConfig.CapDrop", forms::texts),
    ("cgroup_parent", "HostConfig.CgroupParent", forms::text),
    ("cgroupns", "HostConfig.CgroupnsMode", forms::text),
    ("cpu_period", "HostConfig.CpuPeriod", forms::integer),
    ("cpu_quota", "HostConfig.CpuQuota", forms::integer),
    ("cpu_rt_period", "HostConfig.CpuRealtimePeriod", forms::integer),
    ("cpu_rt_runtime", "HostConfig.CpuRealtimeRuntime", forms::integer),
    ("cpu_shares", "HostConfig.CpuShares", forms::integer),
    ("cpuset_cpus cpuset", "HostConfig.CpusetCpus", forms::text),
    ("cpuset_mems", "HostConfig.CpusetMems", forms::text),
    ("device_cgroup_rules", "HostConfig.DeviceCgroupRules", forms::texts),
    ("device_read_bps", "HostConfig.BlkioDeviceReadBps", forms::device_rates),
    ("device_read_iops", "HostConfig.BlkioDeviceReadIOps", forms::device_rates),
    ("device_requests", "HostConfig.DeviceRequests", device_requests),
    ("device_write_bps", "HostConfig.BlkioDeviceWriteBps", forms::device_rates),
    ("device_write_iops", "HostConfig.BlkioDeviceWriteIOps", forms::device_rates),
    ("devices", "HostConfig.Devices", forms::devices),
    ("dns", "HostConfig.Dns", forms::texts),
    ("dns_opt dns_option", "HostConfig.DnsOptions", forms::texts),
    ("dns_search", "HostConfig.DnsSearch", forms::texts),
    ("extra_hosts", "HostConfig.ExtraHosts", forms::colon_pairs),
    ("group_add", "HostConfig.GroupAdd", forms::texts),
    ("init", "HostConfig.Init", forms::flag),
    ("ipc_mode ipc", "HostConfig.IpcMode", forms::text),
    ("isolation", "HostConfig.Isolation", forms::text),
    ("kernel_memory", "HostConfig.KernelMemory", forms::bytes),
    ("links", "HostConfig.Links", forms::colon_pairs),
    ("log_driver", "HostConfig.LogConfig.Type", forms::text),
    ("log_opt", "HostConfig.LogConfig.Config", forms::settings),
    ("log_config", "HostConfig.LogConfig", forms::capitalized_keys),
    ("mem_limit memory", "HostConfig.Memory", forms::bytes),
    ("mem_reservation", "HostConfig.MemoryReservation", forms::bytes),
    ("mem_swappiness", "HostConfig.MemorySwappiness", forms::integer),
    ("memswap_limit memory_swap", "HostConfig.MemorySwap", forms::bytes),
    ("mounts", "HostConfig.Mounts", forms::as_given),
    ("nano_cpus", "HostConfig.NanoCpus", forms::integer),
    ("network_mode", "HostConfig.NetworkMode", forms::text),
    ("oom_kill_disable", "HostConfig.OomKillDisable", forms::flag),
    ("oom_score_adj", "HostConfig.OomScoreAdj", forms::integer),
    ("pid_mode", "HostConfig.PidMode", forms::text),
    ("pids_limit", "HostConfig.PidsLimit", forms::integer),
    ("port_bindings publish", "HostConfig.PortBindings", forms::port_bindings),
    ("privileged", "HostConfig.Privileged", forms::flag),
    ("publish_all_ports publish_all", "HostConfig.PublishAllPorts", forms::flag),
    ("read_only", "HostConfig.ReadonlyRootfs", forms::flag),
    ("restart_policy restart", "HostConfig.RestartPolicy", forms::restart_policy),
    ("runtime", "HostConfig.Runtime", forms::text),
    ("security_opt security_opts", "HostConfig.SecurityOpt", forms::texts),
    ("shm_size", "HostConfig.ShmSize", forms::bytes),
    ("storage_opt", "HostConfig.StorageOpt", forms::settings),
    ("sysctls sysctl", "HostConfig.Sysctls", forms::settings),
    ("tmpfs", "HostConfig.Tmpfs", forms::tmpfs),
    ("ulimits ulimit", "HostConfig.Ulimits", forms::ulimits),
    ("userns_mode user_ns_mode", "HostConfig.UsernsMode", forms::text),
    ("uts_mode", "HostConfig.UTSMode", forms::text),
    ("volume_driver", "HostConfig.VolumeDriver", forms::text),
    ("volumes_from", "HostConfig.VolumesFrom", forms::texts),
    ("host_config", "HostConfig", forms::as_given),
];

const ENDPOINT: &[Row] = &[
    ("aliases", "Aliases", forms::texts),
    ("driver_opt", "DriverOpts", forms::settings),
    ("ipv4_address", "IPAMConfig.IPv4Address", forms::text),
    ("ipv6_address", "IPAMConfig.IPv6Address", forms::text),
    ("link_local_ips", "IPAMConfig.LinkLocalIPs", forms::texts),
    ("links", "Links", forms::colon_pairs),
    ("mac_address", "MacAddress", forms::text),
];

fn device_requests(value: &Value) -> Result<Value> {
    Ok(forms::items(value)?.iter().map(forms::capitalized_keys).collect::<Result<List>>()?.into())
}

#[derive(Args, Default)]
pub struct Translation {
    /// Options to take just as they are written: `binds` then adds no volumes, and `port_bindings`
    /// exposes no ports. True means all.
    #[arg(keyword, default)]
    skip_translate: Value,
    /// Lets an option's main name win when another of its names is given too.
    #[arg(keyword)]
    ignore_collisions: bool,
    /// Has no effect, since the engine checks addresses.
    #[arg(keyword, name = "validate_ip_addrs")]
    _validate_ip_addrs: bool,
}

impl Translation {
    /// Gives the request, and why each option that is left over is unknown.
    pub fn request(&self, rows: &[Row], options: &Map) -> Result<(Map, Vec<String>)> {
        let mut request = Map::new();
        for (names, field, form) in rows {
            let mut given = (names.split(' ')).filter_map(|name| {
                Some((name, options.get(name).filter(|value| !value.is_null())?))
            });
            let Some((name, value)) = given.next() else { continue };
            if let Some((other, _)) = given.next().filter(|_| !self.ignore_collisions) {
                bail!("`{name}` and `{other}` are the same option");
            }
            let value = form(value).explain(|| format!("argument `{name}`"))?;
            let (parents, key) = field.rsplit_once('.').unwrap_or(("", field));
            let parent =
                parents.split_terminator('.').fold(&mut request, |map, key| map.child(key));
            match value {
                Value::Map(fields) => parent.child(key).extend(fields),
                other => drop(parent.insert(key, other)),
            }
        }
        let known = || rows.iter().flat_map(|row| row.0.split(' '));
        let unknown = (options.keys().map(Value::to_text))
            .filter(|name| !name.starts_with("__") && !known().any(|known| known == name))
            .map(|name| format!("unknown argument `{name}`{}", did_you_mean(&name, known())));
        Ok((request, unknown.collect()))
    }

    pub fn strict_request(&self, rows: &[Row], options: &Map) -> Result<Map> {
        match self.request(rows, options)? {
            (request, unknown) if unknown.is_empty() => Ok(request),
            (_, unknown) => bail!("{}", unknown.join("; ")),
        }
    }

    fn skips(&self, names: [&str; 3]) -> bool {
        let skipped = self.skip_translate.parse::<crate::arguments::Commas>().unwrap_or_default();
        self.skip_translate.as_bool() == Some(true)
            || skipped.iter().any(|name| names.contains(&&**name))
    }
}

pub fn endpoint(options: &Map) -> Result<Map> {
    Translation::default().strict_request(ENDPOINT, options)
}

#[derive(Args)]
pub struct Options {
    /// The networks to be on, and on no other: names, or mappings of a name to its `aliases`,
    /// `links`, `ipv4_address`, `ipv6_address` and `link_local_ips`.
    #[arg(keyword)]
    networks: Option<Value>,
    #[arg(flatten)]
    translation: Translation,
    /// The container's settings: `command`, `environment`, `binds`, `port_bindings`, `restart_policy`,
    /// `user`, `labels`, `cap_add`, `mem_limit`, `healthcheck` and the rest of Salt's.
    #[arg(extra)]
    settings: Map,
}

/// A container to be made.
pub struct Spec {
    pub request: Map,
    pub platform: Option<Value>,
    /// Each network's endpoint, if the networks are named.
    pub networks: Option<Map>,
    pub warnings: Vec<String>,
}

impl Options {
    pub fn spec(&self, image: &str) -> Result<Spec> {
        let (mut request, warnings) = self.translation.request(CONTAINER, &self.settings)?;
        let given = Value::from(request.clone());
        request.insert("Image", image);
        // These are what Salt's client library sends, so that Salt's containers compare equal.
        let attaches = !request.remove("Detach").is_some_and(|detach| detach.is_truthy());
        let reads = attaches && given.at("OpenStdin").is_truthy();
        request.extend([("AttachStdout", attaches), ("AttachStderr", attaches)]);
        request.extend([("AttachStdin", reads), ("StdinOnce", reads)]);
        request.child("HostConfig").entry("NetworkMode").or_insert_with(|| "default".into());
        if !self.translation.skips(["binds", "volume", "volumes"]) {
            for path in given
                .items("HostConfig.Binds")
                .iter()
                .filter_map(|bind| bind.as_str()?.split(':').nth(1))
            {
                request.child("Volumes").insert(path, Map::new());
            }
        }
        if !self.translation.skips(["port_bindings", "expose", "ports"]) {
            for port in given.mapping("HostConfig.PortBindings").keys() {
                request.child("ExposedPorts").insert(port, Map::new());
            }
        }
        let networks =
            self.networks.as_ref().map(endpoints).transpose().explain(|| "argument `networks`")?;
        let mode = given.text("HostConfig.NetworkMode");
        if let Some(endpoint) = networks.as_ref().and_then(|networks| networks.get(mode)) {
            request.child("NetworkingConfig").child("EndpointsConfig").insert(mode, endpoint);
        }
        Ok(Spec { platform: request.remove("Platform"), request, networks, warnings })
    }
}

fn endpoints(networks: &Value) -> Result<Map> {
    let entry = |(name, options): (String, Value)| -> Result<(String, Map)> {
        Ok((name, endpoint(&forms::pairs(&options, '=')?.into_iter().collect())?))
    };
    forms::pairs(networks, '=')?.into_iter().map(entry).collect()
}
