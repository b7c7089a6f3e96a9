//! Refreshing what a job has read, and looking for Python extensions that Brine cannot load.

use brine_function::prelude::*;
use brine_function::{Function, Module, State};

pub const MODULE: Module = Module {
    name: "saltutil",
    doc: "Refreshing the minion's grains, pillar and caches.",
    functions: &[
        CLEAR_CACHE,
        LIST_EXTMODS,
        REFRESH_GRAINS,
        REFRESH_MODULES,
        REFRESH_PILLAR,
        SYNC_ALL,
    ],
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
    cx.grains().refresh();
    if with_pillar {
        cx.scope().pillar.forget();
    }
    true
}

/// Compiles the pillar again, and tells whether that went without errors.
#[function]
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
    cx.scope().pillar.forget();
    cx.pillar().errors.is_empty()
}

/// Forgets what was read from the machine. The functions themselves are built in, and need no reloading.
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
    Ok(true)
}

/// Returns the Python extensions in use, which are none.
#[function]
pub fn list_extmods() -> Map {
    Map::new()
}

#[derive(Args)]
pub struct Syncing {
    /// The environments to look in, as a list or with commas; all by default.
    saltenv: OneOrMany<String>,
    /// Whether to gather the grains and compile the pillar again.
    #[arg(default = true)]
    refresh: bool,
    /// Has no effect, since no extension is loaded.
    #[arg(name = "extmod_whitelist")]
    _whitelist: Option<Value>,
    /// Has no effect, since no extension is loaded.
    #[arg(name = "extmod_blacklist")]
    _blacklist: Option<Value>,
    /// Has no effect: no pillar is cached.
    #[arg(name = "clean_pillar_cache")]
    _clean_pillar_cache: bool,
}

/// Warns of the Python extensions in the state tree, which Brine does not load.
#[function]
pub fn sync_all(cx: &Context, #[arg(flatten)] sync: Syncing) -> Result<Map> {
    KINDS.iter().map(|kind| Ok((kind, sync.run(cx, kind)?))).collect()
}

impl Syncing {
    /// Returns what was loaded, which is nothing.
    fn run(&self, cx: &Context, kind: &str) -> Result<List> {
        let environments =
            if self.saltenv.is_empty() { &cx.files().environments(cx)? } else { &self.saltenv.0 };
        for saltenv in environments.iter().flat_map(|names| names.split(',')) {
            let listing = cx.files().list(cx, saltenv, &format!("_{kind}/"))?;
            for path in listing.files.iter().filter(|path| path.ends_with(".py")) {
                tracing::warn!(
                    "salt://{path} in `{saltenv}` is not loaded: Brine does not support Python extensions"
                );
            }
        }
        if self.refresh && matches!(kind, "grains" | "pillar") {
            refresh_grains(cx, true);
        }
        Ok(List::new())
    }

    fn plan(self, kinds: &'static [&'static str]) -> Plan {
        Plan::change("The extensions would be looked for", Map::new(), move |cx, outcome| {
            kinds.iter().try_for_each(|kind| self.run(cx, kind).map(drop))?;
            outcome.say("Nothing to sync: Brine loads no Python extensions");
            Ok(())
        })
    }
}

/// Warns of the Python extensions in the state tree, which Brine does not load.
#[state(name = "sync_all")]
pub fn all_synced(_cx: &Context, #[arg(flatten)] sync: Syncing) -> Plan {
    sync.plan(KINDS)
}

/// Declares `sync_KIND`, as a function and as a state, for each kind of extension.
macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        const KINDS: &[&str] = &[$(stringify!($kind)),*];
        const FUNCTIONS: &[Function] = &[$($kind::CALL),*];
        const STATES: &[State] = &[ALL_SYNCED, $($kind::SYNCED),*];

        $(mod $kind {
            use super::*;

            /// Warns of the Python extensions of this kind in the state tree, which Brine does not load.
            #[function(name = $name)]
            pub fn call(cx: &Context, #[arg(flatten)] sync: Syncing) -> Result<List> {
                sync.run(cx, stringify!($kind))
            }

            /// Warns of the Python extensions of this kind in the state tree, which Brine does not load.
            #[state(name = $name)]
            pub fn synced(_cx: &Context, #[arg(flatten)] sync: Syncing) -> Plan {
                sync.plan(&[stringify!($kind)])
            }
        })*
    };
}

pub const SYNC_MODULE: Module = Module { functions: FUNCTIONS, states: STATES, ..MODULE };

kinds! {
    beacons "sync_beacons",
    clouds "sync_clouds",
    engines "sync_engines",
    executors "sync_executors",
    grains "sync_grains",
    log_handlers "sync_log_handlers",
    matchers "sync_matchers",
    modules "sync_modules",
    output "sync_output",
    pillar "sync_pillar",
    proxymodules "sync_proxymodules",
    renderers "sync_renderers",
    resources "sync_resources",
    returners "sync_returners",
    sdb "sync_sdb",
    serializers "sync_serializers",
    states "sync_states",
    thorium "sync_thorium",
    tops "sync_tops",
    utils "sync_utils",
    wrapper "sync_wrapper",
}
