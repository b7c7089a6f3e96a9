//! Functions that read and shape pillar, grains and configuration.

mod config;
mod cp;
mod defaults;
mod grains;
mod hashutil;
mod http;
mod imports;
mod log;
mod lookup;
mod matching;
mod minion;
mod pillar;
mod random;
mod release;
mod saltutil;
mod slsutil;
mod store;
mod sys;

use std::path::Path;

use brine_function::{Context, Explain, Module, Result};
use brine_value::Str;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    config::MODULE,
    cp::MODULE,
    defaults::MODULE,
    grains::MODULE,
    hashutil::MODULE,
    http::MODULE,
    imports::MODULE,
    log::MODULE,
    matching::MODULE,
    minion::MODULE,
    pillar::MODULE,
    random::MODULE,
    release::MODULE,
    saltutil::MODULE,
    slsutil::MODULE,
    store::MODULE,
    sys::MODULE,
];

/// A context for the environment that a `saltenv` argument names, or else for the configured one.
fn in_saltenv(cx: &Context, saltenv: Option<Str>) -> Context {
    let configured = || cx.config().saltenv.clone().unwrap_or("base".into());
    let saltenv = saltenv.filter(|name| !name.is_empty()).unwrap_or_else(configured);
    cx.scoped(|scope| scope.saltenv = Some(saltenv))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).explain(|| format!("cannot read {}", path.display()))
}
