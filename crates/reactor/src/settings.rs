//! Whether a daemon has a reactor, and how much work that takes on.

use std::num::NonZeroUsize;

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_value::Value;

pub struct Settings {
    pub threads: usize,
    /// How many events, and how many reactions, may wait.
    pub backlog: usize,
}

impl Settings {
    /// As in Salt, `reactor` alone starts it only on a master.
    pub fn read(config: &Config) -> Result<Option<Self>> {
        let engine = config.engines().remove("reactor");
        if engine.is_none() && !(config.is_master() && config.flag("reactor")) {
            return Ok(None);
        }
        let count = |name: &str| {
            let setting = format!("reactor_{name}");
            let given =
                engine.as_ref().and_then(|engine| engine.get(name)).or(config.raw.get(&setting));
            let count = given.unwrap_or(&Value::Null).parse::<Option<usize>>();
            count.explain(|| format!("setting `{setting}`"))
        };
        Ok(Some(Self {
            threads: count("worker_threads")?.unwrap_or(10).max(1),
            backlog: NonZeroUsize::new(count("worker_hwm")?.unwrap_or(10_000))
                .map_or(usize::MAX, usize::from),
        }))
    }
}
