//! Collecting the warnings that compiling would write to a log.

use std::sync::{Arc, Mutex, PoisonError};

use brine_diagnostic::{Diagnostic, Location};
use brine_output::log::{Log, Subscribed};
use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};

pub fn warnings_of<T>(work: impl FnOnce() -> T) -> (T, Vec<Diagnostic>) {
    let collector = Collector::default();
    let result = tracing::subscriber::with_default(Subscribed(collector.clone()), work);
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

impl Log for Collector {
    fn level(&self) -> LevelFilter {
        LevelFilter::WARN
    }

    fn write(&self, metadata: &Metadata<'_>, message: String) {
        if *metadata.level() == Level::WARN {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(message);
        }
    }
}
