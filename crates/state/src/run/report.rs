//! A state's result, and its entry in the run's return.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use brine_function::{Outcome, Verdict};
use brine_value::{Map, Value};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::gate::Summary;
use crate::Chunk;

const MASK: &str = "**********";

#[derive(Clone, Debug)]
pub struct Report {
    /// Each state's result under its key, in the order they started.
    pub entries: Map,
    /// Whether nothing failed, apart from failures that `onfail_stop: false` forgives.
    pub succeeded: bool,
}

pub(super) struct Finished {
    pub outcome: Outcome,
    /// How often a planner was asked: none if requisites stopped the state, several if it reacted or was retried.
    pub calls: usize,
    started: Timestamp,
    duration: Duration,
}

impl Finished {
    /// `work` counts its calls; failing before the first counts as one.
    pub fn timing(work: impl FnOnce(&mut usize) -> Outcome) -> Self {
        let (started, clock, mut calls) = (Timestamp::now(), Instant::now(), 0);
        let outcome = work(&mut calls);
        Self { outcome, calls: calls.max(1), started, duration: clock.elapsed() }
    }

    pub fn not_run(outcome: Outcome) -> Self {
        Self { outcome, calls: 0, started: Timestamp::now(), duration: Duration::ZERO }
    }

    pub fn summary(&self) -> Summary {
        Summary {
            verdict: self.outcome.verdict,
            changed: !self.outcome.changes.is_empty(),
            ran: self.calls > 0,
            mutes_dependents: self.outcome.extra.get("skip_req").is_some_and(Value::is_truthy),
        }
    }

    pub fn into_entry(self, chunk: &Chunk, number: usize) -> Map {
        let Outcome { verdict, changes, comment, warnings, extra } = self.outcome;
        let mut entry = Map::with_capacity(9 + usize::from(self.calls == 0));
        entry.insert("name", chunk.low.get("name"));
        entry.insert("changes", changes);
        entry.insert("result", verdict);
        entry.insert("comment", comment);
        entry.extend(extra);
        entry.extend((!warnings.is_empty()).then_some(("warnings", warnings)));
        entry.extend((self.calls == 0).then_some(("__state_ran__", false)));
        entry.insert("__sls__", chunk.low.get("__sls__"));
        entry.insert("__run_num__", number);
        entry.insert("start_time", time_of_day(self.started));
        entry.insert("duration", self.duration.as_micros() as f64 / 1000.0);
        entry.insert("__id__", &chunk.id);
        if chunk.is_set("no_log") {
            for key in ["name", "comment", "changes"] {
                entry.get_mut(key).into_iter().for_each(mask);
            }
        }
        // Only the ID is logged: a name or a comment may hold pillar values.
        match verdict {
            Verdict::Failed => {
                tracing::info!("state `{}` ({}.{}) failed", chunk.id, chunk.module, chunk.function)
            }
            _ => tracing::info!(
                "state `{}` ({}.{}) finished",
                chunk.id,
                chunk.module,
                chunk.function
            ),
        }
        entry
    }
}

fn time_of_day(instant: Timestamp) -> Value {
    // Asking for the system's zone lists the whole zone database, which costs more than a short run.
    static ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
        let rules = std::env::var_os("TZ")
            .is_none()
            .then(|| std::fs::read("/etc/localtime").ok())
            .flatten();
        rules
            .and_then(|rules| TimeZone::tzif("Local", &rules).ok())
            .unwrap_or_else(TimeZone::system)
    });
    let time = ZONE.to_datetime(instant).time();
    let mut text = *b"00:00:00.000000";
    let [hour, minute, second] = [time.hour(), time.minute(), time.second()].map(i32::from);
    let parts =
        [(0..2, hour), (3..5, minute), (6..8, second), (9..15, time.subsec_nanosecond() / 1000)];
    for (places, mut number) in parts {
        for digit in text[places].iter_mut().rev() {
            *digit += (number % 10) as u8;
            number /= 10;
        }
    }
    Value::text_or_bytes(&text)
}

fn mask(value: &mut Value) {
    match value {
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| mask(value)),
        Value::List(list) => list.items_mut().iter_mut().for_each(mask),
        scalar if scalar.is_truthy() => *scalar = MASK.into(),
        _ => {}
    }
}
