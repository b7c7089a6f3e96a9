//! A user's own beacon, from `_beacons`.

use brine_diagnostic::{Explain, Result, bail};
use brine_function::{Arguments, Context};
use brine_value::{Map, Value, map};

use crate::Sensor;

/// The settings that the module is not shown.
const HIDDEN: [&str; 3] = ["disable_during_state_run", "enabled", "interval"];

struct Custom {
    module: String,
    settings: Value,
    is_open: bool,
}

pub fn new(cx: &Context, name: &str, module: &str, mut items: Vec<Map>) -> Result<Box<dyn Sensor>> {
    if let Some(verdict) = call(cx, module, "validate", &items.clone().into())?
        && let Some([is_valid, reason]) = verdict.as_list().map(|pair| &pair[..])
        && !is_valid.is_truthy()
    {
        bail!("{reason}");
    }
    items.iter_mut().for_each(|item| item.retain(|key, _| !HIDDEN.contains(&&*key.to_text())));
    items.retain(|item| !item.is_empty());
    items.push(map! { "_beacon_name" => name });
    Ok(Box::new(Custom { module: module.into(), settings: items.into(), is_open: false }))
}

impl Sensor for Custom {
    fn check(&mut self, cx: &Context) -> Result<Vec<Map>> {
        self.is_open = true;
        let events = call(cx, &self.module, "beacon", &self.settings)?;
        let events = events.explain(|| "its module is gone")?.parse::<Option<Vec<Map>>>();
        Ok(events.explain(|| "what `beacon` returned")?.unwrap_or_default())
    }

    fn discard(&mut self, cx: &Context) {
        if std::mem::take(&mut self.is_open)
            && let Err(problem) = call(cx, &self.module, "close", &self.settings)
        {
            tracing::warn!("The beacon `{}` did not close: {problem}", self.module);
        }
    }
}

/// `None` if the module has no such function.
fn call(cx: &Context, module: &str, function: &str, settings: &Value) -> Result<Option<Value>> {
    let Some(found) = cx.registry().plugin("beacons", module, function)? else { return Ok(None) };
    Ok(Some(found.call(cx, &Arguments::new().arg(settings))?.value))
}
