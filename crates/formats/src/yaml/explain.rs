//! Rewording syntax errors.

use crate::{SyntaxError, text};

/// Names the usual causes that libyaml's own words leave obscure.
pub fn explain(mut error: SyntaxError, source: &str) -> SyntaxError {
    let line = text::lines(source).nth(error.line.saturating_sub(1) as usize).unwrap_or_default();
    let indentation = line.strip_suffix(line.trim_start()).unwrap_or_default();
    if error.message.starts_with("invalid YAML") && indentation.contains('\t') {
        error.message = "invalid YAML: a tab in the indentation; indent with spaces".into();
    } else if error.message.contains("control characters") {
        match line.chars().find(|c| c.is_control() && *c != '\t') {
            Some('\0') => error.message = text::UNMARKED_UTF16.into(),
            Some(found) => error.message.push_str(&format!(" (U+{:04X})", u32::from(found))),
            None => {}
        }
    } else if let Some(cause) = super::look_alike::cause_of(&error, source) {
        return cause;
    } else if error.message.contains("mapping values are not allowed") {
        error.message.push_str("; check the indentation, or quote text that holds `: `");
    }
    error.related.take_if(|(_, line)| *line == error.line);
    error
}
