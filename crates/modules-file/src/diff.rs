//! What `changes.diff` says about two contents.

use std::borrow::Cow;

pub use brine_formats::text::is_binary;
use brine_function::prelude::*;
use brine_host::fs::unified_diff_of_lines;

pub const HIDDEN: &str = "<show_changes=False>";
pub const OBFUSCATED: &str = "<Obfuscated Template>";
/// How much of a file decides whether it is text.
pub(crate) const SAMPLE: usize = 512;

/// A unified diff, or a few words if either side is binary. Empty if they are equal.
pub fn describe(old: &[u8], new: &[u8]) -> String {
    if old == new {
        return String::new();
    }
    binary_change(old, new).map_or_else(|| unified(old, new, "", ""), String::from)
}

/// What stands in for the diff, if the state or the configuration keeps it secret.
pub fn placeholder(cx: &Context, show_changes: bool) -> Option<&'static str> {
    if cx.config().flag("obfuscate_templates") {
        Some(OBFUSCATED)
    } else {
        (!show_changes).then_some(HIDDEN)
    }
}

/// A unified diff of any bytes. A line that is not UTF-8 is read as Latin-1.
pub fn unified(old: &[u8], new: &[u8], old_name: &str, new_name: &str) -> String {
    fn lines(content: &[u8]) -> Vec<Cow<'_, str>> {
        let latin1 = |line: &[u8]| line.iter().copied().map(char::from).collect();
        content
            .split_inclusive(|byte| *byte == b'\n')
            .map(|line| str::from_utf8(line).map_or_else(|_| latin1(line), Cow::from))
            .collect()
    }
    let (old, new) = (lines(old), lines(new));
    let [old, new] = [&old, &new].map(|lines| lines.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    unified_diff_of_lines(&old, &new, old_name, new_name)
}

pub fn binary_change(old: &[u8], new: &[u8]) -> Option<&'static str> {
    match [old, new].map(|content| is_binary(content.get(..SAMPLE).unwrap_or(content))) {
        [true, true] => Some("Replace binary file"),
        [true, false] => Some("Replace binary file with text file"),
        [false, true] => Some("Replace text file with binary file"),
        [false, false] => None,
    }
}

/// How a change of content is reported.
#[derive(Args, Clone, Debug)]
pub struct Reporting {
    /// Whether `changes` shows the diff; turn it off for secrets.
    #[arg(keyword, default = true)]
    pub show_changes: bool,
    /// Whether a new file is reported as a diff against nothing.
    #[arg(keyword)]
    pub new_file_diff: bool,
    /// Whether lines that only moved leave `watch` and `onchanges` alone.
    #[arg(keyword)]
    pub ignore_ordering: bool,
    /// Whether changes to order, blank lines and the space around lines leave `watch` and `onchanges` alone.
    #[arg(keyword)]
    pub ignore_whitespace: bool,
    /// What starts a comment; changes to order and to comments then leave `watch` and `onchanges` alone.
    #[arg(keyword)]
    pub ignore_comment_characters: OneOrMany<String>,
}

impl Reporting {
    pub fn is_selective(&self) -> bool {
        self.ignore_ordering || self.ignore_whitespace || !self.ignore_comment_characters.is_empty()
    }

    /// Whether a diff holds nothing but what the user asked to overlook.
    pub fn overlooks(&self, diff: &str) -> bool {
        let lines = |sign: char| {
            let marked =
                diff.split_inclusive('\n').skip(2).filter_map(|line| line.strip_prefix(sign));
            let mut lines: Vec<_> =
                marked.map(|line| self.essence(line)).filter(|line| !line.is_empty()).collect();
            lines.sort_unstable();
            lines
        };
        self.is_selective()
            && (diff.is_empty() || diff.starts_with("---"))
            && lines('+') == lines('-')
    }

    fn essence<'a>(&self, line: &'a str) -> &'a str {
        let marks = self.ignore_comment_characters.iter().filter(|mark| !mark.is_empty());
        let code =
            marks.fold(line, |line, mark| line.split_once(mark).map_or(line, |(code, _)| code));
        if self.ignore_whitespace { code.trim() } else { code }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlooks_only_what_it_was_asked_to() {
        let reporting = Reporting::from_map(
            &map! { "ignore_whitespace" => true, "ignore_comment_characters" => "#" },
        )
        .unwrap();
        assert!(reporting.overlooks(&describe(b"a\nb # x\n", b"# new\n  b\na\n")));
        assert!(!reporting.overlooks(&describe(b"a\n", b"a\n-- b\n")));
        assert!(!reporting.overlooks(&describe(b"a\n", b"\0")));
    }
}
