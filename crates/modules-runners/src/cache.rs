//! What the master remembers of its minions.

use brine_client::Client;
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::FleetTarget;
use brine_names::MinionId;
use brine_store::{Batch, Store};

use crate::Targeted;

pub const MODULE: Module = Module {
    name: "cache",
    doc: "The grains, pillar and mine that the master holds for each minion.",
    functions: &[
        CLEAR_ALL,
        CLEAR_GRAINS,
        CLEAR_MINE,
        CLEAR_MINE_FUNC,
        CLEAR_PILLAR,
        GRAINS,
        MINE,
        PILLAR,
    ],
    states: &[],
};

/// Returns the grains that each minion last reported.
#[function(lenient)]
pub fn grains(cx: &Context, #[arg(flatten)] minions: Targeted) -> Result<Map> {
    read_or_ask(cx, &minions.target(), Store::grains, |minion| minion.grains().all())
}

/// Returns the pillar that each minion was last given.
#[function(lenient)]
pub fn pillar(cx: &Context, #[arg(flatten)] minions: Targeted) -> Result<Map> {
    read_or_ask(cx, &minions.target(), Store::pillar, |minion| minion.pillar().data.clone())
}

/// Returns each minion's mine.
#[function(lenient)]
pub fn mine(cx: &Context, #[arg(flatten)] minions: Targeted) -> Result<Map> {
    read(cx, &minions.target(), |store, id| store.mine_of(id).map(Some))
}

#[derive(Args)]
pub struct Clearing {
    /// The minions. With none, nothing is cleared and the result is false.
    tgt: Option<Value>,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: String,
}

/// Forgets minions' grains until they next fetch their pillar.
#[function]
pub fn clear_grains(cx: &Context, #[arg(flatten)] minions: Clearing) -> Result<bool> {
    minions.clear(cx, |batch, id| batch.set_grains(id, None))
}

/// Forgets minions' pillar until they next fetch it.
#[function]
pub fn clear_pillar(cx: &Context, #[arg(flatten)] minions: Clearing) -> Result<bool> {
    minions.clear(cx, |batch, id| batch.set_pillar(id, None))
}

/// Empties minions' mines.
#[function]
pub fn clear_mine(cx: &Context, #[arg(flatten)] minions: Clearing) -> Result<bool> {
    minions.clear(cx, |batch, id| batch.clear_mine(id, None))
}

/// Removes one entry from minions' mines.
#[function]
pub fn clear_mine_func(
    cx: &Context,
    #[arg(flatten)] minions: Clearing,
    /// The entry's name.
    clear_mine_func_flag: String,
) -> Result<bool> {
    minions.clear(cx, |batch, id| batch.clear_mine(id, Some(&clear_mine_func_flag)))
}

/// Forgets minions' grains, pillar and mines.
#[function]
pub fn clear_all(cx: &Context, #[arg(flatten)] minions: Clearing) -> Result<bool> {
    minions.clear(cx, |batch, id| {
        batch.set_grains(id, None)?;
        batch.set_pillar(id, None)?;
        batch.clear_mine(id, None)
    })
}

impl Clearing {
    fn clear(
        self,
        cx: &Context,
        clear: impl Fn(&Batch<'_>, &MinionId) -> Result<()>,
    ) -> Result<bool> {
        let Some(expression) = self.tgt else { return Ok(false) };
        let client = Client::of(cx)?;
        let store = client.store()?;
        let minions = client.select(&store, &FleetTarget::new(expression, &self.tgt_type))?;
        store.write(|batch| minions.iter().try_for_each(|id| clear(batch, id))).map(|()| true)
    }
}

/// A masterless machine stores nothing about itself, and is asked instead.
fn read_or_ask(
    cx: &Context,
    target: &FleetTarget,
    stored: fn(&Store, &MinionId) -> Result<Option<Map>>,
    own: fn(&Context) -> Map,
) -> Result<Map> {
    let client = Client::of(cx)?;
    if client.loopback_id().is_none() {
        return read(cx, target, stored);
    }
    let minion = client.daemon_context()?;
    Ok(cx.fleet()?.matching(target)?.into_iter().map(|id| (id, own(&minion))).collect())
}

pub fn read(
    cx: &Context,
    target: &FleetTarget,
    part: fn(&Store, &MinionId) -> Result<Option<Map>>,
) -> Result<Map> {
    let client = Client::of(cx)?;
    let store = client.store()?;
    client
        .select(&store, target)?
        .iter()
        .map(|id| Ok((id, part(&store, id)?.unwrap_or_default())))
        .collect()
}
