//! Where a declaration was written. Lines are looked up only when a message needs one.

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Location};
use brine_function::services::Origins;
use brine_value::Value;

/// A path into a rendered file. The default is nowhere, for data that came from no file.
#[derive(Clone, Default)]
pub(crate) struct Place {
    step: Option<Arc<Step>>,
    /// A last step into a list. Every argument of every state has one, so it takes no allocation.
    item: Option<u32>,
}

enum Step {
    Root(Arc<dyn Origins>),
    Below(Place, Value),
    Known(Location),
}

impl Place {
    pub fn root(origins: Arc<dyn Origins>) -> Self {
        Self::of(Some(Step::Root(origins)))
    }

    pub fn at(location: Option<Location>) -> Self {
        Self::of(location.map(Step::Known))
    }

    fn of(step: Option<Step>) -> Self {
        Self { step: step.map(Arc::new), item: None }
    }

    /// The place of a map's entry or a list's item.
    pub fn below(&self, key: impl Into<Value>) -> Self {
        Self::of(self.step.as_ref().map(|_| Step::Below(self.clone(), key.into())))
    }

    /// The same as [`Self::below`], for a list's item.
    pub fn item(&self, index: usize) -> Self {
        match (self.item, u32::try_from(index)) {
            (None, Ok(index)) => Self { step: self.step.clone(), item: Some(index) },
            _ => self.below(index),
        }
    }

    pub fn locate(&self) -> Option<Location> {
        let mut path = Vec::new();
        let mut place = self;
        loop {
            path.extend(place.item.map(Value::from));
            match place.step.as_deref()? {
                Step::Below(parent, key) => {
                    path.push(key.clone());
                    place = parent;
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
