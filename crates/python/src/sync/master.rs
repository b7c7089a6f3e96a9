//! The `saltutil.sync_*` runners, which fetch the modules that a master uses.

use brine_function::prelude::*;
use brine_function::{Function, Module};

use super::{Selection, sync};

pub const MODULE: Module = Module {
    name: "saltutil",
    doc: "Fetching users' own Python modules for the master.",
    functions: FUNCTIONS,
    states: &[],
};

#[derive(Args)]
pub struct Syncing {
    /// The environments to take modules from, as a list or with commas; `base` by default.
    saltenv: OneOrMany<String>,
    #[arg(flatten)]
    selection: Selection,
}

/// Fetches modules of every kind, and returns those that are new or changed.
#[function]
pub fn sync_all(cx: &Context, #[arg(flatten)] syncing: Syncing) -> Result<Map> {
    syncing.run(cx, KINDS)
}

impl Syncing {
    fn run(&self, cx: &Context, kinds: &[&str]) -> Result<Map> {
        let base = ["base".to_owned()];
        let saltenvs = if self.saltenv.is_empty() { &base[..] } else { &self.saltenv.0[..] };
        sync(cx, kinds, saltenvs, &self.selection)
    }
}

/// Declares `sync_KIND` for each kind of module.
macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        const KINDS: &[&str] = &[$(stringify!($kind)),*];
        const FUNCTIONS: &[Function] = &[SYNC_ALL, $($kind::CALL),*];

        $(mod $kind {
            use super::*;

            /// Fetches the modules of this kind, and returns those that are new or changed.
            #[function(name = $name)]
            pub fn call(cx: &Context, #[arg(flatten)] syncing: Syncing) -> Result<Option<Value>> {
                Ok(syncing.run(cx, &[stringify!($kind)])?.remove(stringify!($kind)))
            }
        })*
    };
}

kinds! {
    cache "sync_cache",
    clouds "sync_clouds",
    engines "sync_engines",
    executors "sync_executors",
    fileserver "sync_fileserver",
    grains "sync_grains",
    modules "sync_modules",
    output "sync_output",
    pillar "sync_pillar",
    proxymodules "sync_proxymodules",
    queues "sync_queues",
    renderers "sync_renderers",
    returners "sync_returners",
    roster "sync_roster",
    runners "sync_runners",
    sdb "sync_sdb",
    serializers "sync_serializers",
    states "sync_states",
    thorium "sync_thorium",
    tokens "sync_eauth_tokens",
    tops "sync_tops",
    utils "sync_utils",
    wheel "sync_wheel",
    wrapper "sync_wrapper",
}
