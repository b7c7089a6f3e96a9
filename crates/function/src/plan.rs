//! What a state finds, what it would do, and what came of it.

use brine_diagnostic::Result;
use brine_value::{Map, Value};

use crate::Context;

/// A state function's answer after observing the machine. Observing changes nothing.
pub enum Plan {
    /// There is nothing to do, or nothing that can be done.
    Settled(Outcome),
    /// A dry run reports the prediction; a real one runs the action.
    Change { prediction: Outcome, action: Action },
}

/// Fills in the outcome as it works, so that changes made before a failure are still reported.
pub type Action = Box<dyn FnOnce(&Context, &mut Outcome) -> Result<()>>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Verdict,
    pub changes: Map,
    pub comment: String,
    pub warnings: Vec<String>,
    /// Further keys of the state's return, which may replace `name` or `comment`.
    pub extra: Map,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    #[default]
    Succeeded,
    Failed,
    /// A real run would change something.
    Pending,
}

impl Plan {
    pub fn unchanged(comment: impl Into<String>) -> Self {
        Self::Settled(Outcome::new(Verdict::Succeeded, comment))
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self::Settled(Outcome::new(Verdict::Failed, comment))
    }

    /// `comment` and `changes` are the prediction. The action starts from an empty, successful outcome.
    pub fn change(
        comment: impl Into<String>,
        changes: Map,
        action: impl FnOnce(&Context, &mut Outcome) -> Result<()> + 'static,
    ) -> Self {
        Self::predicting(Outcome::new(Verdict::Pending, comment).with_changes(changes), action)
    }

    /// For a prediction that is not simply pending, such as a failure that an earlier state may yet prevent.
    pub fn predicting(
        prediction: Outcome,
        action: impl FnOnce(&Context, &mut Outcome) -> Result<()> + 'static,
    ) -> Self {
        Self::Change { prediction, action: Box::new(action) }
    }

    /// What a dry run reports.
    pub fn predict(self) -> Outcome {
        match self {
            Self::Settled(outcome) | Self::Change { prediction: outcome, .. } => outcome,
        }
    }

    /// Runs the action, if there is one.
    pub fn apply(self, cx: &Context) -> Outcome {
        match self {
            Self::Settled(outcome) => outcome,
            Self::Change { action, .. } => {
                let mut outcome = Outcome::default();
                if let Err(problem) = action(cx, &mut outcome) {
                    outcome.fail(problem.to_string());
                }
                cx.machine_changed();
                outcome
            }
        }
    }
}

impl Outcome {
    pub fn new(verdict: Verdict, comment: impl Into<String>) -> Self {
        Self { verdict, comment: comment.into(), ..Self::default() }
    }

    #[must_use]
    pub fn with_changes(self, changes: Map) -> Self {
        Self { changes, ..self }
    }

    /// Adds a line to the comment.
    pub fn say(&mut self, line: impl AsRef<str>) {
        if !self.comment.is_empty() {
            self.comment.push('\n');
        }
        self.comment.push_str(line.as_ref());
    }

    pub fn fail(&mut self, reason: impl AsRef<str>) {
        self.verdict = Verdict::Failed;
        self.say(reason);
    }
}

/// The `result` of a state's return.
impl From<Verdict> for Value {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Succeeded => true.into(),
            Verdict::Failed => false.into(),
            Verdict::Pending => Self::Null,
        }
    }
}
