//! The status beacon: parts of what the `status` functions give.

use brine_diagnostic::{Explain, Result};
use brine_function::{Arguments, Context};
use brine_value::{Map, OneOrMany, Value, map};
use jiff::Timestamp;

use crate::Sensor;

const USUAL: [&str; 5] = ["loadavg", "cpustats", "meminfo", "vmstats", "time"];

/// Each function, with the items that are wanted of it.
struct Status(Vec<(String, Vec<Value>)>);

pub fn new(options: &Map) -> Result<Box<dyn Sensor>> {
    let usual: Map = USUAL.into_iter().map(|function| (function, "all")).collect();
    let wanted = |(function, items): (&Value, &Value)| {
        Ok((function.to_string(), items.parse::<OneOrMany<Value>>()?.0))
    };
    let options = if options.is_empty() { &usual } else { options };
    Ok(Box::new(Status(options.iter().map(wanted).collect::<Result<_>>()?)))
}

impl Sensor for Status {
    fn check(&mut self, cx: &Context) -> Result<Vec<Map>> {
        let mut data = Map::new();
        for (function, items) in &self.0 {
            let all = cx.call(&format!("status.{function}"), &Arguments::new())?;
            if items.contains(&"all".into()) {
                data.insert(function, all);
                continue;
            }
            let pick = |item: &Value| {
                let found = all.step(&item.to_text());
                let found = found.explain(|| format!("status.{function} has no item `{item}`"))?;
                Ok((item.clone(), found.clone()))
            };
            data.insert(function, items.iter().map(pick).collect::<Result<Map>>()?);
        }
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string();
        Ok(vec![map! { "tag" => now, "data" => data }])
    }
}
