//! Errors that say where a mistake is: file, line, an excerpt, and how the file was reached.

mod excerpt;
mod suggest;

use std::fmt;
use std::sync::Arc;

pub use excerpt::Excerpt;
pub use suggest::{did_you_mean, nearest};

/// A line of a file that a person wrote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The path as that person would look for it.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
}

impl Location {
    pub fn new(file: impl Into<Arc<str>>, line: u32) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A failure for a person to read.
///
/// Any standard error converts to it, so it cannot itself implement [`std::error::Error`].
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, PartialEq, Eq)]
struct Parts {
    message: String,
    location: Option<Location>,
    excerpt: Option<Excerpt>,
    notes: Vec<String>,
}

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            message: message.into(),
            location: None,
            excerpt: None,
            notes: Vec::new(),
        }))
    }

    /// Says where the mistake is, unless a more exact place is known already.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.0.location.get_or_insert(location);
        self
    }

    /// Shows the located line, taken from the whole text of its file.
    #[must_use]
    pub fn with_source(self, source: &str) -> Self {
        match self.location().and_then(|location| Excerpt::around(source, location.line)) {
            Some(excerpt) => self.with_excerpt(excerpt),
            None => self,
        }
    }

    #[must_use]
    pub fn with_excerpt(mut self, excerpt: Excerpt) -> Self {
        self.0.excerpt.get_or_insert(excerpt);
        self
    }

    /// Drops the excerpt, for files that hold secrets.
    #[must_use]
    pub fn without_excerpt(mut self) -> Self {
        self.0.excerpt = None;
        self
    }

    /// Adds a line below the excerpt, such as a hint or a step of an import chain.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    /// Puts what was being attempted before the message.
    #[must_use]
    pub fn context(mut self, attempt: impl fmt::Display) -> Self {
        self.0.message = format!("{attempt}: {}", self.0.message);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }
}

impl<E: std::error::Error> From<E> for Diagnostic {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.0.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.0.message)?;
        if let Some(excerpt) = &self.0.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        self.0.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Says what was being attempted when a result failed or an option was empty.
pub trait Explain<T> {
    fn explain<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Diagnostic>> Explain<T> for Result<T, E> {
    fn explain<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().context(attempt()))
    }
}

impl<T> Explain<T> for Option<T> {
    fn explain<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T> {
        self.ok_or_else(|| Diagnostic::new(attempt().to_string()))
    }
}

/// Makes a [`Diagnostic`] from a format string.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::Diagnostic::new(::std::format!($($format)*)) };
}

/// Returns early with a [`Diagnostic`] made from a format string.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return ::std::result::Result::Err($crate::error!($($format)*).into()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_place_excerpt_and_notes() {
        let shown = error!("`x` is undefined")
            .at(Location::new("map.jinja", 2))
            .at(Location::new("init.sls", 1))
            .with_source("one\ntwo\nthree\n")
            .note("imported at init.sls:1");
        assert_eq!(
            shown.to_string(),
            "map.jinja:2: `x` is undefined\n    1 | one\n  > 2 | two\n    3 | three\n  imported at init.sls:1"
        );
    }
}
