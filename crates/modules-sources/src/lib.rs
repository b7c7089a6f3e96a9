//! etcd, sdb and gpg as functions and states.

use brine_function::Module;

pub static MODULES: &[Module] = &[];
