//! A mistake in a document, and where it is.

use std::fmt;

use brine_diagnostic::{Diagnostic, Location};

/// It may name a key, but never shows a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    /// Counted from 1.
    pub line: u32,
    /// An earlier line that takes part in the mistake, and how: "the first one is".
    pub related: Option<(String, u32)>,
}

impl SyntaxError {
    pub(crate) fn new(message: impl Into<String>, line: u32) -> Self {
        Self { message: message.into(), line, related: None }
    }

    pub(crate) fn at_offset(message: impl Into<String>, source: &[u8], offset: usize) -> Self {
        Self::new(message, crate::text::line_at(source, offset))
    }

    /// The error at its line of `file`, without an excerpt; `with_source` adds one.
    pub fn in_file(self, file: &str) -> Diagnostic {
        let error = Diagnostic::new(self.message).at(Location::new(file, self.line));
        match self.related {
            Some((role, line)) => error.note(format!("{role} at line {line}")),
            None => error,
        }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)?;
        self.related.iter().try_for_each(|(role, line)| write!(f, " ({role} at line {line})"))
    }
}

impl std::error::Error for SyntaxError {}
