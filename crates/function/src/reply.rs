//! What a function gives back.

use brine_diagnostic::Result;
use brine_value::Value;

/// A value, with what a command line or a job needs to know about it. Templates get only the value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub value: Value,
    /// Salt's return code: a command's exit status, or why a state run failed. Zero is success.
    pub retcode: i32,
    /// The outputter that suits the value, if not the default one.
    pub outputter: Option<&'static str>,
}

impl Reply {
    pub fn new(value: impl Into<Value>) -> Self {
        Self { value: value.into(), retcode: 0, outputter: None }
    }

    /// For a function that answers a failure with `False`, which templates test. The reason is logged.
    pub fn true_or_false(attempt: Result<()>) -> Self {
        if let Err(problem) = &attempt {
            tracing::error!("{problem}");
        }
        Self::new(attempt.is_ok()).with_retcode(attempt.is_err().into())
    }

    #[must_use]
    pub fn with_retcode(self, retcode: i32) -> Self {
        Self { retcode, ..self }
    }

    #[must_use]
    pub fn shown_by(self, outputter: &'static str) -> Self {
        Self { outputter: Some(outputter), ..self }
    }
}

impl<T: Into<Value>> From<T> for Reply {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}
