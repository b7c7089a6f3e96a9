//! Receiving what is logged, as lines of text.

use std::fmt::{self, Write};

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Where log lines go.
pub trait Log: 'static {
    /// The most detailed level that it takes.
    fn level(&self) -> LevelFilter;

    fn write(&self, metadata: &Metadata<'_>, message: String);
}

/// A log in the form that `tracing` installs.
pub struct Subscribed<L>(pub L);

impl<L: Log> Subscriber for Subscribed<L> {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.0.level()
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0.level())
    }

    fn event(&self, event: &Event<'_>) {
        self.0.write(event.metadata(), message(event));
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

fn message(event: &Event<'_>) -> String {
    let mut message = String::new();
    event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
        let _ = match field.name() {
            "message" => write!(message, "{value:?}"),
            name => write!(message, " {name}={value:?}"),
        };
    });
    message
}
