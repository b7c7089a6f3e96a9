//! A minion's `saltutil.sync_*` functions and states.

use std::collections::BTreeSet;
use std::path::Path;

use brine_function::prelude::*;
use brine_function::{Function, Module, State};
use brine_top::StateTop;

use super::{Selection, entries, sync};
use crate::folders;

pub const MODULE: Module = Module {
    name: "saltutil",
    doc: "Fetching users' own Python modules from the file server.",
    functions: FUNCTIONS,
    states: STATES,
};

/// What a master would use instead.
const MASTERLESS_ONLY: [&str; 3] = ["pillar", "tops", "wrapper"];

#[derive(Args)]
pub struct Syncing {
    /// The environments to take modules from, as a list or with commas. The default is those in
    /// which the top file gives this minion anything, or else `base`.
    saltenv: OneOrMany<String>,
    /// After syncing grains or pillar modules, gather the grains and compile the pillar again.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)]
    selection: Selection,
    /// Has no effect: no pillar is cached.
    #[arg(name = "clean_pillar_cache")]
    _clean_pillar_cache: bool,
}

/// Fetches modules of every kind, and returns those that are new or changed.
#[function]
pub fn sync_all(cx: &Context, #[arg(flatten)] syncing: Syncing) -> Result<Map> {
    let is_used = |kind: &&str| cx.config().masterless || !MASTERLESS_ONLY.contains(kind);
    syncing.run(cx, &KINDS.iter().copied().filter(is_used).collect::<Vec<_>>())
}

/// Fetches modules of every kind.
#[state(name = "sync_all")]
pub fn all_synced(_cx: &Context, #[arg(flatten)] syncing: Syncing) -> Plan {
    plan(move |cx| sync_all(cx, syncing))
}

/// Returns the names of the modules that were fetched, by kind.
#[function]
pub fn list_extmods(cx: &Context) -> Result<Map> {
    let mut all = Map::new();
    for entry in entries(&folders::synced(cx.config())?)? {
        if entry.path().is_dir() {
            let mut names = BTreeSet::new();
            add_stems(&entry.path(), &mut names)?;
            all.insert(&*entry.file_name().to_string_lossy(), names.into_iter().collect::<List>());
        }
    }
    all.sort_keys();
    Ok(all)
}

fn add_stems(folder: &Path, names: &mut BTreeSet<String>) -> Result<()> {
    for entry in entries(folder)? {
        if entry.file_type()?.is_dir() {
            add_stems(&entry.path(), names)?;
        } else {
            names.extend(entry.file_name().to_string_lossy().split('.').next().map(String::from));
        }
    }
    Ok(())
}

impl Syncing {
    fn run(&self, cx: &Context, kinds: &[&str]) -> Result<Map> {
        if !cx.config().masterless && kinds == ["pillar"] {
            bail!("only a masterless minion uses pillar modules; sync them on the master");
        }
        let report = sync(cx, kinds, &self.environments(cx)?, &self.selection)?;
        if self.refresh && kinds.iter().any(|kind| matches!(*kind, "grains" | "pillar")) {
            cx.call("saltutil.refresh_grains", &Arguments::new())?;
        }
        Ok(report)
    }

    fn environments(&self, cx: &Context) -> Result<Vec<String>> {
        if !self.saltenv.is_empty() {
            return Ok(self.saltenv.0.clone());
        }
        let choice = StateTop { saltenv: cx.config().saltenv.as_deref(), ..StateTop::default() };
        let assigned =
            brine_top::state_top(cx, choice).explain(|| "the top file cannot be used")?;
        let used = assigned.iter().filter(|each| !each.entries.is_empty());
        let names: Vec<_> = used.map(|each| each.saltenv.to_string()).collect();
        Ok(if names.is_empty() { vec!["base".into()] } else { names })
    }
}

fn plan(sync: impl FnOnce(&Context) -> Result<Map> + 'static) -> Plan {
    Plan::change("The modules would be synced", Map::new(), move |cx, outcome| {
        outcome.changes = sync(cx)?;
        outcome.changes.retain(|_, names| names.is_truthy());
        outcome.say(if outcome.changes.is_empty() {
            "No module changed"
        } else {
            "Synced modules"
        });
        Ok(())
    })
}

/// Declares `sync_KIND`, as a function and as a state, for each kind of module.
macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        const KINDS: &[&str] = &[$(stringify!($kind)),*];
        const FUNCTIONS: &[Function] = &[LIST_EXTMODS, SYNC_ALL, $($kind::CALL),*];
        const STATES: &[State] = &[ALL_SYNCED, $($kind::SYNCED),*];

        $(mod $kind {
            use super::*;

            /// Fetches the modules of this kind, and returns those that are new or changed.
            #[function(name = $name)]
            pub fn call(cx: &Context, #[arg(flatten)] syncing: Syncing) -> Result<Option<Value>> {
                Ok(syncing.run(cx, &[stringify!($kind)])?.remove(stringify!($kind)))
            }

            /// Fetches the modules of this kind.
            #[state(name = $name)]
            pub fn synced(_cx: &Context, #[arg(flatten)] syncing: Syncing) -> Plan {
                plan(move |cx| syncing.run(cx, &[stringify!($kind)]))
            }
        })*
    };
}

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
