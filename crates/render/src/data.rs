//! Parsed data, and the way back from each part of it to the line that a person wrote.

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Location};
use brine_formats::yaml::{Dialect, Document};
use brine_formats::{Cache, SyntaxError};
use brine_function::services::Origins;
use brine_jinja::SourceMap;
use brine_value::Value;

static DOCUMENTS: Cache<Dialect, Arc<Document>> = Cache::new(4 << 20);

pub fn load_yaml(text: &str, dialect: Dialect) -> Result<Arc<Document>, SyntaxError> {
    let parse = || Document::parse_dialect(text, dialect).map(Arc::new);
    DOCUMENTS.get_or_parse_sparingly(text, &dialect, parse)
}

pub struct Places {
    file: Arc<str>,
    /// One for each time that Jinja ran, in order.
    pub source_maps: Vec<SourceMap>,
    pub document: Option<Arc<Document>>,
}

impl Places {
    pub fn new(file: &str) -> Self {
        Self { file: file.into(), source_maps: Vec::new(), document: None }
    }

    /// The excerpt is of the template, never of its output, which may hold pillar values.
    pub fn explain(&self, error: SyntaxError, source: &str) -> Diagnostic {
        let (location, template_source) = self.written(error.line);
        located(error, location, |line| Some(self.written(line).0))
            .with_source(template_source.unwrap_or(source))
    }

    /// Where a line of the final text comes from, and that template's source if Jinja ran.
    fn written(&self, line: u32) -> (Location, Option<&str>) {
        let mut found = (Location { file: self.file.clone(), line }, None);
        for map in self.source_maps.iter().rev() {
            let Some(location) = map.locate(found.0.line).filter(|_| found.0.file == self.file)
            else {
                break;
            };
            found = (location, map.source(found.0.line));
        }
        found
    }
}

/// `error` at `location`, with its related line translated too.
pub fn located(
    error: SyntaxError,
    location: Location,
    translate: impl Fn(u32) -> Option<Location>,
) -> Diagnostic {
    let diagnostic = Diagnostic::new(error.message).at(location.clone());
    match error.related.and_then(|(role, line)| Some((role, translate(line)?))) {
        Some((_, related)) if related == location => {
            diagnostic.note("this line gives more than one line of output")
        }
        Some((role, related)) => diagnostic.note(format!("{role} at {related}")),
        None => diagnostic,
    }
}

impl Origins for Places {
    fn locate(&self, path: &[Value]) -> Option<Location> {
        Some(self.written(self.document.as_ref().map_or(1, |document| document.line_of(path))).0)
    }
}
