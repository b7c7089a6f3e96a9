//! The `beacons` functions and the `beacon` states.

mod functions;
mod states;

use brine_beacons::Beacon;
use brine_function::Module;
use brine_function::prelude::*;
use brine_schedule::{Entries, Table};

use crate::{Done, refuse_pillar};

pub const MODULE: Module = Module {
    name: "beacons",
    doc: "What the minion watches, and reports as events.",
    functions: &[
        functions::ADD,
        functions::DELETE,
        functions::DISABLE,
        functions::DISABLE_BEACON,
        functions::ENABLE,
        functions::ENABLE_BEACON,
        functions::LIST,
        functions::LIST_AVAILABLE,
        functions::MODIFY,
        functions::RESET,
        functions::SAVE,
    ],
    states: &[],
};
pub const STATE_MODULE: Module = Module {
    name: "beacon",
    doc: "What the minion watches, and reports as events.",
    functions: &[],
    states: &[states::ABSENT, states::DISABLED, states::ENABLED, states::PRESENT],
};
pub const SALTUTIL_MODULE: Module =
    Module { name: "saltutil", doc: "", functions: &[functions::REFRESH_BEACONS], states: &[] };

/// A change that has been checked, and not yet made.
struct Change {
    subject: String,
    /// A past participle.
    verb: &'static str,
    entries: Map,
    diff: Option<String>,
}

impl Change {
    fn of(name: &str, verb: &'static str, settings: impl Into<Value>) -> Self {
        let entries = map! { name => settings.into() };
        Self { subject: format!("The beacon {name}"), verb, entries, diff: None }
    }

    fn of_all(verb: &'static str, entries: Map) -> Self {
        Self { subject: "The beacons".into(), verb, entries, diff: None }
    }

    /// Adds a beacon, or replaces its settings.
    fn setting(cx: &Context, current: &Entries, name: &str, settings: Value) -> Result<Self> {
        refuse_pillar(current, name)?;
        Beacon::new(cx, name, &settings).explain(|| format!("the beacon `{name}`"))?;
        let Some(old) = current.own.get(name) else { return Ok(Self::of(name, "added", settings)) };
        let diff = brine_host::fs::unified_diff(&lines(old), &lines(&settings));
        Ok(Self { diff: Some(diff), ..Self::of(name, "modified", settings) })
    }

    fn removing(current: &Entries, name: &str) -> Result<Self> {
        refuse_pillar(current, name).map(|()| Self::of(name, "removed", Value::Null))
    }

    fn switching(current: &Entries, name: &str, is_on: bool) -> Result<Self> {
        refuse_pillar(current, name)?;
        let settings = current.own.get(name).explain(|| format!("there is no beacon `{name}`"))?;
        let mut items: Vec<Map> = settings.parse()?;
        items.retain_mut(|item| item.remove("enabled").is_none() || !item.is_empty());
        items.extend((!is_on).then(|| map! { "enabled" => false }));
        Ok(Self::of(name, if is_on { "enabled" } else { "disabled" }, items))
    }

    fn forecast(&self) -> String {
        format!("{} would be {}", self.subject, self.verb)
    }

    fn make(self, cx: &Context, save: bool) -> Result<Done> {
        crate::edit(cx, Table::Beacons, self.entries, save)?;
        let changes = self.diff.map(|diff| map! { "diff" => diff });
        Ok(Done { comment: format!("{}: {}", self.subject, self.verb), changes })
    }
}

fn current(cx: &Context) -> Result<Entries> {
    crate::entries(cx, Table::Beacons)?.explain(|| "salt-minion is not running")
}

fn lines(settings: &Value) -> String {
    let items = settings.as_list().into_iter().flatten().filter_map(Value::as_map).flatten();
    items.map(|(key, value)| format!("{key}:{value}\n")).collect()
}
