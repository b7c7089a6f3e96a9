//! `include_pat` and `exclude_pat`.

use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;

/// Wildcards, and regular expressions after `E@`.
#[derive(Clone, Default)]
pub struct Patterns(Vec<Pattern>);

#[derive(Clone)]
enum Pattern {
    Wildcards(String),
    Regex(Regex),
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any of them does.
    pub fn matches(&self, path: &str) -> Result<bool> {
        for pattern in &self.0 {
            let found = match pattern {
                Pattern::Wildcards(pattern) => glob::matches(pattern, path),
                Pattern::Regex(regex) => regex.is_found(path)?,
            };
            if found {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl FromValue for Patterns {
    const EXPECTED: &'static str = "a pattern or a list of patterns";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        if !value.is_truthy() {
            return Ok(Self::default());
        }
        let compile = |text: String| match text.strip_prefix("E@") {
            Some(regex) => Regex::new(regex, Flags::NONE)
                .map(Pattern::Regex)
                .map_err(|problem| TypeError::new(problem.message())),
            None => Ok(Pattern::Wildcards(text)),
        };
        value
            .parse::<OneOrMany<String>>()?
            .0
            .into_iter()
            .map(compile)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
