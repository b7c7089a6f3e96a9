//! Refreshing what a job has read.

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::Refresh;

pub const MODULE: Module = Module {
    name: "saltutil",
    doc: "Refreshing the minion's grains, pillar and caches.",
    functions: &[CLEAR_CACHE, REFRESH_GRAINS, REFRESH_MODULES, REFRESH_PILLAR],
    states: &[],
};

/// Gathers the grains again.
#[function(lenient)]
pub fn refresh_grains(
    cx: &Context,
    /// Whether to compile the pillar again too.
    #[arg(keyword, name = "refresh_pillar", default = true)]
    with_pillar: bool,
) -> bool {
    cx.refresh(Refresh { grains: true, pillar: with_pillar });
    true
}

/// Gathers the grains and compiles the pillar again, and tells whether that went without errors.
#[function(alias = "pillar_refresh")]
pub fn refresh_pillar(
    cx: &Context,
    /// Has no effect: the call always waits.
    #[arg(name = "wait")]
    _wait: bool,
    /// Has no effect: the call always waits.
    #[arg(name = "timeout")]
    _timeout: Option<f64>,
    /// Has no effect: no pillar is cached.
    #[arg(name = "clean_cache", default = true)]
    _clean_cache: bool,
) -> bool {
    cx.refresh(Refresh { grains: true, pillar: true });
    cx.pillar().errors.is_empty()
}

/// Forgets what was read from the machine, and reads users' Python modules again.
#[function(lenient, alias = "refresh_matchers")]
pub fn refresh_modules(cx: &Context) -> bool {
    crate::sys::reload_modules(cx)
}

/// Removes the cached and downloaded files. Backups, locks and the `data` store stay.
#[function]
pub fn clear_cache(cx: &Context) -> Result<bool> {
    for folder in ["extmods", "extrn_files", "file_lists", "files", "localfiles"] {
        brine_host::fs::remove_tree(&cx.config().cachedir.join(folder))?;
    }
    cx.registry().reload();
    Ok(true)
}
