//! Settings of the machine: cron, kernel, mounts, time, locale, ACLs, SSH keys, SELinux and Apache.

mod acl;
mod apache;
mod blockdev;
mod cron;
mod kmod;
mod locale;
mod machine;
mod mount;
mod selinux;
mod ssh;
mod sysctl;
mod timezone;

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
    cron::MODULE,
    kmod::MODULE,
    locale::MODULE,
    mount::MODULE,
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
    timezone::MODULE,
];
