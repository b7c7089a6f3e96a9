//! Settings of the machine: cron, kernel, storage, network, time, locale, ACLs, SSH keys, SELinux, logs and Apache.

mod acl;
mod apache;
mod blockdev;
mod checks;
mod cron;
mod htpasswd;
mod kmod;
mod locale;
mod logrotate;
mod lvm;
mod machine;
mod mount;
mod network;
mod partition;
mod selinux;
mod ssh;
mod sysctl;
mod sysfs;
mod timezone;
mod xfs;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    acl::MODULE,
    apache::CONFIG,
    apache::CONF_STATES,
    apache::MODULE_STATES,
    apache::PARTS,
    apache::SERVER,
    apache::SITE_STATES,
    blockdev::MODULE,
    checks::DISK,
    checks::LOOP,
    checks::PROCESSES,
    checks::STATUS,
    cron::MODULE,
    htpasswd::APACHE,
    htpasswd::MODULE,
    kmod::MODULE,
    locale::MODULE,
    logrotate::MODULE,
    lvm::MODULE,
    mount::MODULE,
    network::FUNCTIONS,
    network::STATES,
    partition::MODULE,
    selinux::BOOLEANS,
    selinux::FILES,
    selinux::MODE,
    selinux::MODULES,
    selinux::PORTS,
    ssh::AUTH_FUNCTIONS,
    ssh::AUTH_STATES,
    ssh::HOST_FUNCTIONS,
    ssh::HOST_STATES,
    ssh::KEY_FUNCTIONS,
    sysctl::MODULE,
    sysfs::MODULE,
    timezone::MODULE,
    xfs::MODULE,
];
