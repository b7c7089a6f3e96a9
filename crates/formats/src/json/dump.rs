//! Python's `json.dumps`.

use std::fmt::Write;

use brine_diagnostic::{Result, bail};
use brine_value::Value;

/// The default is `salt.utils.json.dumps`: Python's, but leaving non-ASCII text as it is.
#[derive(Clone, Debug, Default)]
pub struct DumpOptions {
    /// Spaces for each level; `None` writes one line.
    pub indent: Option<usize>,
    /// What goes between items, and between a key and its value.
    pub separators: Option<(String, String)>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
}

impl DumpOptions {
    pub fn indented(spaces: usize) -> Self {
        Self { indent: Some(spaces), ..Self::default() }
    }

    /// No white space at all.
    pub fn compact() -> Self {
        Self { separators: Some((",".into(), ":".into())), ..Self::default() }
    }

    #[must_use]
    pub fn sorted(self) -> Self {
        Self { sort_keys: true, ..self }
    }

    #[must_use]
    pub fn ascii(self) -> Self {
        Self { ensure_ascii: true, ..self }
    }
}

/// More than any layout needs, and little enough not to exhaust memory.
const MAX_INDENT: usize = 1024;

/// Bytes are written as text, with U+FFFD for what is not UTF-8.
pub fn dump(value: &Value, options: &DumpOptions) -> String {
    write(value, options, None, usize::MAX)
}

/// For a layout that a user chose: indents and separators can make a modest value huge.
pub fn dump_within_limit(value: &Value, options: &DumpOptions) -> Result<String> {
    const MAX_BYTES: usize = 256 << 20;
    let text = write(value, options, None, MAX_BYTES);
    if text.len() > MAX_BYTES {
        bail!("the JSON would be longer than the limit of {} MiB", MAX_BYTES >> 20);
    }
    Ok(text)
}

/// Hands long text to `take` piece by piece, so that it is never whole in memory. Returns the last piece.
pub fn dump_in_pieces(value: &Value, options: &DumpOptions, take: &mut dyn FnMut(&str)) -> String {
    write(value, options, Some(take), usize::MAX)
}

fn write<'a>(
    value: &Value,
    options: &'a DumpOptions,
    take: Option<Taker<'a>>,
    most_bytes: usize,
) -> String {
    let (comma, colon) = match &options.separators {
        Some((comma, colon)) => (comma.as_str(), colon.as_str()),
        None if options.indent.is_some() => (",", ": "),
        None => (", ", ": "),
    };
    let mut writer =
        Writer { out: String::with_capacity(64), take, most_bytes, options, comma, colon };
    writer.value(value, 0);
    writer.out
}

type Taker<'a> = &'a mut dyn FnMut(&str);

struct Writer<'a> {
    out: String,
    take: Option<Taker<'a>>,
    /// Once the text is longer, items are left out.
    most_bytes: usize,
    options: &'a DumpOptions,
    comma: &'a str,
    colon: &'a str,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Float(number) if number.is_nan() => self.out.push_str("NaN"),
            Value::Float(f64::INFINITY) => self.out.push_str("Infinity"),
            Value::Float(f64::NEG_INFINITY) => self.out.push_str("-Infinity"),
            Value::Int(number) => self.out.push_str(itoa::Buffer::new().format(*number)),
            Value::BigInt(_) | Value::Float(_) => {
                let _ = write!(self.out, "{value}");
            }
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => self.string(&String::from_utf8_lossy(bytes)),
            Value::List(list) => self.joined(['[', ']'], list, depth, Self::value),
            Value::Map(map) if self.options.sort_keys => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_by(|left, right| left.0.total_cmp(right.0));
                self.joined(['{', '}'], entries, depth, Self::entry);
            }
            Value::Map(map) => self.joined(['{', '}'], map, depth, Self::entry),
        }
    }

    fn entry(&mut self, (key, value): (&Value, &Value), depth: usize) {
        match key {
            Value::Str(text) => self.string(text),
            Value::Bytes(_) => self.value(key, depth),
            _ => self.string(&dump(key, &DumpOptions::default())),
        }
        push_short(&mut self.out, self.colon);
        self.value(value, depth);
    }

    fn joined<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl IntoIterator<Item = T>,
        depth: usize,
        write: impl Fn(&mut Self, T, usize),
    ) {
        self.out.push(open);
        let mut any = false;
        for item in items {
            if self.out.len() > self.most_bytes {
                return;
            }
            self.make_room();
            if std::mem::replace(&mut any, true) {
                push_short(&mut self.out, self.comma);
            }
            self.new_line(depth + 1);
            write(self, item, depth + 1);
        }
        if any {
            self.new_line(depth);
        }
        self.out.push(close);
    }

    /// Long output grows in large steps: each copy touches fresh pages, and unused ones cost nothing.
    fn make_room(&mut self) {
        const LONG: usize = 30 << 10;
        const LARGEST_STEP: usize = 16 << 20;
        let length = self.out.len();
        if length <= LONG {
            return;
        }
        if let Some(take) = &mut self.take {
            take(&self.out);
            self.out.clear();
        } else if self.out.capacity() - length < LONG {
            self.out.reserve(length.saturating_mul(63).min(LARGEST_STEP));
        }
    }

    #[inline(always)]
    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.options.indent {
            const SPACES: &str = "                                ";
            self.out.push('\n');
            let width = indent.min(MAX_INDENT) * depth;
            // A copy of a fixed length needs no call.
            let end = self.out.len() + width;
            while self.out.len() < end {
                self.out.push_str(SPACES);
            }
            self.out.truncate(end);
        }
    }

    fn string(&mut self, text: &str) {
        write_string(&mut self.out, text, self.options.ensure_ascii);
    }
}

/// For separators, which are too short to be worth a call to copy them.
#[inline(always)]
fn push_short(out: &mut String, text: &str) {
    match text {
        "," => out.push(','),
        ": " => out.push_str(": "),
        other => out.push_str(other),
    }
}

/// By byte, without and with `ensure_ascii`.
static NEEDS_ESCAPE: [[bool; 256]; 2] = {
    let (mut tables, mut byte) = ([[false; 256]; 2], 0);
    while byte < 256 {
        tables[0][byte] = matches!(byte as u8, b'"' | b'\\' | ..0x20);
        tables[1][byte] = tables[0][byte] || byte > 0x7e;
        byte += 1;
    }
    tables
};

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut String, mut text: &str, ensure_ascii: bool) {
    let table = &NEEDS_ESCAPE[usize::from(ensure_ascii)];
    let needs_escape = |byte: u8| table[usize::from(byte)];
    out.push('"');
    // Without an early exit, the test has no branch for each byte.
    let has_escapes = text.bytes().fold(false, |any, byte| any | needs_escape(byte));
    while has_escapes
        && let Some((run, rest)) =
            text.bytes().position(needs_escape).and_then(|at| text.split_at_checked(at))
    {
        out.push_str(run);
        let mut characters = rest.chars();
        match characters.next().unwrap_or_default() {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            other => {
                for unit in other.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
        text = characters.as_str();
    }
    out.push_str(text);
    out.push('"');
}
