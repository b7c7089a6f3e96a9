//! Python's `re`, on text (`str`) and on bytes (`[u8]`).
//!
//! Searching returns a `Result`, because a search that runs out of room must not pass for "no match".

mod escapes;
mod flags;
mod found;
mod replacement;
mod translate;

use std::fmt;
use std::sync::{Arc, OnceLock};

use brine_diagnostic::{Result, bail, error};
use fancy_regex::{BytesMode, RegexBuilder, RegexInput};
pub use flags::Flags;
pub use found::{Match, Subject};
pub use replacement::Replacement;

use crate::Cache;

const BACKTRACK_LIMIT: usize = 200_000_000;
/// How much longer replacing may make a text.
const MAX_GROWTH: usize = 256 << 20;

static COMPILED: Cache<(Flags, Mode), Regex> = Cache::new(64 << 10);

/// A compiled pattern; cheap to clone.
#[derive(Clone)]
pub struct Regex(Arc<Compiled>);

struct Compiled {
    pattern: String,
    translated: translate::Translated,
    mode: Mode,
    /// By purpose, then by whether Unicode is needed. Unicode classes are slow to build, and most text is ASCII.
    engines: [[OnceLock<Engine>; 2]; 3],
}

/// `None` if it can never match.
type Engine = Result<Option<fancy_regex::Regex>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Text,
    Bytes,
}

#[derive(Clone, Copy)]
enum Purpose {
    Any,
    NotEmpty,
    ToTheEnd,
}

impl Regex {
    /// A pattern for text.
    pub fn new(pattern: &str, flags: Flags) -> Result<Self> {
        Self::compile(pattern, flags, Mode::Text)
    }

    /// A pattern for bytes: `.` is any one byte, and `\w` and case are ASCII's.
    pub fn bytes(pattern: &str, flags: Flags) -> Result<Self> {
        Self::compile(pattern, flags, Mode::Bytes)
    }

    fn compile(pattern: &str, flags: Flags, mode: Mode) -> Result<Self> {
        COMPILED.get_or_parse(pattern, &(flags, mode), || {
            let translated = translate::translate(pattern, flags, mode).map_err(invalid)?;
            let regex = Self(Arc::new(Compiled {
                pattern: pattern.into(),
                translated,
                mode,
                engines: Default::default(),
            }));
            regex.engine(Purpose::Any, regex.needs_unicode(""))?;
            Ok(regex)
        })
    }

    pub fn pattern(&self) -> &str {
        &self.0.pattern
    }

    /// How many groups capture, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.translated.group_count
    }

    /// The named groups and their numbers.
    pub fn group_names(&self) -> &[(String, usize)] {
        &self.0.translated.names
    }

    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.group_names().iter().find(|(known, _)| known == name).map(|(_, index)| *index)
    }

    /// Whether `re.search` finds anything.
    pub fn is_found<S: Subject + ?Sized>(&self, subject: &S) -> Result<bool> {
        let engine = self.engine(Purpose::Any, self.needs_unicode(subject))?;
        engine.map_or(Ok(false), |engine| engine.is_match(subject).map_err(gave_up))
    }

    /// `re.search`: the first match anywhere.
    pub fn search<'s, S: Subject + ?Sized>(&self, subject: &'s S) -> Result<Option<Match<'s, S>>> {
        self.run(Purpose::Any, self.needs_unicode(subject), RegexInput::new(subject))
    }

    /// `re.match`: a match at the start.
    pub fn match_start<'s, S: Subject + ?Sized>(
        &self,
        subject: &'s S,
    ) -> Result<Option<Match<'s, S>>> {
        self.run(Purpose::Any, self.needs_unicode(subject), RegexInput::new(subject).anchored(true))
    }

    /// `re.fullmatch`.
    pub fn full_match<'s, S: Subject + ?Sized>(
        &self,
        subject: &'s S,
    ) -> Result<Option<Match<'s, S>>> {
        self.run(
            Purpose::ToTheEnd,
            self.needs_unicode(subject),
            RegexInput::new(subject).anchored(true),
        )
    }

    /// `re.finditer`. It ends after an error.
    pub fn find_iter<'s, S: Subject + ?Sized>(
        &self,
        subject: &'s S,
    ) -> impl Iterator<Item = Result<Match<'s, S>>> {
        let unicode = self.needs_unicode(subject);
        let mut resume = Some((0, false));
        std::iter::from_fn(move || {
            let (start, after_empty) = resume.take()?;
            let found = self.next_match(subject, unicode, start, after_empty).transpose()?;
            resume = found.as_ref().ok().map(|found| (found.end(), found.range().is_empty()));
            Some(found)
        })
    }

    /// `re.split`, with each separator's groups between the pieces. A `limit` of 0 is none.
    pub fn split<'s, S: Subject + ?Sized>(
        &self,
        subject: &'s S,
        limit: usize,
    ) -> Result<Vec<Option<&'s S>>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in self.find_iter(subject).take(at_most(limit)) {
            let found = found?;
            pieces.push(subject.part(done..found.start()));
            pieces.extend(found.groups());
            done = found.end();
        }
        pieces.push(subject.part(done..subject.len()));
        Ok(pieces)
    }

    /// `re.sub` of every match.
    pub fn sub<S: Subject + ?Sized>(&self, replacement: &str, subject: &S) -> Result<S::Owned> {
        Ok(self.subn(replacement, subject, 0)?.0)
    }

    /// `re.subn`: the new text and the number of replacements. A `limit` of 0 is none.
    pub fn subn<S: Subject + ?Sized>(
        &self,
        replacement: &str,
        subject: &S,
        limit: usize,
    ) -> Result<(S::Owned, usize)> {
        let replacement = Replacement::parse(replacement, self)?;
        self.subn_with(subject, limit, |found, out| replacement.expand(found, out))
    }

    /// `re.subn` with a function, which appends the replacement.
    pub fn subn_with<S: Subject + ?Sized>(
        &self,
        subject: &S,
        limit: usize,
        mut replace: impl FnMut(&Match<'_, S>, &mut Vec<u8>),
    ) -> Result<(S::Owned, usize)> {
        let bytes = subject.as_bytes();
        let (mut out, mut done, mut count) = (Vec::with_capacity(bytes.len()), 0, 0);
        for found in self.find_iter(subject).take(at_most(limit)) {
            let found = found?;
            out.extend_from_slice(bytes.get(done..found.start()).unwrap_or_default());
            replace(&found, &mut out);
            if out.len().saturating_sub(bytes.len()) > MAX_GROWTH {
                bail!("the replacements add more than the limit of {} MiB", MAX_GROWTH >> 20);
            }
            (done, count) = (found.end(), count + 1);
        }
        out.extend_from_slice(bytes.get(done..).unwrap_or_default());
        Ok((S::own(out), count))
    }

    /// After an empty match Python tries for a longer one at the same place before it moves on.
    fn next_match<'s, S: Subject + ?Sized>(
        &self,
        subject: &'s S,
        unicode: bool,
        mut start: usize,
        after_empty: bool,
    ) -> Result<Option<Match<'s, S>>> {
        if after_empty {
            if start >= subject.len() {
                return Ok(None);
            }
            let here = RegexInput::new(subject).from_pos(start).anchored(true);
            if let Some(longer) = self.run(Purpose::NotEmpty, unicode, here)? {
                return Ok(Some(longer));
            }
            start = subject.advance_position(start);
        }
        self.run(Purpose::Any, unicode, RegexInput::new(subject).from_pos(start))
    }

    fn run<'s, S: Subject + ?Sized>(
        &self,
        purpose: Purpose,
        unicode: bool,
        input: RegexInput<'s, S>,
    ) -> Result<Option<Match<'s, S>>> {
        let Some(engine) = self.engine(purpose, unicode)? else { return Ok(None) };
        let subject = input.haystack();
        let captures = engine.captures_input(input).map_err(gave_up)?;
        Ok(captures.map(|captures| Match::new(subject, &captures, self.clone())))
    }

    fn needs_unicode<S: Subject + ?Sized>(&self, subject: &S) -> bool {
        self.0.mode == Mode::Text && !(self.0.translated.pattern.is_ascii() && subject.is_ascii())
    }

    fn engine(&self, purpose: Purpose, unicode: bool) -> Result<Option<&fancy_regex::Regex>> {
        let engine = self.0.engines[purpose as usize][usize::from(unicode)].get_or_init(|| {
            let pattern = &self.0.translated.pattern;
            let mut builder = match purpose {
                Purpose::ToTheEnd => RegexBuilder::new(&format!(r"(?:{pattern})\z")),
                _ => RegexBuilder::new(pattern),
            };
            builder.bytes_mode(if unicode { BytesMode::Unicode } else { BytesMode::Ascii });
            builder
                .backtrack_limit(BACKTRACK_LIMIT)
                .find_not_empty(matches!(purpose, Purpose::NotEmpty));
            match builder.build() {
                Ok(engine) => Ok(Some(engine)),
                Err(fancy_regex::Error::CompileError(error))
                    if matches!(*error, fancy_regex::CompileError::PatternCanNeverMatch) =>
                {
                    Ok(None)
                }
                Err(fancy_regex::Error::ParseError(_, problem)) => Err(invalid(problem)),
                Err(error) => Err(invalid(error)),
            }
        });
        engine.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pattern().fmt(f)
    }
}

/// `re.escape`.
pub fn escape(text: &str) -> String {
    text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

/// `re.escape` of bytes.
pub fn escape_bytes(bytes: &[u8]) -> Vec<u8> {
    let escaped = |&byte: &u8| is_special(byte.into()).then_some(b'\\').into_iter().chain([byte]);
    bytes.iter().flat_map(escaped).collect()
}

fn is_special(c: char) -> bool {
    "()[]{}?*+-|^$\\.&~# \t\n\r\u{b}\u{c}".contains(c)
}

fn at_most(limit: usize) -> usize {
    if limit == 0 { usize::MAX } else { limit }
}

fn invalid(problem: impl fmt::Display) -> brine_diagnostic::Diagnostic {
    error!("invalid regular expression: {problem}")
}

fn gave_up(cause: fancy_regex::Error) -> brine_diagnostic::Diagnostic {
    error!("the regular expression is too costly for this text: {cause}")
}
