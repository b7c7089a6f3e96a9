//! Settings of the machine: cron, kernel, mounts, time, locale, ACLs, SSH keys, SELinux and Apache.

use brine_function::Module;

pub static MODULES: &[Module] = &[];
