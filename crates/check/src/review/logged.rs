//! Collecting the warnings that compiling would write to a log.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use brine_diagnostic::{Diagnostic, Location};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

pub fn warnings_of<T>(work: impl FnOnce() -> T) -> (T, Vec<Diagnostic>) {
    let collector = Collector::default();
    let result = tracing::subscriber::with_default(collector.clone(), work);
    let lines = collector.0.lock().unwrap_or_else(PoisonError::into_inner);
    (
        result,
        lines.iter().map(|line| located(line).unwrap_or_else(|| Diagnostic::new(line))).collect(),
    )
}

/// Reads `/file:line: message`.
fn located(text: &str) -> Option<Diagnostic> {
    let (place, message) = text.split_once(": ").filter(|_| text.starts_with('/'))?;
    let (file, line) = place.rsplit_once(':')?;
    Some(Diagnostic::new(message).at(Location::new(file, line.parse().ok()?)))
}

#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<String>>>);

impl Subscriber for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() == Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                self.0.lock().unwrap_or_else(PoisonError::into_inner).push(format!("{value:?}"));
            }
        });
    }

    // Spans are never enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
