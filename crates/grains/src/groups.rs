//! Which grains are gathered together, and by what.

use brine_value::Map;

use crate::network::grains as network;
use crate::{Machine, hardware, os, runtime, storage, system, virtualization};

pub struct Group {
    /// Every grain that `gather` may give.
    pub names: &'static [&'static str],
    pub gather: fn(&Machine) -> Map,
    /// Whether it may run a program or ask a name server, and so deserves a thread.
    pub slow: bool,
}

const fn quick(gather: fn(&Machine) -> Map, names: &'static [&'static str]) -> Group {
    Group { names, gather, slow: false }
}

const fn slow(gather: fn(&Machine) -> Map, names: &'static [&'static str]) -> Group {
    Group { names, gather, slow: true }
}

#[rustfmt::skip]
pub static GROUPS: &[Group] = &[
    quick(runtime::settings, &["id", "master", "server_id", "append_domain", "opts"]),
    quick(os::distribution, &[
        "os", "os_family", "oscodename", "osfullname", "osrelease", "osrelease_info", "osmajorrelease", "osfinger",
        "lsb_distrib_id", "lsb_distrib_release", "lsb_distrib_codename", "lsb_distrib_description",
    ]),
    quick(os::architecture, &["osarch"]),
    quick(system::kernel, &["kernel", "nodename", "localhost", "kernelrelease", "kernelversion", "cpuarch"]),
    quick(system::kernel_parameters, &["kernelparams"]),
    quick(system::init, &["init"]),
    slow(system::systemd, &["systemd"]),
    quick(system::selinux, &["selinux"]),
    quick(system::machine_id, &["machine_id"]),
    quick(system::transactional, &["transactional"]),
    quick(hardware::processors, &["num_cpus", "cpu_model", "cpu_flags"]),
    quick(hardware::memory, &["mem_total", "swap_total"]),
    slow(hardware::graphics, &["num_gpus", "gpus"]),
    quick(hardware::firmware, &[
        "biosversion", "biosvendor", "biosreleasedate", "boardname", "productname", "manufacturer", "uuid",
        "serialnumber",
    ]),
    quick(hardware::efi, &["efi", "efi-secure-boot"]),
    slow(virtualization::gather, &[
        "virtual", "virtual_subtype", "virtual_hv_version", "virtual_hv_version_info", "virtual_hv_features",
        "virtual_hv_features_list",
    ]),
    quick(system::ps, &["ps"]),
    quick(storage::disks, &["disks", "ssds", "mdadm", "fibre_channel_host"]),
    slow(storage::logical_volumes, &["lvm"]),
    quick(network::addresses, &[
        "hwaddr_interfaces", "ip_interfaces", "ip4_interfaces", "ip6_interfaces", "ipv4", "ipv6",
    ]),
    quick(network::gateways, &["ip_gw", "ip4_gw", "ip6_gw"]),
    quick(network::resolver, &["dns"]),
    slow(network::host_names, &["fqdn", "host", "domain"]),
    slow(network::fqdn_ip4, &["fqdn_ip4"]),
    slow(network::fqdn_ip6, &["fqdn_ip6"]),
    slow(network::reverse_names, &["fqdns"]),
    quick(runtime::versions, &["saltversion", "saltversioninfo", "brineversion", "zmqversion", "package", "ca_truststore"]),
    quick(runtime::process, &["cwd", "path", "systempath", "shell", "pid", "uid", "gid", "saltpath"]),
    quick(runtime::account, &["username", "groupname"]),
    quick(runtime::locale, &["locale_info"]),
    quick(runtime::python, &["pythonexecutable", "pythonversion", "pythonpath"]),
];
