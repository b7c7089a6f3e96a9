//! Where a declaration was written. Lines are looked up only when a message needs one.

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Location};
use brine_function::services::Origins;
use brine_value::Value;

/// A path into a rendered file. The default is nowhere, for data that came from no file.
#[derive(Clone, Default)]
pub(crate) struct Place(Option<Arc<Step>>);

enum Step {
    Root(Arc<dyn Origins>),
    Below(Place, Value),
    Known(Location),
}

impl Place {
    pub fn root(origins: Arc<dyn Origins>) -> Self {
        Self(Some(Arc::new(Step::Root(origins))))
    }

    pub fn at(location: Option<Location>) -> Self {
        Self(location.map(|location| Arc::new(Step::Known(location))))
    }

    /// The place of a map's entry or a list's item.
    pub fn below(&self, key: impl Into<Value>) -> Self {
        Self(self.0.as_ref().map(|_| Arc::new(Step::Below(self.clone(), key.into()))))
    }

    pub fn locate(&self) -> Option<Location> {
        let mut path = Vec::new();
        let mut step = self.0.as_deref()?;
        loop {
            match step {
                Step::Below(parent, key) => {
                    path.push(key.clone());
                    step = parent.0.as_deref()?;
                }
                Step::Known(location) => return Some(location.clone()),
                Step::Root(origins) => {
                    path.reverse();
                    return origins.locate(&path);
                }
            }
        }
    }

    pub fn blame(&self, problem: Diagnostic) -> Diagnostic {
        match self.locate() {
            Some(location) => problem.at(location),
            None => problem,
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.blame(Diagnostic::new(message))
    }

    pub fn warn(&self, message: impl Into<String>) {
        tracing::warn!("{}", self.error(message));
    }
}
