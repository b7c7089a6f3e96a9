//! Managing the lines between two markers.

use std::path::{Path, PathBuf};

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use brine_modules_file::accumulators::{self, Accumulator};
use brine_modules_file::paths::AbsolutePath;

use super::edit::{Edit, owned_lines};
use super::sources::Sources;
use crate::codec::Codec;
use crate::text_file::{Backup, TextFile, terminate};

#[derive(Args)]
pub struct Markers {
    /// Text on the line before the block.
    #[arg(default = "#-- start managed zone --".into())]
    marker_start: String,
    /// Text on the line after the block.
    #[arg(default = "#-- end managed zone --".into())]
    marker_end: String,
}

#[derive(Args)]
pub struct Body {
    /// The block's text.
    #[arg(default)]
    content: String,
    /// Add the block at the end if the markers are not found.
    append_if_not_found: bool,
    /// Add the block at the start if the markers are not found.
    prepend_if_not_found: bool,
    /// The suffix for a copy of the old file, or false for none.
    #[arg(default = Backup::usual())]
    backup: Backup,
}

#[derive(Args)]
pub struct Anchor {
    /// If the markers are not found, add the block before the first line that this matches.
    insert_before_match: Option<String>,
    /// If the markers are not found, add the block after the first line that this matches.
    insert_after_match: Option<String>,
}

#[derive(Args)]
pub struct StateOptions {
    /// Report a diff, and not only that there is a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Put a line break before the end marker; by default, only if the text does not end in one.
    append_newline: Option<bool>,
}

/// Makes sure that the lines between two markers are the given text, followed by what accumulators hold.
#[state(name = "blockreplace", strict)]
pub fn blockreplace_state(
    cx: &Context,
    /// The file to edit.
    name: AbsolutePath,
    #[arg(flatten)] markers: Markers,
    #[arg(flatten)] sources: Sources,
    #[arg(flatten)] body: Body,
    #[arg(flatten)] options: StateOptions,
    #[arg(flatten)] anchor: Anchor,
) -> Result<Plan> {
    let path = name.0;
    let mut body = body;
    for line in accumulated(cx, &path) {
        if !body.content.is_empty() {
            body.content.push('\n');
        }
        body.content += &line;
    }
    body.content.extend(sources.texts(cx)?);
    let block = Block { markers, body, anchor, append_newline: options.append_newline };
    Ok(block.edit(&path)?.plan(options.show_changes))
}

/// The chunks of the file's accumulators that feed this state, or of them all if none names it.
fn accumulated(cx: &Context, path: &Path) -> Vec<String> {
    let id = cx.scope().state.as_ref().and_then(|state| state.low.get("__id__"));
    let feeds_this =
        |accumulator: &Accumulator| id.is_some_and(|id| accumulator.feeds.contains(id));
    let mut accumulators = accumulators::of_file(cx, path);
    if accumulators.iter().any(feeds_this) {
        accumulators.retain(feeds_this);
    }
    accumulators.iter().flat_map(|accumulator| &accumulator.chunks).map(Value::to_string).collect()
}

#[derive(Args)]
pub struct FunctionOptions {
    /// Report the change without making it.
    dry_run: bool,
    /// Return a diff, and not only whether there is a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Put a line break before the end marker; with null, only if the text does not end in one.
    #[arg(default = Some(false))]
    append_newline: Option<bool>,
}

/// Replaces the lines between two markers, and returns the diff.
#[function]
pub fn blockreplace(
    cx: &Context,
    /// The file to edit.
    path: PathBuf,
    #[arg(flatten)] markers: Markers,
    #[arg(flatten)] body: Body,
    #[arg(flatten)] options: FunctionOptions,
    #[arg(flatten)] anchor: Anchor,
) -> Result<Value> {
    let edit =
        Block { markers, body, anchor, append_newline: options.append_newline }.edit(&path)?;
    if !options.dry_run {
        edit.apply(cx)?;
    }
    Ok(edit.report(options.show_changes))
}

struct Block {
    markers: Markers,
    body: Body,
    anchor: Anchor,
    append_newline: Option<bool>,
}

impl Block {
    fn edit(self, path: &Path) -> Result<Edit> {
        let ways = [self.body.append_if_not_found, self.body.prepend_if_not_found];
        if ways.into_iter().filter(|way| *way).count() + self.anchors().count() > 1 {
            bail!(
                "set only one of `append_if_not_found`, `prepend_if_not_found`, `insert_before_match` and `insert_after_match`"
            );
        }
        if self.markers.marker_start.is_empty() {
            bail!("`marker_start` must not be empty");
        }
        let file = TextFile::read(path, Codec::Detect)?.existing()?.refusing_binary()?;
        let (lines, ending) = (file.lines(), file.line_ending());
        let lines = match self.refilled(&lines, ending).explain(|| file.path.display())? {
            Some(lines) => lines,
            None => self.inserted(&lines, ending).explain(|| file.path.display())?,
        };
        Ok(Edit::new(file, lines, self.body.backup))
    }

    /// Each pattern, with how many lines below its match the block goes.
    fn anchors(&self) -> impl Iterator<Item = (&str, usize)> {
        let patterns = [&self.anchor.insert_before_match, &self.anchor.insert_after_match]
            .into_iter()
            .zip(0..);
        patterns.filter_map(|(pattern, offset)| {
            Some((pattern.as_deref().filter(|text| !text.is_empty())?, offset))
        })
    }

    /// The lines with every marked block filled anew, if there is one.
    fn refilled(&self, lines: &[&str], ending: &str) -> Result<Option<Vec<String>>> {
        let Markers { marker_start, marker_end } = &self.markers;
        let (mut new, mut opened_at, mut found) = (Vec::new(), None, false);
        for (number, line) in (1..).zip(lines) {
            let end_line = line.find(marker_end).and_then(|at| line.get(at..));
            // The end marker may contain the start marker, or be the same.
            let closes = !line.contains(marker_start) || marker_end.contains(marker_start);
            match (opened_at, end_line) {
                (Some(_), Some(end_line)) if closes => {
                    new.extend(self.filling(end_line, ending));
                    (opened_at, found) = (None, true);
                }
                _ if line.contains(marker_start) => {
                    opened_at = Some(number);
                    new.push((*line).to_owned());
                }
                (Some(_), _) => {}
                (None, _) => new.push((*line).to_owned()),
            }
        }
        if let Some(number) = opened_at {
            bail!("the block that starts at line {number} has no end marker");
        }
        Ok(found.then_some(new))
    }

    fn inserted(&self, lines: &[&str], ending: &str) -> Result<Vec<String>> {
        let place = match self.anchors().next() {
            Some((pattern, offset)) => first_match(lines, pattern)? + offset,
            None if self.body.prepend_if_not_found => 0,
            None if self.body.append_if_not_found => lines.len(),
            None => {
                bail!("the markers are not in the file; `append_if_not_found` would add the block")
            }
        };
        let mut new: Vec<String> =
            lines.iter().take(place).map(|line| (*line).to_owned()).collect();
        if let Some(last) = new.last_mut() {
            terminate(last, ending);
        }
        new.push(format!("{}{ending}", self.markers.marker_start));
        new.extend(self.filling(&self.markers.marker_end, ending));
        new.extend(lines.iter().skip(place).map(|line| (*line).to_owned()));
        Ok(new)
    }

    /// The block's text and its end line.
    fn filling(&self, end_line: &str, ending: &str) -> Vec<String> {
        let content = &self.body.content;
        let gap = if self.append_newline.unwrap_or(!content.ends_with('\n')) { "\n" } else { "" };
        let text = format!(
            "{}{gap}{}\n",
            content.replace("\r\n", "\n"),
            end_line.trim_end_matches(['\r', '\n'])
        );
        owned_lines(&text.replace('\n', ending))
    }
}

fn first_match(lines: &[&str], pattern: &str) -> Result<usize> {
    let regex = Regex::new(pattern, Flags::NONE)?;
    for (index, line) in lines.iter().enumerate() {
        if regex.is_found(*line)? {
            return Ok(index);
        }
    }
    bail!("the markers are not in the file, and no line matches `{pattern}`")
}
