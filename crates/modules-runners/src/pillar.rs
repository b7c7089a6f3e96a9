//! Minions' pillar, compiled on the master without asking them.

use std::sync::Arc;

use brine_client::Client;
use brine_files::Roots;
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FileSource, FleetTarget, Pillar, PillarCell, PillarRequest};
use brine_names::MinionId;
use brine_store::Store;
use brine_top::Tree;
use brine_value::merge::{self, Lists};

pub const MODULE: Module = Module {
    name: "pillar",
    doc: "The pillar that a minion would get.",
    functions: &[CLEAR_PILLAR_CACHE, SHOW_PILLAR, SHOW_PILLAR_CACHE, SHOW_TOP],
    states: &[],
};

/// Compiles a minion's pillar from the grains that it last reported.
#[function]
pub fn show_pillar(
    cx: &Context,
    /// The minion's id, which need not exist.
    #[arg(default = "*")]
    minion: String,
    /// The state environment.
    #[arg(keyword, default = "base")]
    saltenv: Str,
    /// The one pillar environment to use.
    #[arg(keyword)]
    pillarenv: Option<Str>,
    /// Grains to add or replace.
    #[arg(extra)]
    grains: Map,
) -> Result<Reply> {
    let request = PillarRequest { saltenv: Some(saltenv), pillarenv, overrides: Map::new() };
    let pillar = context_of(cx, &minion, grains)?.compile_pillar(&request);
    Ok(Reply::new(pillar.data).with_retcode((!pillar.errors.is_empty()).into()))
}

/// Returns the pillar's top files, rendered for a minion and merged.
#[function]
pub fn show_top(
    cx: &Context,
    /// The minion's id.
    #[arg(default = "*")]
    minion: String,
    /// The environment that `__env__` in the roots stands for.
    #[arg(default = "base")]
    saltenv: String,
) -> Result<Map> {
    let cx = context_of(cx, &minion, Map::new())?
        .scoped(|scope| scope.pillar = PillarCell::holding(Pillar::default()));
    let roots = &cx.config().pillar_roots;
    let files: Arc<dyn FileSource> = Arc::new(Roots::new(roots.clone()));
    let mut top = Map::new();
    for name in roots.environments() {
        let tree = Tree::of_pillar(&cx, &files, if name == "__env__" { &saltenv } else { name });
        if let Some(file) = tree.read(&cx.config().top.path)? {
            let sections: Option<Map> = tree.render(&file, None, Map::new())?.value.parse()?;
            merge::recursive(&mut top, &sections.unwrap_or_default(), Lists::extend_if(true));
        }
    }
    Ok(top)
}

/// Returns the pillar that each minion was last given.
#[function]
pub fn show_pillar_cache(
    cx: &Context,
    /// A glob of ids.
    #[arg(default = "*")]
    minion: String,
) -> Result<Map> {
    let mut pillars = crate::cache::read(cx, &FleetTarget::new(minion, "glob"), Store::pillar)?;
    pillars.retain(|_, pillar| pillar.is_truthy());
    Ok(pillars)
}

/// Forgets the pillar that each minion was last given, by which pillar targets are matched.
#[function]
pub fn clear_pillar_cache(
    cx: &Context,
    /// A glob of ids.
    #[arg(default = "*")]
    minion: String,
) -> Result<bool> {
    crate::cache::clear_pillar(cx, Args::from_map(&map! { "tgt" => minion })?)
}

fn context_of(cx: &Context, minion: &str, added: Map) -> Result<Context> {
    let client = Client::of(cx)?;
    let reported = client.store()?.grains(&MinionId::new(minion)?)?;
    let mut grains = reported.unwrap_or_else(|| map! { "id" => minion, "fqdn" => minion });
    grains.extend(added);
    Ok(client.context_for(minion, grains))
}
