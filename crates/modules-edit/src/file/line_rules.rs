//! Where `file.line` puts, replaces or removes a line.

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;

use super::edit::owned_lines;
use crate::text_file::terminate;

choice! {
    pub enum Mode { Insert = "insert", Ensure = "ensure", Replace = "replace", Delete = "delete" }
}

choice! {
    pub enum Location { Start = "start", End = "end" }
}

#[derive(Args)]
pub struct Rule {
    /// The line's text.
    content: Option<String>,
    /// Text or a regular expression that picks the line to replace or delete; by default, `content`.
    #[arg(name = "match")]
    pattern: Option<String>,
    /// `insert`, `ensure`, `replace` or `delete`.
    mode: Option<Mode>,
    /// `start` or `end`: where `insert` puts the line, on every run.
    location: Option<Location>,
    /// Text or a regular expression that picks the one line that comes next.
    before: Option<String>,
    /// Text or a regular expression that picks the one line that comes first.
    after: Option<String>,
}

impl Rule {
    /// The new lines of a text whose lines end in `ending`.
    pub fn apply(&self, text: &str, ending: &'static str, indent: bool) -> Result<Vec<String>> {
        let mode = self.mode.explain(|| "`mode` must be set: insert, ensure, replace or delete")?;
        if self.content.is_none() && mode != Mode::Delete {
            bail!("`content` must be set, unless `mode` is delete");
        }
        let content = self.content.as_deref().unwrap_or_default();
        let mut draft = Draft { lines: owned_lines(text), content, ending, indent };
        match (mode, self.location) {
            (Mode::Delete | Mode::Replace, _) => match self.target(&draft.lines)? {
                Some((index, _)) if mode == Mode::Replace => draft.replace(index, index),
                Some((_, unwanted)) => draft.lines.retain(|line| *line != unwanted),
                None => {}
            },
            (Mode::Insert, Some(Location::Start)) => {
                draft.insert(0, content.trim_end().to_owned() + ending)
            }
            (Mode::Insert, Some(Location::End)) => {
                // Salt takes the indentation of the last line only if that is not terminated.
                let model = draft.lines.len().saturating_sub(usize::from(!text.ends_with('\n')));
                draft.insert(draft.lines.len(), draft.indented_like(model));
            }
            (Mode::Insert | Mode::Ensure, _) => self.place(mode, &mut draft)?,
        }
        Ok(draft.lines)
    }

    /// The first line that `match` picks.
    fn target(&self, lines: &[String]) -> Result<Option<(usize, String)>> {
        let found =
            match (self.pattern.as_deref().filter(|pattern| !pattern.is_empty()), &self.content) {
                (Some(pattern), _) => matching(lines, pattern).explain(|| "`match`")?,
                (None, Some(content)) if self.before.is_none() && self.after.is_none() => {
                    // Content need not be a valid regular expression.
                    let literally = |_| matching(lines, &brine_formats::regex::escape(content));
                    matching(lines, content).or_else(literally)?
                }
                (None, _) => Vec::new(),
            };
        Ok(found.first().and_then(|index| Some((*index, lines.get(*index)?.clone()))))
    }

    fn place(&self, mode: Mode, draft: &mut Draft<'_>) -> Result<()> {
        let after = only_match(&draft.lines, self.after.as_deref()).explain(|| "`after`")?;
        let before = only_match(&draft.lines, self.before.as_deref()).explain(|| "`before`")?;
        match (after, before) {
            (Some(after), Some(before)) if mode == Mode::Ensure => {
                return draft.ensure_between(after, before);
            }
            (_, Some(before)) if draft.is_before(before) => {}
            (_, Some(before)) if mode == Mode::Insert => {
                draft.insert(before, draft.indented_like(before))
            }
            (_, Some(before)) => {
                let above = before.checked_sub(1).unwrap_or(draft.lines.len());
                draft.insert(before, draft.indented_like(above));
            }
            (Some(after), None) if draft.is_at(after + 1) => {}
            (Some(after), None) => draft.insert(after + 1, draft.indented_like(after)),
            (None, None) if self.after.is_none() && self.before.is_none() => {
                bail!(
                    "`mode: {mode}` needs `before` or `after`{}",
                    if mode == Mode::Insert { " or `location`" } else { "" }
                )
            }
            (None, None) => {
                bail!("no line matches `before` or `after`, so there is no place for the line")
            }
        }
        Ok(())
    }
}

struct Draft<'a> {
    lines: Vec<String>,
    content: &'a str,
    ending: &'static str,
    indent: bool,
}

impl Draft<'_> {
    fn ensure_between(&mut self, after: usize, before: usize) -> Result<()> {
        match before.checked_sub(after) {
            _ if self.lines.iter().any(|line| line.trim_start() == self.content) => {}
            Some(1) => self.insert(before, self.indented_like(after)),
            Some(2) => self.replace(after + 1, after),
            Some(3..) if self.is_at(after + 1) && self.is_before(before) => {}
            Some(3..) => bail!("there is more than one line between `after` and `before`"),
            _ => bail!(
                "the line that `after` matches does not come before the one that `before` matches"
            ),
        }
        Ok(())
    }

    /// Whether the content's lines start at `index`, however they are indented.
    fn is_at(&self, index: usize) -> bool {
        let mut lines = self.lines.iter().skip(index);
        let same = |line: &str, wanted: &str| match self.indent {
            true => line.trim() == wanted.trim(),
            false => line.trim_end() == wanted.trim_end(),
        };
        let mut wanted = self.content.trim_end_matches(['\r', '\n']).split('\n');
        wanted.all(|wanted| lines.next().is_some_and(|line| same(line, wanted)))
    }

    fn is_before(&self, index: usize) -> bool {
        let count = self.content.trim_end_matches(['\r', '\n']).split('\n').count();
        index.checked_sub(count).is_some_and(|start| self.is_at(start))
    }

    fn indented_like(&self, model: usize) -> String {
        if !self.indent {
            return self.content.to_owned();
        }
        let model = self.lines.get(model).map_or("", String::as_str);
        model
            .chars()
            .take_while(|c| matches!(c, ' ' | '\t'))
            .chain(self.content.trim_start().chars())
            .collect()
    }

    /// A file that lacks a final line break goes on lacking it.
    fn insert(&mut self, index: usize, line: String) {
        let is_last = index >= self.lines.len();
        let ends_open = self.lines.last().is_some_and(|last| !last.ends_with('\n'));
        if let Some(last) = self.lines.last_mut().filter(|_| is_last) {
            terminate(last, self.ending);
        }
        let line = if is_last && ends_open { line } else { self.terminated(line) };
        self.lines.insert(index.min(self.lines.len()), line);
    }

    fn replace(&mut self, index: usize, model: usize) {
        let open = self.indented_like(model);
        let terminated = self.terminated(open.clone());
        if let Some(line) = self.lines.get_mut(index) {
            *line = if line.ends_with('\n') { terminated } else { open };
        }
    }

    fn terminated(&self, line: String) -> String {
        if line.ends_with('\n') { line } else { line.trim_end().to_owned() + self.ending }
    }
}

/// The lines that contain `pattern`, as text or as a regular expression.
fn matching(lines: &[String], pattern: &str) -> Result<Vec<usize>> {
    let regex = Regex::new(pattern, Flags::DOTALL)?;
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|_| !pattern.is_empty()) {
        if line.contains(pattern) || regex.is_found(line.as_str())? {
            found.push(index);
        }
    }
    Ok(found)
}

fn only_match(lines: &[String], pattern: Option<&str>) -> Result<Option<usize>> {
    let Some(pattern) = pattern else { return Ok(None) };
    match matching(lines, pattern)?.as_slice() {
        [first, second, ..] => {
            bail!("lines {} and {} both match, and only one may", first + 1, second + 1)
        }
        found => Ok(found.first().copied()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(mode: Mode, content: &str) -> Rule {
        Rule {
            content: Some(content.into()),
            pattern: None,
            mode: Some(mode),
            location: None,
            before: None,
            after: None,
        }
    }

    fn check_settles(rule: &Rule, text: &str, ending: &'static str, expected: &str) {
        assert_eq!(rule.apply(text, ending, true).unwrap().concat(), expected);
        assert_eq!(rule.apply(expected, ending, true).unwrap().concat(), expected);
    }

    #[test]
    fn ensuring_settles() {
        let after = Rule { after: Some("a".into()), ..rule(Mode::Ensure, "x") };
        check_settles(&after, "\ta\r\nb\r\n", "\r\n", "\ta\r\n\tx\r\nb\r\n");
        check_settles(&after, "a", "\n", "a\nx");
        let between = Rule {
            after: Some("a".into()),
            before: Some("b".into()),
            ..rule(Mode::Ensure, "x\ny")
        };
        check_settles(&between, "a\nb\n", "\n", "a\nx\ny\nb\n");
    }

    #[test]
    fn content_need_not_be_a_regular_expression() {
        check_settles(&rule(Mode::Delete, "*/5 [x"), "*/5 [x\nb\n", "\n", "b\n");
    }
}
