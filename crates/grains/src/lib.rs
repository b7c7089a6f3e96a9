//! Facts about this machine, gathered when first read.

mod groups;
mod hardware;
pub mod network;
mod os;
mod probe;
mod runtime;
mod statics;
mod storage;
mod system;
mod virtualization;

use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::thread;

use brine_config::Config;
use brine_function::Result;
use brine_function::services::Grains;
use brine_value::merge::{self, Lists};
use brine_value::{Map, Value};

use crate::groups::{GROUPS, Group};
use crate::statics::Statics;

/// The built-in grains of this machine, under those that its administrator wrote.
pub struct MachineGrains {
    current: RwLock<Arc<Machine>>,
}

impl MachineGrains {
    /// Reads the static grains, and nothing else yet.
    pub fn new(config: Arc<Config>) -> Result<Self> {
        let statics = Statics::read(&config)?;
        Ok(Self { current: RwLock::new(Machine::new(config, statics, None)) })
    }

    /// Adds users' own grains, over the built-in ones and under the static ones. `gather` runs
    /// when a grain is first read, and again after each refresh.
    #[must_use]
    pub fn with_custom(self, gather: impl Fn() -> Map + Send + Sync + 'static) -> Self {
        let old = self.machine();
        let machine = Machine::new(old.config.clone(), old.statics.clone(), Some(Arc::new(gather)));
        Self { current: RwLock::new(machine) }
    }

    fn machine(&self) -> Arc<Machine> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Grains for MachineGrains {
    fn get(&self, name: &str) -> Option<Value> {
        let machine = self.machine();
        machine.statics.resolve(name, || machine.computed(name))
    }

    fn all(&self) -> Map {
        let machine = self.machine();
        machine.everything.get_or_init(|| machine.gather_all()).clone()
    }

    fn refresh(&self) {
        let old = self.machine();
        let statics = Statics::read(&old.config).unwrap_or_else(|problem| {
            tracing::error!("{problem}\nThe static grains stay as they were");
            old.statics.clone()
        });
        *self.current.write().unwrap_or_else(PoisonError::into_inner) =
            Machine::new(old.config.clone(), statics, old.gather_custom.clone());
    }
}

type GatherCustom = Arc<dyn Fn() -> Map + Send + Sync>;

/// What has been gathered since the last refresh.
struct Machine {
    config: Arc<Config>,
    statics: Statics,
    /// One cell for each of [`GROUPS`].
    gathered: Vec<OnceLock<Map>>,
    gather_custom: Option<GatherCustom>,
    custom: OnceLock<Map>,
    everything: OnceLock<Map>,
}

impl Machine {
    fn new(
        config: Arc<Config>,
        statics: Statics,
        gather_custom: Option<GatherCustom>,
    ) -> Arc<Self> {
        let gathered = GROUPS.iter().map(|_| OnceLock::new()).collect();
        let (custom, everything) = Default::default();
        Arc::new(Self { config, statics, gathered, gather_custom, custom, everything })
    }

    fn custom(&self) -> &Map {
        self.custom
            .get_or_init(|| self.gather_custom.as_ref().map(|gather| gather()).unwrap_or_default())
    }

    /// A grain that code gives, be it the user's or Brine's.
    fn computed(&self, name: &str) -> Option<Value> {
        match self.custom().get(name) {
            None => self.built_in(name),
            Some(Value::Map(custom)) if self.config.flag("grains_deep_merge") => {
                let built_in = self.built_in(name).and_then(|value| value.parse().ok());
                let mut merged = built_in.unwrap_or_default();
                merge::recursive(&mut merged, custom, Lists::Replace);
                Some(merged.into())
            }
            Some(custom) => Some(custom.clone()),
        }
    }

    fn cells(&self) -> impl Iterator<Item = (&'static Group, &OnceLock<Map>)> {
        GROUPS.iter().zip(&self.gathered)
    }

    fn built_in(&self, name: &str) -> Option<Value> {
        let (group, cell) = self.cells().find(|(group, _)| group.names.contains(&name))?;
        cell.get_or_init(|| (group.gather)(self)).get(name).cloned()
    }

    /// A built-in grain that another one is derived from; empty if there is none.
    fn text(&self, name: &str) -> String {
        self.built_in(name).and_then(|value| value.parse().ok()).unwrap_or_default()
    }

    /// A setting that is on unless it is turned off.
    fn enabled(&self, setting: &str) -> bool {
        self.config.raw.get(setting).is_none_or(Value::is_truthy)
    }

    fn gather_all(&self) -> Map {
        if self.statics.skip_all {
            return Map::new();
        }
        thread::scope(|scope| {
            for (group, cell) in self.cells() {
                let gather = move || cell.get_or_init(|| (group.gather)(self));
                if group.slow {
                    // Without a thread, the group is gathered below instead.
                    thread::Builder::new().spawn_scoped(scope, gather).ok();
                }
            }
            let mut built_in = Map::new();
            for (group, cell) in self.cells() {
                built_in.extend(cell.get_or_init(|| (group.gather)(self)));
            }
            built_in
                .extend(self.custom().keys().map(|name| (name, self.computed(&name.to_text()))));
            self.statics.resolve_all(&built_in)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_grain_is_listed_by_its_group() {
        let config = Config::from_settings(brine_value::map! { "id" => "box" }).unwrap();
        let machine = Machine::new(Arc::new(config), Statics::default(), None);
        // The groups that ask a name server are left out: a test talks to no other machine.
        let asks_dns = |group: &Group| group.names.iter().any(|name| name.starts_with("fqdn"));
        for group in GROUPS.iter().filter(|group| !asks_dns(group)) {
            for name in (group.gather)(&machine).keys() {
                assert!(group.names.contains(&&*name.to_text()), "{name} is not listed");
            }
        }
    }
}
