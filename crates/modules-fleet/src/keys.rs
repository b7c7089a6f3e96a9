//! This minion's keys.

use std::path::PathBuf;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

use crate::{daemon, jobs, required_master};

pub const MODULE: Module = Module {
    name: "key",
    doc: "The fingerprints of this minion's keys.",
    functions: &[FINGER, FINGER_MASTER],
    states: &[],
};

pub const SALTUTIL_MODULE: Module =
    Module { functions: &[REGEN_KEYS, REVOKE_AUTH], ..jobs::MODULE };

#[derive(Args)]
pub struct Hashing {
    /// The hash; the configured one by default.
    hash_type: Option<Algorithm>,
}

impl Hashing {
    fn fingerprint(&self, cx: &Context, file: &str) -> Result<String> {
        let algorithm =
            self.hash_type.map_or_else(|| Algorithm::named(&cx.config().hash_type), Ok)?;
        Ok(daemon(cx)?.key_fingerprint(file, algorithm)?.unwrap_or_default())
    }
}

/// Returns the fingerprint of this minion's key, or nothing if it has none yet.
#[function]
pub fn finger(cx: &Context, #[arg(flatten)] hashing: Hashing) -> Result<String> {
    hashing.fingerprint(cx, "minion.pub")
}

/// Returns the fingerprint of the master's key as this minion has it, or nothing if it has met no master.
#[function]
pub fn finger_master(cx: &Context, #[arg(flatten)] hashing: Hashing) -> Result<String> {
    hashing.fingerprint(cx, "minion_master.pub")
}

/// Removes this minion's key pair and its copy of the master's key. Its next sign-in makes a new pair.
#[function]
pub fn regen_keys(cx: &Context) -> Result<()> {
    let folder: PathBuf =
        cx.config().setting("pki_dir")?.explain(|| "the setting `pki_dir` is empty")?;
    for file in ["minion.pem", "minion.pub", "minion_master.pub"] {
        brine_host::fs::remove_tree(&folder.join(file))?;
    }
    Ok(())
}

/// Has the masters delete this minion's key.
#[function]
pub fn revoke_auth(
    cx: &Context,
    /// Whether the master keeps this minion's grains, pillar and mine.
    preserve_minion_cache: bool,
) -> Result<bool> {
    let fields = map! { "preserve_minion_cache" => preserve_minion_cache };
    required_master(cx)?.tell_all("revoke_auth", fields).map(|()| true)
}
