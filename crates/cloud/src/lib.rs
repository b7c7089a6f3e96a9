//! Making machines, and putting a minion on each.
//!
//! A [`Cloud`] turns a profile or a map into [`Machine`]s. [`Cloud::plan`] checks them and finds out which exist,
//! and [`Cloud::create`] has a driver start the others, deploys over SSH, and waits for each minion to answer.

mod bootstrap;
mod catalog;
mod create;
mod deploy;
mod drivers;
mod inventory;
mod map;
mod minion;
mod module;
mod operate;
mod plan;
mod record;
mod runner;
mod settings;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use brine_client::Client;
use brine_diagnostic::{Diagnostic, Result};
use brine_function::Context;
use brine_function::services::Fleet;
use brine_value::{Map, map};

use catalog::Catalog;
pub use catalog::Machine;
pub use drivers::Listing;
pub use inventory::{Detail, Selection};
pub use module::{MODULES, MasterHere};
pub use plan::Plan;
pub use runner::RUNNERS;
use settings::Settings;

/// Hears a machine's name, and what is being done to it.
pub type Progress = fn(&str, &str);

pub struct Cloud {
    cx: Context,
    master: Arc<Client>,
    catalog: Catalog,
    progress: Progress,
    master_is_running: OnceLock<Result<()>>,
}

/// What to show of work on several machines, some of which may have failed.
#[derive(Default)]
pub struct Report {
    pub data: Map,
    pub has_failed: bool,
}

impl Report {
    /// The entry to show for a failure.
    fn failure(&mut self, problem: &Diagnostic) -> Map {
        self.has_failed = true;
        map! { "Error" => problem.to_string() }
    }
}

impl Cloud {
    /// Reads the cloud files beside the master's. `overrides` win over every one of them.
    pub fn load(cx: &Context, overrides: Map, progress: Progress) -> Result<Self> {
        Self::with_pillar(cx, &Map::new(), overrides, progress)
    }

    /// `pillar` may have further `providers` and `profiles`.
    fn with_pillar(cx: &Context, pillar: &Map, overrides: Map, progress: Progress) -> Result<Self> {
        let catalog = Catalog::load(cx.config(), pillar, overrides)?;
        Ok(Self {
            cx: cx.clone(),
            master: Client::of(cx)?,
            catalog,
            progress,
            master_is_running: OnceLock::new(),
        })
    }

    /// Fires `salt/cloud/NAME/STEP`. The work goes on if no master hears it.
    fn announce(&self, name: &str, step: &str, event: &str, details: Map) {
        (self.progress)(name, event);
        let mut data = map! { "event" => event, "name" => name };
        data.extend(details);
        if let Err(problem) = self.master.fire(&format!("salt/cloud/{name}/{step}"), data) {
            tracing::debug!("The event `{step}` of {name} is not fired: {problem}");
        }
    }

    /// Works on each item, side by side if `parallel` is set. The results are in the items' order.
    fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let queue = Mutex::new(items.iter().enumerate());
        let results = Mutex::new(Vec::new());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || {
            while let Some((index, item)) = next() {
                let result = work(item);
                results.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
            }
        };
        thread::scope(|scope| {
            for _ in 1..self.catalog.pool_size.min(items.len()) {
                // With fewer threads, the work only takes longer.
                thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, drain).ok();
            }
            drain();
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// Enough for a deploy script's template.
const STACK_SIZE: usize = 16 << 20;

/// 32 hexadecimal digits that no other call gives. They are no secret.
fn unique_word() -> String {
    format!("{:032x}", fastrand::u128(..))
}
