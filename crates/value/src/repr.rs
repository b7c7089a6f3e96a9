//! Printing as Python does: `Display` is `str()`, and `Debug` is `repr()`.

use std::fmt::{self, Debug, Display, Formatter, Write};

use crate::{List, ListKind, Map, MapKind, Value};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => f.write_str(text),
            _ => Debug::fmt(self, f),
        }
    }
}

impl Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("None"),
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Int(number) => write!(f, "{number}"),
            Self::BigInt(number) => write!(f, "{number}"),
            Self::Float(number) => write_float(f, *number),
            Self::Str(text) => write_str(f, text),
            Self::Bytes(bytes) => write_bytes(f, bytes),
            Self::List(list) => list.fmt(f),
            Self::Map(map) => map.fmt(f),
        }
    }
}

impl Debug for List {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (open, close) = match self.kind() {
            ListKind::List => ("[", "]"),
            ListKind::Tuple if self.len() == 1 => ("(", ",)"),
            ListKind::Tuple => ("(", ")"),
        };
        write_joined(f, open, self, close, |f, item| write!(f, "{item:?}"))
    }
}

impl Debug for Map {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.kind() {
            MapKind::Plain => {
                write_joined(f, "{", self, "}", |f, (key, value)| write!(f, "{key:?}: {value:?}"))
            }
            MapKind::Ordered if self.is_empty() => f.write_str("OrderedDict()"),
            MapKind::Ordered => write_joined(f, "OrderedDict([", self, "])", |f, (key, value)| {
                write!(f, "({key:?}, {value:?})")
            }),
        }
    }
}

fn write_joined<T>(
    f: &mut Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: &str,
    write_item: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        write_item(f, item)?;
    }
    f.write_str(close)
}

/// The shortest text that reads back as `number`.
pub fn write_float(out: &mut impl Write, number: f64) -> fmt::Result {
    let size = number.abs();
    if number.is_nan() {
        out.write_str("nan")
    } else if number.is_infinite() {
        write!(out, "{number}")
    } else if size == 0.0 || (1e-4..1e16).contains(&size) {
        write!(out, "{number}{}", if number.fract() == 0.0 { ".0" } else { "" })
    } else {
        let scientific = format!("{number:e}");
        let (digits, exponent) = scientific.split_once('e').ok_or(fmt::Error)?;
        let (sign, exponent) =
            exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
        write!(out, "{digits}e{sign}{exponent:0>2}")
    }
}

pub fn write_str(out: &mut impl Write, text: &str) -> fmt::Result {
    let quote = quote_for(text.as_bytes());
    out.write_char(quote)?;
    text.chars().try_for_each(|c| write_escaped(out, c, quote, is_printable(c)))?;
    out.write_char(quote)
}

pub fn write_bytes(out: &mut impl Write, bytes: &[u8]) -> fmt::Result {
    let quote = quote_for(bytes);
    write!(out, "b{quote}")?;
    bytes.iter().try_for_each(|&byte| {
        write_escaped(out, byte.into(), quote, matches!(byte, b' '..=b'~'))
    })?;
    out.write_char(quote)
}

fn quote_for(content: &[u8]) -> char {
    if content.contains(&b'\'') && !content.contains(&b'"') { '"' } else { '\'' }
}

fn write_escaped(out: &mut impl Write, c: char, quote: char, printable: bool) -> fmt::Result {
    match c {
        '\n' => out.write_str("\\n"),
        '\r' => out.write_str("\\r"),
        '\t' => out.write_str("\\t"),
        _ if c == quote || c == '\\' => write!(out, "\\{c}"),
        _ if printable => out.write_char(c),
        '\0'..='\u{ff}' => write!(out, "\\x{:02x}", u32::from(c)),
        '\u{100}'..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
        _ => write!(out, "\\U{:08x}", u32::from(c)),
    }
}

/// Python's `str.isprintable`.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Rust escapes the same categories, and combining marks too unless they follow a letter.
    String::from_iter(['a', c]).escape_debug().count() == 2
}

#[cfg(test)]
mod tests {
    use crate::{ListKind, MapKind, Value, list, map};

    #[test]
    fn floats_switch_notation_where_python_does() {
        let floats = list![1.0, -0.0, 0.0001, 0.00001, 1e15, 1e16, 1.5e300, f64::NEG_INFINITY];
        assert_eq!(
            format!("{floats:?}"),
            "[1.0, -0.0, 0.0001, 1e-05, 1000000000000000.0, 1e+16, 1.5e+300, -inf]"
        );
    }

    #[test]
    fn text_picks_its_quotes_and_escapes() {
        assert_eq!(Value::from("it's\n").repr(), r#""it's\n""#);
        assert_eq!(
            Value::from("'\"é\u{a0}\u{200b}e\u{301}").repr(),
            "'\\'\"é\\xa0\\u200be\u{301}'"
        );
        assert_eq!(Value::text_or_bytes(b"a\xff").repr(), r"b'a\xff'");
    }

    #[test]
    fn containers_show_their_kind() {
        let ordered =
            map! { "a" => list![()].with_kind(ListKind::Tuple) }.with_kind(MapKind::Ordered);
        assert_eq!(Value::from(ordered).to_string(), "OrderedDict([('a', (None,))])");
    }
}
