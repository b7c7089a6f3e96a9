//! Moving through the text of simple YAML, and reading its scalars. `None` gives up.

use brine_value::{Str, Value};

use super::super::libyaml::Properties;
use super::super::scalar::{Kind, kind_of};
use super::super::tags::typed;

/// YAML allows a key 1,024 characters.
const LONGEST_KEY_LINE: usize = 1000;
/// Stands for the end of the text, which cannot hold this byte.
const END: u8 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Block,
    Flow,
}

pub struct Cursor<'a> {
    source: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
    /// Where the latest scalar starts.
    scalar_start: usize,
}

impl<'a> Cursor<'a> {
    /// Past any comments and `---` at the top.
    pub fn at_content(source: &'a str) -> Option<Self> {
        if !has_only_ordinary_characters(source) {
            return None;
        }
        let mut cursor = Self { source, at: 0, line: 1, line_start: 0, scalar_start: 0 };
        cursor.skip_blanks();
        if cursor.column() == Some(0) && cursor.rest().starts_with(b"---\n") {
            cursor.at += "---".len();
            cursor.skip_blanks();
        }
        Some(cursor)
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    /// `None` at the end of the text, which is left of every column.
    pub fn column(&self) -> Option<usize> {
        (self.at < self.source.len()).then(|| self.at - self.line_start)
    }

    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    pub fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == wanted;
        self.at += usize::from(found);
        found
    }

    pub fn is_at_dash(&self) -> bool {
        self.peek() == b'-' && is_blank(self.byte(self.at + 1))
    }

    /// Takes the colon that makes the latest scalar a key.
    pub fn eat_colon(&mut self, context: Context) -> bool {
        self.skip_spaces();
        self.at - self.scalar_start < LONGEST_KEY_LINE
            && (context == Context::Flow || is_blank(self.byte(self.at + 1)))
            && self.eat(b':')
    }

    /// Moves to the next content, over spaces, comments and line ends.
    pub fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' => self.at += 1,
                b'\n' => self.next_line(self.at),
                b'#' if is_blank(self.byte(self.at.wrapping_sub(1))) => self.at = self.line_end(),
                _ => return,
            }
        }
    }

    /// Like [`Self::skip_blanks`], giving up if there is more on this line.
    pub fn end_line(&mut self) -> Option<()> {
        let line = self.line;
        self.skip_blanks();
        (self.line != line || self.column().is_none()).then_some(())
    }

    pub fn scalar(&mut self, context: Context) -> Option<Value> {
        self.scalar_start = self.at;
        match self.peek() {
            b'\'' => self.single_quoted(),
            b'"' => self.double_quoted(),
            b'-' | b'.' if self.is_at_dash() || self.is_at_document_marker() => None,
            END | b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!'
            | b'|' | b'>' | b'%' | b'@' | b'`' => None,
            _ => self.plain(context),
        }
    }

    fn plain(&mut self, context: Context) -> Option<Value> {
        let mut end = self.at;
        loop {
            let ahead = self.source.as_bytes().get(end..)?;
            end += ahead.iter().take_while(|byte| !MAY_END_PLAIN[usize::from(**byte)]).count();
            match (self.byte(end), context) {
                (END | b'\n', _) | (b',' | b']' | b'}', Context::Flow) => break,
                (b':', _) if is_blank(self.byte(end + 1)) => break,
                (b'#', _) if self.byte(end - 1) == b' ' => break,
                (b':', Context::Flow) if !MAY_END_PLAIN[usize::from(self.byte(end + 1))] => {
                    end += 1
                }
                (b':' | b'?' | b'[' | b'{', Context::Flow) => return None,
                _ => end += 1,
            }
        }
        let text = self.source.get(self.at..end)?.trim_ascii_end();
        self.at = end;
        match kind_of(text) {
            Kind::Text => Some(text.into()),
            _ => typed(Str::new(text), true, &Properties::default(), self.line).ok(),
        }
    }

    fn single_quoted(&mut self) -> Option<Value> {
        let start = self.at + 1;
        let mut has_quotes = false;
        loop {
            self.at += 1;
            self.at += memchr::memchr2(b'\'', b'\n', self.rest())?;
            self.eat(b'\'').then_some(())?;
            if self.peek() != b'\'' {
                let text = self.source.get(start..self.at - 1)?;
                return Some(if has_quotes { text.replace("''", "'").into() } else { text.into() });
            }
            has_quotes = true;
        }
    }

    fn double_quoted(&mut self) -> Option<Value> {
        let mut unescaped = String::new();
        loop {
            let start = self.at + 1;
            self.at = start;
            self.at += memchr::memchr3(b'"', b'\\', b'\n', self.rest())?;
            let run = self.source.get(start..self.at)?;
            if self.eat(b'"') {
                return Some(if unescaped.is_empty() {
                    run.into()
                } else {
                    (unescaped + run).into()
                });
            }
            self.eat(b'\\').then_some(())?;
            unescaped.push_str(run);
            unescaped.push(match self.peek() {
                itself @ (b'"' | b'\\') => itself.into(),
                b'n' => '\n',
                b't' => '\t',
                _ => return None,
            });
        }
    }

    /// A `|` or `|-` block, in a collection that starts at the column `outer`.
    pub fn literal(&mut self, outer: usize) -> Option<Value> {
        self.eat(b'|');
        let strips = self.eat(b'-');
        self.skip_spaces();
        (self.peek() == b'\n').then(|| self.next_line(self.at))?;
        self.skip_spaces();
        let indent = self.column().filter(|indent| *indent > outer && self.peek() != b'\n')?;
        let (mut text, mut visible) = (String::new(), 0);
        while self.column().is_some_and(|column| column >= indent) || self.peek() == b'\n' {
            let end = self.line_end();
            let content = self.source.get(self.line_start + indent..end).unwrap_or_default();
            text.push_str(content);
            let has_break = self.byte(end) == b'\n';
            if !content.is_empty() {
                visible = text.len() + usize::from(has_break && !strips);
            }
            self.at = end;
            if has_break {
                text.push('\n');
                self.next_line(end);
                while self.at < self.line_start + indent && self.eat(b' ') {}
            }
        }
        self.skip_blanks();
        text.get(..visible).map(Value::from)
    }

    fn is_at_document_marker(&self) -> bool {
        self.column() == Some(0) && matches!(self.rest().get(..3), Some(b"---" | b"..."))
    }

    fn skip_spaces(&mut self) {
        while self.eat(b' ') {}
    }

    fn line_end(&self) -> usize {
        memchr::memchr(b'\n', self.rest()).map_or(self.source.len(), |length| self.at + length)
    }

    fn next_line(&mut self, line_end: usize) {
        (self.at, self.line_start) = (line_end + 1, line_end + 1);
        self.line += 1;
    }

    fn rest(&self) -> &'a [u8] {
        self.source.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn byte(&self, at: usize) -> u8 {
        self.source.as_bytes().get(at).copied().unwrap_or(END)
    }
}

const MAY_END_PLAIN: [bool; 256] = {
    let (mut table, mut bytes) = ([false; 256], b"\n:#,?[]{}".as_slice());
    while let [byte, rest @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, rest);
    }
    table
};

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | END)
}

/// No tab, no line break but `\n`, and nothing that YAML forbids.
fn has_only_ordinary_characters(source: &str) -> bool {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n');
    let is_ordinary = |c: char| match u8::try_from(c) {
        Ok(byte) => is_plain(byte) || byte >= 0xa0,
        Err(_) => !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'),
    };
    // Without an early exit, the first test is done many bytes at a time.
    source.bytes().fold(true, |all, byte| all & is_plain(byte)) || source.chars().all(is_ordinary)
}
