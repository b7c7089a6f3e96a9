//! What systemd knows about units, read for all of a run's services at once.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use brine_function::prelude::*;

use super::systemd::{Systemd, unit_name};

const PROPERTIES: &str = "--property=Id,LoadState,ActiveState,UnitFileState,NeedDaemonReload";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// Its own name, where it was asked for by an alias.
    pub id: String,
    pub found: bool,
    pub active: bool,
    /// Its file has changed since systemd read it.
    pub stale: bool,
    /// It has a unit file, as opposed to an init script or nothing.
    native: bool,
}

#[derive(Default)]
struct Facts {
    /// The answers that follow a change serve one state, so nothing is gained by a batch.
    just_changed: bool,
    units: Mutex<HashMap<String, Unit>>,
    enabled: Mutex<HashMap<String, bool>>,
}

impl Systemd<'_> {
    pub(super) fn forget_facts(&self) {
        self.cx.machine_changed();
        self.cx.facts().put(Arc::new(Facts { just_changed: true, ..Facts::default() }));
    }

    pub(super) fn read_unit(&self, name: &str) -> Result<Unit> {
        let facts = self.cx.facts().get_or_default::<Facts>();
        let mut units = facts.units.lock().unwrap_or_else(PoisonError::into_inner);
        if units.is_empty() && !facts.just_changed {
            let batch = Vec::from_iter(self.units_of_the_run());
            // One bad name spoils a batch, and is reported when its own state asks.
            units.extend(batch.iter().cloned().zip(self.show_units(&batch).unwrap_or_default()));
        }
        let name = unit_name(name);
        if !units.contains_key(&name) {
            units.extend(
                self.show_units(std::slice::from_ref(&name))?
                    .pop()
                    .map(|unit| (name.clone(), unit)),
            );
        }
        Ok(units.get(&name).cloned().unwrap_or_default())
    }

    /// The unit's own `UnitFileState` lags behind links that `systemctl` did not make.
    pub(super) fn read_enabled(&self, unit: &Unit) -> Result<bool> {
        let facts = self.cx.facts().get_or_default::<Facts>();
        let mut enabled = facts.enabled.lock().unwrap_or_else(PoisonError::into_inner);
        if enabled.is_empty() {
            let units = facts.units.lock().unwrap_or_else(PoisonError::into_inner);
            let batch: Vec<_> =
                units.values().filter(|unit| unit.native).map(|unit| unit.id.clone()).collect();
            enabled.extend(batch.iter().cloned().zip(self.ask_enabled(&batch, None)?));
        }
        match enabled.get(&unit.id) {
            Some(&known) => Ok(known),
            None => Ok(self.ask_enabled(std::slice::from_ref(&unit.id), None)? == [true]),
        }
    }

    /// An answer for every unit, or none.
    pub(super) fn ask_enabled(
        &self,
        units: &[String],
        root: Option<&std::path::Path>,
    ) -> Result<Vec<bool>> {
        const STARTS: [&str; 7] =
            ["enabled", "enabled-runtime", "static", "alias", "indirect", "generated", "transient"];
        if units.is_empty() {
            return Ok(Vec::new());
        }
        let words = self.systemctl(root).args(["is-enabled", "--"]).args(units).run()?.lines();
        let complete = words.len() == units.len();
        Ok(words.iter().filter(|_| complete).map(|word| STARTS.contains(&word.as_str())).collect())
    }

    /// An answer for every unit, or none.
    fn show_units(&self, names: &[String]) -> Result<Vec<Unit>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.systemctl(None).args(["show", PROPERTIES, "--"]).args(names).run()?;
        if !output.success() && !output.error_text().to_lowercase().contains("unit name") {
            return Err(output.failure());
        }
        Ok(Some(parse_units(&output.text()))
            .filter(|units| units.len() == names.len())
            .unwrap_or_default())
    }

    fn units_of_the_run(&self) -> BTreeSet<String> {
        let is_service = |low: &&Map| low.get_str("state") == Some("service");
        let is_plain = |name: &String| {
            !name.contains("@.")
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@:".contains(c))
        };
        let running = self.cx.scope().state.iter().filter(|state| is_service(&&state.low));
        let services = running.flat_map(|state| state.lowstate.iter()).filter(is_service);
        services.filter_map(|low| low.get_str("name")).map(unit_name).filter(is_plain).collect()
    }
}

fn parse_units(text: &str) -> Vec<Unit> {
    let unit = |block: &str| {
        let properties: HashMap<_, _> =
            block.lines().filter_map(|line| line.split_once('=')).collect();
        let property = |name| properties.get(name).copied().unwrap_or_default();
        Unit {
            id: property("Id").into(),
            found: property("LoadState") != "not-found",
            active: matches!(property("ActiveState"), "active" | "reloading" | "refreshing"),
            stale: property("NeedDaemonReload") == "yes",
            native: !matches!(property("UnitFileState"), "" | "generated" | "bad"),
        }
    };
    text.split("\n\n").filter(|block| !block.is_empty()).map(unit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_one_block_for_each_unit() {
        let units = parse_units(
            "Id=ssh.service\nLoadState=loaded\nActiveState=active\nUnitFileState=enabled\nNeedDaemonReload=yes\n\n\
             Id=none.service\nLoadState=not-found\nActiveState=inactive\nUnitFileState=\nNeedDaemonReload=no",
        );
        let ssh =
            Unit { id: "ssh.service".into(), found: true, active: true, stale: true, native: true };
        assert_eq!(units, [ssh, Unit { id: "none.service".into(), ..Unit::default() }]);
    }
}
