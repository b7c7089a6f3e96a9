//! Settings that Salt honours and Brine does not.

use brine_diagnostic::{Result, error};
use brine_value::OneOrMany;

use crate::Layers;

/// Ignoring one of these would change what a run does, or weaken security.
const REFUSED: &[&str] = &[
    "disable_modules",
    "fips_mode",
    "snapper_states",
    "sudo_user",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// These only add Python code. Whatever needs that code fails by itself, and says so.
const IGNORED: &[&str] = &["outputter_dirs", "render_dirs"];

pub fn check(layers: &mut Layers, masterless: bool) -> Result<()> {
    let serving_only = masterless.then_some(&"master_tops");
    if let Some(name) = REFUSED.iter().chain(serving_only).find(|name| layers.flag(name)) {
        return Err(layers.blame(name, error!("Brine does not support the setting `{name}`")));
    }
    for name in IGNORED {
        if layers.flag(name) {
            layers.warn(format!("the setting `{name}` is ignored: Brine loads no such modules"));
        }
    }
    let backends: OneOrMany<String> = layers.get("fileserver_backend")?;
    match backends.iter().find(|backend| masterless && !matches!(backend.as_str(), "roots" | "git" | "gitfs")) {
        Some(backend) => {
            let problem = error!("Brine does not support the file server backend `{backend}`");
            Err(layers.blame("fileserver_backend", problem))
        }
        None => Ok(()),
    }
}
