//! From text to a syntax tree.

pub mod ast;
mod binding;
mod expression;
mod lexer;
mod literal;
mod parser;
mod statement;

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Location, Result};
use brine_value::Str;

/// A parsed template.
pub struct Template {
    name: Str,
    pub(crate) origin: Arc<Origin>,
    pub(crate) tree: Arc<ast::Tree>,
}

/// What errors need of a template. Source maps keep this, and let the much larger tree go.
pub(crate) struct Origin {
    pub file: Arc<str>,
    pub source: Arc<str>,
}

impl Template {
    /// Parses `source`; errors name `file`.
    pub fn parse(file: &str, source: &str, syntax: &Syntax) -> Result<Arc<Self>> {
        Self::parse_named(file, file, source, syntax)
    }

    /// Also records the `name` by which the host knows the template.
    pub fn parse_named(name: &str, file: &str, source: &str, syntax: &Syntax) -> Result<Arc<Self>> {
        let source = if source.contains('\r') {
            source.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            source.into()
        };
        let origin = Arc::new(Origin { file: file.into(), source });
        let mut template = Self { name: name.into(), origin, tree: <_>::default() };
        let (tokens, lexed) = lexer::tokenize(&template.origin.source, syntax);
        template.tree = parser::parse(tokens, lexed)
            .map(Arc::new)
            .map_err(|Mistake { line, message }| template.blame(line, Diagnostic::new(message)))?;
        Ok(Arc::new(template))
    }

    /// The same text under another name or in another file, without parsing it again.
    pub fn known_as(self: Arc<Self>, name: &str, file: &str) -> Arc<Self> {
        if self.name == name && self.file() == file {
            return self;
        }
        let origin = Arc::new(Origin { file: file.into(), source: self.origin.source.clone() });
        Arc::new(Self { name: name.into(), origin, tree: self.tree.clone() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn file(&self) -> &str {
        &self.origin.file
    }

    /// The text, with every line ending turned into `\n`.
    pub fn source(&self) -> &str {
        &self.origin.source
    }

    pub(crate) fn location(&self, line: u32) -> Location {
        Location::new(self.origin.file.clone(), line)
    }

    /// Places an error that has no place yet.
    pub(crate) fn blame(&self, line: u32, error: Diagnostic) -> Diagnostic {
        match error.location() {
            Some(_) => error,
            None => error.at(self.location(line)).with_source(self.source()),
        }
    }
}

/// The options of Jinja's environment that change how text is read, under Jinja's names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block_start_string: Str,
    pub block_end_string: Str,
    pub variable_start_string: Str,
    pub variable_end_string: Str,
    pub comment_start_string: Str,
    pub comment_end_string: Str,
    pub line_statement_prefix: Option<Str>,
    pub line_comment_prefix: Option<Str>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: Str,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start_string: Str::new_inline("{%"),
            block_end_string: Str::new_inline("%}"),
            variable_start_string: Str::new_inline("{{"),
            variable_end_string: Str::new_inline("}}"),
            comment_start_string: Str::new_inline("{#"),
            comment_end_string: Str::new_inline("#}"),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: false,
            lstrip_blocks: false,
            newline_sequence: Str::new_inline("\n"),
            keep_trailing_newline: false,
        }
    }
}

/// A syntax error, before it is tied to a file.
struct Mistake {
    line: u32,
    message: String,
}

type Parsed<T> = Result<T, Mistake>;

/// As many as fit.
#[inline]
pub(crate) fn count_line_breaks(text: &str) -> u32 {
    // Sums that fit a byte are worked out many at a time.
    let in_chunk = |chunk: &[u8]| chunk.iter().map(|byte| u8::from(*byte == b'\n')).sum::<u8>();
    let count: usize = text.as_bytes().chunks(128).map(in_chunk).map(usize::from).sum();
    u32::try_from(count).unwrap_or(u32::MAX)
}

/// Python's `str.isspace`, for one character.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

pub use literal::is_name_part;
