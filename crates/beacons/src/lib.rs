//! Beacons: what a minion watches and reports. The daemon asks each [`Beacon`] in turn, and sends the events.

mod custom;
mod inotify;
mod log;
mod service;
mod status;
mod usage;

use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail, did_you_mean};
use brine_function::Context;
use brine_value::{FromValue, Map, Value};

type Maker = fn(&Map) -> Result<Box<dyn Sensor>>;

const BUILT_IN: [(&str, Maker); 8] = [
    ("diskusage", usage::disks),
    ("inotify", inotify::new),
    ("load", usage::load),
    ("log", log::new),
    ("memusage", usage::memory),
    ("service", service::new),
    ("status", status::new),
    ("swapusage", usage::swap),
];
/// What any beacon takes.
const COMMON: [&str; 5] =
    ["beacon_module", "disable_during_state_run", "enabled", "interval", "run_once"];

pub struct Beacon {
    pub module: String,
    pub interval: Option<Duration>,
    pub is_quiet_during_states: bool,
    pub runs_once: bool,
    pub sensor: Box<dyn Sensor>,
}

pub trait Sensor {
    /// Starts to gather what happens before the first check.
    fn open(&mut self) {}

    /// The data of each event since the last check. A `tag` in it ends the event's tag.
    fn check(&mut self, cx: &Context) -> Result<Vec<Map>>;

    /// Forgets what it has gathered: a state run caused that, or the beacon ends.
    fn discard(&mut self, _cx: &Context) {}
}

impl Beacon {
    /// Checks a configuration, and watches nothing yet. A user's module wins over a built-in one.
    pub fn new(cx: &Context, name: &str, given: &Value) -> Result<Self> {
        let items: Vec<Map> =
            given.parse().explain(|| "its settings must be a list of mappings")?;
        let mut options: Map = items.iter().flatten().collect();
        let module: String = field(&options, "beacon_module")?.unwrap_or_else(|| name.into());
        let interval = field::<Duration>(&options, "interval")?.filter(|wait| !wait.is_zero());
        let is_quiet_during_states = field(&options, "disable_during_state_run")?.unwrap_or(false);
        let runs_once = field(&options, "run_once")?.unwrap_or(false);
        options.retain(|key, _| !COMMON.contains(&&*key.to_text()));

        let sensor = if cx.registry().plugin("beacons", &module, "beacon")?.is_some() {
            custom::new(cx, name, &module, items)?
        } else if let Some((_, make)) = BUILT_IN.iter().find(|(name, _)| *name == module) {
            // Salt's manual shows this misspelling, which Salt ignores too.
            if options.remove("enable").is_some() {
                tracing::warn!("The beacon `{name}` ignores `enable`; did you mean `enabled`?");
            }
            make(&options)?
        } else {
            let hint = did_you_mean(&module, built_in());
            bail!(
                "`{module}` is neither a built-in beacon nor a synced module of `_beacons`{hint}"
            );
        };
        Ok(Self { module, interval, is_quiet_during_states, runs_once, sensor })
    }
}

pub fn built_in() -> impl Iterator<Item = &'static str> {
    BUILT_IN.into_iter().map(|(name, _)| name)
}

pub fn is_enabled(given: &Value) -> bool {
    let items = given.as_list().into_iter().flatten();
    items.filter_map(|item| item.get("enabled")).all(Value::is_truthy)
}

/// Null and missing are both `None`.
fn field<T: FromValue>(options: &Map, name: &str) -> Result<Option<T>> {
    options.get(name).unwrap_or(&Value::Null).parse().explain(|| format!("`{name}`"))
}

fn required<T: FromValue>(options: &Map, name: &str) -> Result<T> {
    field(options, name)?.explain(|| format!("it needs `{name}`"))
}

fn warn_of_unknown(module: &str, options: &Map, known: &[&str]) {
    for key in options.keys().map(Value::to_text).filter(|key| !known.contains(&&**key)) {
        let hint = did_you_mean(&key, known);
        tracing::warn!("The {module} beacon ignores the unknown setting `{key}`{hint}");
    }
}
