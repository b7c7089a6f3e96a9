//! Beacons that compare a measurement with a limit: load, memory, swap and disks.

use std::fs;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::regex::{Flags, Regex};
use brine_function::Context;
use brine_value::{Map, Value, map};

use crate::{Sensor, field, required, warn_of_unknown};

const PERIODS: [&str; 3] = ["1m", "5m", "15m"];

struct Load {
    /// The lowest and the highest for each period.
    bounds: Vec<Option<(f64, f64)>>,
    on_change_only: bool,
    last: Option<Vec<f64>>,
}

/// Salt's `emitatstartup` changes nothing here: a first reading is never a change.
pub fn load(options: &Map) -> Result<Box<dyn Sensor>> {
    warn_of_unknown("load", options, &["averages", "emitatstartup", "onchangeonly"]);
    field::<bool>(options, "emitatstartup")?;
    let averages: Map = required(options, "averages")?;
    warn_of_unknown("load", &averages, &PERIODS);
    let bounds = |period| match field::<Vec<f64>>(&averages, period)?.as_deref() {
        None => Ok(None),
        Some(&[lowest, highest]) => Ok(Some((lowest, highest))),
        Some(_) => bail!("`{period}` must be two numbers: the lowest and the highest"),
    };
    let bounds = PERIODS.into_iter().map(bounds).collect::<Result<Vec<_>>>()?;
    if bounds.iter().all(Option::is_none) {
        bail!("`averages` needs `1m`, `5m` or `15m`");
    }
    let on_change_only = field(options, "onchangeonly")?.unwrap_or(false);
    Ok(Box::new(Load { bounds, on_change_only, last: None }))
}

impl Sensor for Load {
    fn check(&mut self, _: &Context) -> Result<Vec<Map>> {
        let text = read("/proc/loadavg")?;
        let now: Vec<f64> = text.split(' ').take(3).map(str::parse).collect::<Result<_, _>>()?;
        let last = self.last.replace(now.clone()).unwrap_or_else(|| now.clone());
        let is_news = self.bounds.iter().zip(now.iter().zip(last)).any(|(bounds, (&now, last))| {
            bounds.is_some_and(|(lowest, highest)| {
                let side = |load: f64| (load < lowest, load > highest);
                side(now) != (false, false) && !(self.on_change_only && side(now) == side(last))
            })
        });
        Ok(is_news.then(|| PERIODS.into_iter().zip(now).collect()).into_iter().collect())
    }
}

struct Memory {
    name: &'static str,
    /// The lines of `/proc/meminfo` for the total and for what is free.
    lines: [&'static str; 2],
    limit: f64,
}

pub fn memory(options: &Map) -> Result<Box<dyn Sensor>> {
    Memory::boxed("memusage", ["MemTotal:", "MemAvailable:"], options)
}

pub fn swap(options: &Map) -> Result<Box<dyn Sensor>> {
    Memory::boxed("swapusage", ["SwapTotal:", "SwapFree:"], options)
}

impl Memory {
    fn boxed(
        name: &'static str,
        lines: [&'static str; 2],
        options: &Map,
    ) -> Result<Box<dyn Sensor>> {
        warn_of_unknown(name, options, &["percent"]);
        Ok(Box::new(Self { name, lines, limit: limit(&required(options, "percent")?)? }))
    }
}

impl Sensor for Memory {
    fn check(&mut self, _: &Context) -> Result<Vec<Map>> {
        let text = read("/proc/meminfo")?;
        let [total, free] = self.lines.map(|label| {
            let line = text.lines().find_map(|line| line.strip_prefix(label));
            let amount = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
            amount.explain(|| format!("/proc/meminfo has no `{label}`"))
        });
        let (total, free) = (total?, free?);
        let used = percent(total.saturating_sub(free), free);
        Ok((used >= self.limit).then(|| map! { self.name => used }).into_iter().collect())
    }
}

/// A pattern of mount points, with its limit.
struct Disks(Vec<(Regex, f64)>);

pub fn disks(options: &Map) -> Result<Box<dyn Sensor>> {
    let disk = |(mount, most): (&Value, &Value)| {
        let pattern =
            Regex::new(&format!("{}$", mount.to_text().trim_end_matches('$')), Flags::NONE);
        pattern.and_then(|pattern| Ok((pattern, limit(most)?))).explain(|| format!("`{mount}`"))
    };
    Ok(Box::new(Disks(options.iter().map(disk).collect::<Result<_>>()?)))
}

impl Sensor for Disks {
    fn check(&mut self, _: &Context) -> Result<Vec<Map>> {
        let table = read("/proc/self/mounts")?;
        let mounts = table.lines().filter_map(|line| line.split(' ').nth(1));
        let mut mounts: Vec<_> = mounts.map(|mount| mount.replace("\\040", " ")).collect();
        mounts.sort();
        mounts.dedup();
        let mut events = Vec::new();
        for (pattern, limit) in &self.0 {
            for mount in &mounts {
                if pattern.match_start(mount.as_str())?.is_some()
                    && let Ok(disk) = rustix::fs::statvfs(mount)
                {
                    let used = percent(disk.f_blocks.saturating_sub(disk.f_bfree), disk.f_bavail);
                    events.extend(
                        (used >= *limit).then(|| map! { "diskusage" => used, "mount" => mount }),
                    );
                }
            }
        }
        Ok(events)
    }
}

fn limit(given: &Value) -> Result<f64> {
    let number = given.to_text().trim_end_matches('%').trim().parse().ok();
    number.explain(|| format!("`{given}` is not a percentage"))
}

/// To one decimal place.
fn percent(used: u64, free: u64) -> f64 {
    (used as f64 * 1000.0 / used.saturating_add(free).max(1) as f64).round() / 10.0
}

fn read(path: &str) -> Result<String> {
    let bytes = fs::read(path).explain(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
