//! Text as people save it: byte order marks, UTF-16, older encodings, and base64.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_diagnostic::{Explain, Result, bail};

use crate::SyntaxError;

pub(crate) const UNMARKED_UTF16: &str =
    "the file holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8";

/// Reads a file as UTF-8, or as UTF-16 or UTF-32 if it starts with their mark. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, SyntaxError> {
    let (encoding, content) = split_mark(bytes).unwrap_or((Encoding::Utf8, bytes));
    encoding.decode(content, Errors::Strict).map_err(|offset| {
        let message = match (encoding, content.get(offset)) {
            (Encoding::Utf8, _) if content.contains(&0) => UNMARKED_UTF16.into(),
            (Encoding::Utf8, Some(byte)) => {
                format!("the file is not valid UTF-8 (byte 0x{byte:02x}); save it as UTF-8")
            }
            _ => "the file starts as UTF-16 or UTF-32 but is not valid; save it as UTF-8".into(),
        };
        SyntaxError::at_offset(message, content, offset)
    })
}

/// As [`decode`], for a file in which only some lines matter: a bad byte elsewhere does no harm.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    let (encoding, content) = split_mark(bytes).unwrap_or((Encoding::Utf8, bytes));
    encoding.decode(content, Errors::Replace).unwrap_or_default()
}

/// The lines of `text`, which end in LF, CRLF or a lone CR, as in YAML and Python.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Python's `bytes.decode(encoding, errors)`.
pub fn decode_as(bytes: &[u8], encoding: &str, errors: Errors) -> Result<String> {
    let (named, marked) = Encoding::named(encoding)?;
    let same_family =
        |(found, _): &(Encoding, &[u8])| marked && found.unit_size() == named.unit_size();
    let (actual, content) = split_mark(bytes).filter(same_family).unwrap_or((named, bytes));
    match actual.decode(content, errors) {
        Ok(text) => Ok(text.into_owned()),
        Err(offset) => bail!("the data is not valid {encoding} (at byte {offset})"),
    }
}

/// Python's `str.encode(encoding, errors)`.
pub fn encode_as(text: &str, encoding: &str, errors: Errors) -> Result<Vec<u8>> {
    let (named, marked) = Encoding::named(encoding)?;
    let mut out = Vec::with_capacity(text.len());
    for (position, c) in marked.then_some('\u{feff}').into_iter().chain(text.chars()).enumerate() {
        if named.push(&mut out, c) {
            continue;
        }
        let code = u32::from(c);
        out.extend_from_slice(
            match errors {
                Errors::Strict => {
                    bail!("the character at position {position} cannot be written in {encoding}")
                }
                Errors::Ignore => String::new(),
                Errors::Replace => "?".into(),
                Errors::XmlReference => format!("&#{code};"),
                Errors::Backslash if code <= 0xff => format!("\\x{code:02x}"),
                Errors::Backslash if code <= 0xffff => format!("\\u{code:04x}"),
                Errors::Backslash => format!("\\U{code:08x}"),
            }
            .as_bytes(),
        );
    }
    Ok(out)
}

brine_value::choice! {
    /// What to do with what an encoding cannot hold.
    pub enum Errors {
        Strict = "strict" | "surrogateescape" | "surrogatepass",
        Ignore = "ignore",
        Replace = "replace",
        XmlReference = "xmlcharrefreplace",
        Backslash = "backslashreplace",
    }
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(source: &[u8], offset: usize) -> u32 {
    let breaks = memchr::memchr2_iter(b'\n', b'\r', source.get(..offset).unwrap_or(source))
        .filter(|&at| source.get(at..at + 2) != Some(b"\r\n"))
        .count();
    u32::try_from(breaks + 1).unwrap_or(u32::MAX)
}

/// Salt's test: there is a NUL, or over 30% of the bytes are neither printable nor part of UTF-8 text.
pub fn is_binary(sample: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none());
    let is_odd = |byte: &&u8| match byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => false,
        _ => byte.is_ascii() || !is_utf8,
    };
    sample.contains(&0) || sample.iter().filter(is_odd).count() * 10 > sample.len() * 3
}

/// `text` as the content of an XML element.
pub fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Base64 in lines of 76 characters, each ending in a newline.
pub fn to_base64_lines(bytes: &[u8]) -> String {
    bytes.chunks(57).map(|line| STANDARD.encode(line) + "\n").collect()
}

/// Reads base64 as leniently as Python: other characters are skipped, and padding is optional.
pub fn from_base64(encoded: &[u8]) -> Result<Vec<u8>> {
    use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
    let lenient = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let digits = encoded
        .iter()
        .copied()
        .filter(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
    lenient.decode(digits.collect::<Vec<_>>()).ok().explain(|| "the data is not valid base64")
}

fn split_mark(bytes: &[u8]) -> Option<(Encoding, &[u8])> {
    Some(match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => (Encoding::Utf8, rest),
        [0xff, 0xfe, 0, 0, rest @ ..] => (Encoding::Utf32 { big_endian: false }, rest),
        [0, 0, 0xfe, 0xff, rest @ ..] => (Encoding::Utf32 { big_endian: true }, rest),
        [0xff, 0xfe, rest @ ..] => (Encoding::Utf16 { big_endian: false }, rest),
        [0xfe, 0xff, rest @ ..] => (Encoding::Utf16 { big_endian: true }, rest),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    Utf32 {
        big_endian: bool,
    },
    /// ASCII and Latin-1, where a byte is its own code point.
    UpTo(u8),
    Legacy(&'static encoding_rs::Encoding),
}

impl Encoding {
    /// The encoding that Python calls `name`, and whether its files start with a mark.
    fn named(name: &str) -> Result<(Self, bool)> {
        let dashed = name.to_ascii_lowercase().replace(['_', ' '], "-");
        let bare = dashed.replace('-', "");
        let big_endian = bare.ends_with("be");
        let encoding = match bare.as_str() {
            "utf8" | "u8" | "utf" | "utf8sig" => Self::Utf8,
            "utf16" | "utf16le" | "utf16be" => Self::Utf16 { big_endian },
            "utf32" | "utf32le" | "utf32be" => Self::Utf32 { big_endian },
            "ascii" | "usascii" => Self::UpTo(0x7f),
            "latin1" | "latin" | "l1" | "iso88591" => Self::UpTo(0xff),
            "cp932" => Self::Legacy(encoding_rs::SHIFT_JIS),
            "cp936" => Self::Legacy(encoding_rs::GBK),
            "cp949" => Self::Legacy(encoding_rs::EUC_KR),
            _ => {
                let known = [dashed, bare]
                    .into_iter()
                    .find_map(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
                let usable = known.filter(|known| known.output_encoding() == *known);
                return Ok((
                    Self::Legacy(usable.explain(|| format!("unknown encoding `{name}`"))?),
                    false,
                ));
            }
        };
        Ok((encoding, matches!(bare.as_str(), "utf8sig" | "utf16" | "utf32")))
    }

    fn unit_size(self) -> usize {
        match self {
            Self::Utf16 { .. } => 2,
            Self::Utf32 { .. } => 4,
            _ => 1,
        }
    }

    /// The error is about where the first bad byte is.
    fn decode(self, bytes: &[u8], errors: Errors) -> Result<Cow<'_, str>, usize> {
        let units = |big_endian: bool| {
            bytes.chunks(self.unit_size()).map(move |unit| {
                let shift = |sum: u32, byte: &u8| sum << 8 | u32::from(*byte);
                let code = if big_endian {
                    unit.iter().fold(0, shift)
                } else {
                    unit.iter().rev().fold(0, shift)
                };
                // A cut-off unit reads as a lone surrogate, which is invalid everywhere.
                if unit.len() == self.unit_size() { code } else { 0xd800 }
            })
        };
        let characters: Vec<Option<char>> = match self {
            Self::Utf8 => match str::from_utf8(bytes) {
                Ok(text) => return Ok(text.into()),
                Err(error) if errors == Errors::Strict => return Err(error.valid_up_to()),
                Err(_) => bytes
                    .utf8_chunks()
                    .flat_map(|chunk| {
                        chunk.valid().chars().map(Some).chain(chunk.invalid().first().map(|_| None))
                    })
                    .collect(),
            },
            Self::Utf16 { big_endian } => {
                char::decode_utf16(units(big_endian).map(|unit| unit as u16))
                    .map(Result::ok)
                    .collect()
            }
            Self::Utf32 { big_endian } => units(big_endian).map(char::from_u32).collect(),
            Self::UpTo(last) => {
                bytes.iter().map(|&byte| (byte <= last).then_some(byte.into())).collect()
            }
            Self::Legacy(encoding) => {
                let (text, _) = encoding.decode_without_bom_handling(bytes);
                text.chars().map(|c| (c != char::REPLACEMENT_CHARACTER).then_some(c)).collect()
            }
        };
        match (errors, characters.iter().position(Option::is_none)) {
            (Errors::Strict, Some(index)) => Err(index * self.unit_size()),
            (Errors::Ignore, _) => Ok(characters.into_iter().flatten().collect()),
            _ => Ok(characters
                .into_iter()
                .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect()),
        }
    }

    /// Whether the encoding has the character.
    fn push(self, out: &mut Vec<u8>, c: char) -> bool {
        let mut buffer = [0; 4];
        match self {
            Self::Utf8 => out.extend_from_slice(c.encode_utf8(&mut buffer).as_bytes()),
            Self::Utf16 { big_endian } => {
                let order = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                out.extend(c.encode_utf16(&mut [0; 2]).iter().copied().flat_map(order));
            }
            Self::Utf32 { big_endian: true } => out.extend(u32::from(c).to_be_bytes()),
            Self::Utf32 { big_endian: false } => out.extend(u32::from(c).to_le_bytes()),
            Self::UpTo(last) => match u8::try_from(c) {
                Ok(byte) if byte <= last => out.push(byte),
                _ => return false,
            },
            Self::Legacy(encoding) => match encoding.encode(c.encode_utf8(&mut buffer)) {
                (bytes, _, false) => out.extend_from_slice(&bytes),
                _ => return false,
            },
        }
        true
    }
}
