//! The service beacon: whether services are running.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result};
use brine_function::{Arguments, Context};
use brine_value::{Map, Value, map};

use crate::{Sensor, field, required, warn_of_unknown};

const SETTINGS: [&str; 5] =
    ["delay", "emitatstartup", "is_running_state", "onchangeonly", "uncleanshutdown"];

struct Service {
    name: String,
    on_change_only: bool,
    reports_first: bool,
    /// How long a change must last to be reported.
    delay: Duration,
    only_state: Option<bool>,
    /// A file that a clean stop removes.
    leftover: Option<PathBuf>,
    last: Option<Value>,
    unreported_since: Option<Instant>,
}

pub fn new(options: &Map) -> Result<Box<dyn Sensor>> {
    warn_of_unknown("service", options, &["services"]);
    let services: Map = required(options, "services")?;
    let service = |(name, settings): (&Value, &Value)| {
        Service::new(name.to_string(), settings).explain(|| format!("the service `{name}`"))
    };
    Ok(Box::new(services.iter().map(service).collect::<Result<Vec<_>>>()?))
}

impl Sensor for Vec<Service> {
    fn check(&mut self, cx: &Context) -> Result<Vec<Map>> {
        let ask =
            |service: &Service| cx.call("service.status", &Arguments::new().arg(&service.name));
        // All are asked first, so that a failure loses no other's change.
        let answers = self.iter().map(ask).collect::<Result<Vec<_>>>()?;
        Ok(self.iter_mut().zip(answers).filter_map(|(service, now)| service.event(now)).collect())
    }
}

impl Service {
    fn new(name: String, settings: &Value) -> Result<Self> {
        let settings = settings.parse::<Option<Map>>()?.unwrap_or_default();
        warn_of_unknown("service", &settings, &SETTINGS);
        Ok(Self {
            name,
            on_change_only: field(&settings, "onchangeonly")?.unwrap_or(false),
            reports_first: field(&settings, "emitatstartup")?.unwrap_or(true),
            delay: field(&settings, "delay")?.unwrap_or_default(),
            only_state: field(&settings, "is_running_state")?,
            leftover: field(&settings, "uncleanshutdown")?,
            last: None,
            unreported_since: None,
        })
    }

    fn event(&mut self, running: Value) -> Option<Map> {
        if self.last.replace(running.clone()).map_or(self.reports_first, |last| last != running) {
            self.unreported_since = Some(Instant::now());
        }
        let is_news =
            self.unreported_since.take_if(|since| since.elapsed() >= self.delay).is_some();
        let is_running = running.is_truthy();
        if self.on_change_only && !is_news || self.only_state.is_some_and(|only| only != is_running)
        {
            return None;
        }
        let mut state = map! { "running" => running };
        let leftover = self.leftover.as_ref().filter(|_| !is_running);
        state.extend(leftover.map(|file| ("uncleanshutdown", file.exists())));
        Some(map! { &self.name => state, "service_name" => &self.name, "tag" => &self.name })
    }
}
