//! The states that add text at either end of a file, unless it is there already.

use brine_formats::regex::Flags;
use brine_function::prelude::*;
use brine_modules_file::diff::HIDDEN;
use brine_modules_file::paths::{AbsolutePath, plain_folders, require_parent};
use brine_value::split_lines;

use super::edit::{UNCHANGED, plan_writing};
use super::search::is_found;
use super::sources::Sources;
use crate::codec::Codec;
use crate::text_file::{TextFile, diff_of_lines, terminate};

#[derive(Args)]
pub struct Addition {
    /// The file to edit, which is created if need be.
    name: AbsolutePath,
    /// The text, or a list of texts that are each looked for by themselves.
    #[arg(default)]
    text: Value,
    /// Create missing parent folders.
    makedirs: bool,
    #[arg(flatten)]
    sources: Sources,
}

/// Adds text at the end of a file, unless it is anywhere in the file.
#[state(strict)]
pub fn append(
    cx: &Context,
    #[arg(flatten)] addition: Addition,
    /// Disregard white space when looking; otherwise the text is a regular expression.
    #[arg(default = true)]
    ignore_whitespace: bool,
    /// Report a diff, and not only that there is a change.
    #[arg(default = true)]
    show_changes: bool,
) -> Result<Plan> {
    addition.plan(cx, End::Bottom { ignore_whitespace }, show_changes)
}

/// Adds text at the start of a file, unless it is anywhere in the file.
#[state(strict)]
pub fn prepend(
    cx: &Context,
    #[arg(flatten)] addition: Addition,
    /// Add the text unless the file starts with it.
    header: bool,
    /// Report a diff, and not only that there is a change.
    #[arg(default = true)]
    show_changes: bool,
) -> Result<Plan> {
    addition.plan(cx, if header { End::Header } else { End::Top }, show_changes)
}

#[derive(Clone, Copy)]
enum End {
    Bottom { ignore_whitespace: bool },
    Top,
    Header,
}

impl Addition {
    fn plan(self, cx: &Context, end: End, show_changes: bool) -> Result<Plan> {
        let file = TextFile::read(&self.name, Codec::Utf8)?.refusing_binary()?;
        if !file.exists {
            let prediction = map! { "new" => &file.path };
            return Ok(Plan::change(
                "The file would be created",
                prediction,
                move |cx, outcome| {
                    let (text, changes) =
                        self.added(cx, &file, end, show_changes)?.unwrap_or_default();
                    require_parent(&file.path, self.makedirs.then(|| plain_folders(cx)))?;
                    file.save(cx, &text)?;
                    outcome.changes = changes;
                    outcome.say("Created the file");
                    Ok(())
                },
            ));
        }
        Ok(match self.added(cx, &file, end, show_changes)? {
            Some((text, changes)) => {
                plan_writing(changes.clone(), changes, move |cx| file.save(cx, &text))
            }
            None => Plan::unchanged(UNCHANGED),
        })
    }

    fn texts(&self, cx: &Context) -> Result<Vec<String>> {
        let from_sources = self.sources.texts(cx)?;
        Ok(match &self.text {
            _ if !from_sources.is_empty() => from_sources,
            Value::Null => bail!("there is nothing to add: set `text` or `source`"),
            Value::List(texts) => texts.iter().map(Value::to_string).collect(),
            Value::Bytes(bytes) => vec![Codec::Utf8.decode(bytes)?.0],
            text => vec![text.to_string()],
        })
    }

    /// The file's new text and the state's changes, if anything is missing.
    fn added(
        &self,
        cx: &Context,
        file: &TextFile,
        end: End,
        show_changes: bool,
    ) -> Result<Option<(String, Map)>> {
        let mut texts = self.texts(cx)?;
        texts.retain(|text| match end {
            End::Header => true,
            End::Top | End::Bottom { ignore_whitespace: true } => !has_words(&file.text, text),
            End::Bottom { ignore_whitespace: false } => {
                !file.text.contains(text)
                    && !is_found(&file.text, text, Flags::MULTILINE).unwrap_or(false)
            }
        });
        let lines: Vec<&str> = texts.iter().flat_map(|text| split_lines(text)).collect();
        let is_header = || split_lines(&file.text).take(lines.len()).eq(lines.iter().copied());
        if lines.is_empty() || (matches!(end, End::Header) && is_header()) {
            return Ok(None);
        }
        let addition = lines.join("\n") + "\n";
        let text = if let End::Bottom { .. } = end {
            let mut text = file.text.clone();
            terminate(&mut text, "\n");
            text + &addition
        } else {
            addition + &file.text
        };
        let diff = match end {
            _ if !show_changes => HIDDEN.into(),
            End::Bottom { .. } => spaced_diff(&file.text, &text),
            End::Top | End::Header => file.diff(&text),
        };
        Ok(Some((text, map! { "diff" => diff })))
    }
}

/// Salt's diff for `file.append` has a blank line after each heading, and no final line break.
fn spaced_diff(old: &str, new: &str) -> String {
    let [old, new] = [old, new]
        .map(|text| split_lines(text).map(|line| format!("{line}\n")).collect::<Vec<_>>());
    let [old, new] = [&old, &new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = diff_of_lines(&old, &new);
    let spaced = |(index, line): (usize, &str)| {
        if index < 2 || line.starts_with("@@") { format!("{line}\n") } else { line.into() }
    };
    diff.lines().enumerate().map(spaced).collect::<Vec<_>>().join("\n")
}

/// Whether some whole lines of `text` hold the words of `wanted`, with any white space or none between them.
fn has_words(text: &str, wanted: &str) -> bool {
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.filter_map(|start| text.get(start..)).any(|rest| {
        let mut words = wanted.split_ascii_whitespace();
        let after = words.try_fold(rest, |rest, word| rest.trim_ascii_start().strip_prefix(word));
        after.is_some_and(|after| {
            after.lines().next().is_none_or(|tail| tail.trim_ascii().is_empty())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_must_fill_whole_lines() {
        assert!(has_words("x\n  a=1 \r\nb\n", "a = 1\nb"));
        assert!(!has_words("a = 12\n", "a = 1"));
        assert!(!has_words("# a = 1\n", "a = 1"));
    }

    #[test]
    fn the_diff_is_spaced_as_salts() {
        assert_eq!(spaced_diff("a", "a\nb\n"), "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n a\n+b");
    }
}
