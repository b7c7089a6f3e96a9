//! Collecting output, and remembering which template line wrote each line of it.

use std::sync::Arc;

use brine_diagnostic::{Location, Result};

use super::Rendered;
use crate::syntax::{Origin, count_line_breaks};
use crate::{Template, limits};

/// For each line of output, the template line that wrote its first visible character.
#[derive(Clone, Default)]
pub struct SourceMap {
    templates: Vec<Arc<Origin>>,
    /// An index into `templates`, and a line.
    lines: Vec<(u32, u32)>,
}

impl SourceMap {
    /// Lines count from 1. One past the end is taken for the last.
    pub fn locate(&self, output_line: u32) -> Option<Location> {
        self.origin(output_line).map(|(template, line)| Location::new(template.file.clone(), line))
    }

    /// The text of the template that wrote this line.
    pub fn source(&self, output_line: u32) -> Option<&str> {
        self.origin(output_line).map(|(template, _)| &*template.source)
    }

    fn origin(&self, output_line: u32) -> Option<(&Arc<Origin>, u32)> {
        let index = output_line.checked_sub(1)? as usize;
        let (template, line) = *self.lines.get(index).or(self.lines.last())?;
        Some((self.templates.get(template as usize)?, line))
    }

    fn intern(&mut self, template: &Arc<Origin>) -> u32 {
        let known = self.templates.iter().position(|known| Arc::ptr_eq(known, template));
        known.unwrap_or_else(|| {
            self.templates.push(template.clone());
            self.templates.len() - 1
        }) as u32
    }
}

/// Spares most output the first few doublings.
const FIRST_CAPACITY: usize = 1024;
const FIRST_LINES: usize = 32;

pub struct Output {
    text: String,
    map: Option<SourceMap>,
    /// Whether the last line has a visible character, which settles its origin.
    settled: bool,
    /// Set after `extends`, when a template's own text no longer counts.
    pub muted: bool,
}

impl Output {
    pub fn new(with_source_map: bool) -> Self {
        let map = with_source_map
            .then(|| SourceMap { templates: Vec::new(), lines: Vec::with_capacity(FIRST_LINES) });
        Self { text: String::with_capacity(FIRST_CAPACITY), map, settled: false, muted: false }
    }

    pub fn finish(self) -> Rendered {
        Rendered { text: self.text, source_map: self.map.unwrap_or_default() }
    }

    /// Writes a template's own text, which starts on `line`.
    pub fn literal(&mut self, text: &str, template: &Arc<Template>, line: u32) -> Result<()> {
        self.write(text, |offset| (&template.origin, line.saturating_add(offset)))
    }

    /// Writes a value that `line` prints. `captured` maps the text that the value may stem from.
    pub fn value(
        &mut self,
        text: &str,
        template: &Arc<Template>,
        line: u32,
        captured: Option<&SourceMap>,
    ) -> Result<()> {
        // A filter such as `indent` changes a macro's text, but not the number of its lines.
        let captured =
            captured.filter(|map| map.lines.len() == count_line_breaks(text) as usize + 1);
        self.write(text, |offset| {
            captured.and_then(|map| map.origin(offset + 1)).unwrap_or((&template.origin, line))
        })
    }

    #[inline]
    fn write<'t>(
        &mut self,
        text: &str,
        origin: impl Fn(u32) -> (&'t Arc<Origin>, u32),
    ) -> Result<()> {
        limits::check_text(self.text.len() + text.len())?;
        self.text.push_str(text);
        let Some(map) = &mut self.map else { return Ok(()) };
        let breaks = count_line_breaks(text);
        if !self.settled {
            map.lines.pop();
        }
        for offset in u32::from(self.settled)..=breaks {
            let (template, line) = origin(offset);
            let template = map.intern(template);
            map.lines.push((template, line));
        }
        let mut last_line = text.bytes().rev().take_while(|byte| *byte != b'\n');
        self.settled &= breaks == 0;
        self.settled |= last_line.any(|byte| !byte.is_ascii_whitespace());
        Ok(())
    }
}
