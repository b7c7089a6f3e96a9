//! Targets such as `roles:web*`, which look into grains or pillar.

use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_value::{Map, Str, Value};

use crate::TargetError;

/// Every way to split the parts into a path and a pattern is tried, at every level.
const MAX_PARTS: usize = 32;

/// All three ignore case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Glob,
    Regex,
    Exact,
}

/// A path of keys and a pattern, with nothing to say where one ends and the other starts.
pub struct Query {
    expression: Str,
    delimiter: Str,
    pub(crate) comparison: Comparison,
}

impl Query {
    pub fn parse(
        expression: &str,
        delimiter: &str,
        comparison: Comparison,
    ) -> Result<Self, TargetError> {
        if delimiter.is_empty() || !expression.contains(delimiter) {
            let (expression, delimiter) = (expression.into(), delimiter.into());
            return Err(TargetError::NoValue { expression, delimiter });
        }
        if expression.matches(delimiter).count() > MAX_PARTS {
            return Err(TargetError::TooDeep);
        }
        Ok(Self { expression: expression.into(), delimiter: delimiter.into(), comparison })
    }

    /// The only top-level key that can matter, if there is just one.
    pub fn first_key(&self) -> Option<&str> {
        self.expression.split(&*self.delimiter).next().filter(|key| *key != "*")
    }

    pub fn matches(&self, data: &Map) -> bool {
        self.some_split_matches(data, &self.expression)
    }

    fn some_split_matches(&self, data: &Map, expression: &str) -> bool {
        expression.rmatch_indices(&*self.delimiter).any(|(at, delimiter)| {
            let Some((path, rest)) = expression.split_at_checked(at) else { return false };
            if path == "*" {
                return self.map_matches(data, expression);
            }
            let pattern = rest.strip_prefix(delimiter).unwrap_or(rest);
            data.traverse(path, delimiter).is_some_and(|found| self.value_matches(found, pattern))
        })
    }

    fn value_matches(&self, value: &Value, pattern: &str) -> bool {
        match value {
            Value::Map(entries) => !entries.is_empty() && self.map_matches(entries, pattern),
            Value::List(items) => items.iter().any(|item| {
                item.as_map().is_some_and(|entries| self.map_matches(entries, pattern))
                    || self.text_matches(item, pattern)
            }),
            _ => self.text_matches(value, pattern),
        }
    }

    /// The pattern may name a key or lead further in. After `*:` it may match any value too.
    fn map_matches(&self, entries: &Map, pattern: &str) -> bool {
        let after_wildcard =
            pattern.strip_prefix('*').and_then(|rest| rest.strip_prefix(&*self.delimiter));
        let pattern = after_wildcard.unwrap_or(pattern);
        pattern == "*"
            || entries.contains_key(pattern)
            || entries.keys().any(|key| self.text_matches(key, pattern))
            || self.some_split_matches(entries, pattern)
            || after_wildcard.is_some()
                && entries.values().any(|value| self.value_matches(value, pattern))
    }

    fn text_matches(&self, value: &Value, pattern: &str) -> bool {
        // Salt lowers a regular expression too, so its `\D` means `\d`.
        let (text, pattern) = (value.to_text().to_lowercase(), pattern.to_lowercase());
        match self.comparison {
            Comparison::Glob => glob::matches(&pattern, &text),
            Comparison::Regex => Regex::new(&pattern, Flags::NONE)
                .is_ok_and(|regex| starts_with_match(&regex, &text)),
            Comparison::Exact => text == pattern,
        }
    }
}

/// A search that gives up is no match.
pub fn starts_with_match(regex: &Regex, text: &str) -> bool {
    regex.match_start(text).is_ok_and(|found| found.is_some())
}
