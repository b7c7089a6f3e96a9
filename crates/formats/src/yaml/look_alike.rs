//! No-break spaces and curly quotes, which web pages and word processors put in place of YAML's syntax.
//! YAML takes them for text, so such a document often loads, and means something else.

use crate::{SyntaxError, text};

const NO_BREAK: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];
const CURLY: [char; 4] = ['‘', '’', '“', '”'];

/// The first such character that stands where syntax would, for a warning.
pub fn look_alike(source: &str) -> Option<SyntaxError> {
    if source.is_ascii() {
        return None;
    }
    structure(source).find_map(|(number, line)| {
        let problem = false_space(line).or_else(|| false_quotes(line))?;
        Some(SyntaxError::new(problem, number))
    })
}

/// The no-break space that led to `error`, which the parser notices only some lines later.
pub fn cause_of(error: &SyntaxError, source: &str) -> Option<SyntaxError> {
    if !error.message.starts_with("invalid YAML") {
        return None;
    }
    structure(source).take_while(|(number, _)| *number <= error.line).find_map(|(number, line)| {
        Some(SyntaxError::new(format!("invalid YAML: {}", false_space(line)?), number))
    })
}

/// The numbered lines without their indentation and dashes, leaving out comments and blocks of text.
fn structure(source: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut block_parent = None;
    (1..).zip(text::lines(source)).filter_map(move |(number, whole)| {
        let indentation = whole.len() - whole.trim_start_matches(' ').len();
        if whole.trim().is_empty() || block_parent.is_some_and(|parent| indentation > parent) {
            return None;
        }
        let mut line = whole.trim_start_matches(' ');
        while let Some(item) = line.strip_prefix("- ") {
            line = item.trim_start_matches(' ');
        }
        let line = line.split(" #").next().unwrap_or_default().trim_end_matches(' ');
        block_parent = match line.rsplit_once(' ') {
            Some((_, last)) if last.starts_with(['|', '>']) => Some(whole.find(line)?),
            None if line.starts_with(['|', '>']) => Some(indentation),
            _ => None,
        };
        (!line.starts_with('#')).then_some((number, line))
    })
}

fn false_space(line: &str) -> Option<&'static str> {
    let after_key = line.split_once(':').filter(|_| !line.starts_with(['"', '\'']));
    if line.starts_with(NO_BREAK) {
        Some("a no-break space in the indentation is read as text; indent with plain spaces")
    } else if line.strip_prefix('-').is_some_and(|item| item.starts_with(NO_BREAK)) {
        Some("a no-break space after `-` is read as text; use a plain space")
    } else if after_key.is_some_and(|(_, value)| value.starts_with(NO_BREAK)) {
        Some("a no-break space after `:` is read as text; use a plain space")
    } else {
        None
    }
}

fn false_quotes(line: &str) -> Option<&'static str> {
    let (key, value) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
    [key, value.trim_start()]
        .iter()
        .any(|part| part.starts_with(CURLY) && part.ends_with(CURLY))
        .then_some("curly quotes are read as part of the text; use straight ones, in their place or around them")
}
