//! Between a file's bytes and text, so that what an edit does not touch is written back as it was.

use brine_formats::text::{Errors, decode_as, encode_as};
use brine_function::prelude::*;

/// A byte that is not UTF-8 is held as the private-use character this far above it.
const STRAY_BYTES: u32 = 0x10_FF00;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Codec {
    /// UTF-8, with any other bytes kept.
    Utf8,
    /// An encoding by Python's name for it.
    Named(String),
    /// UTF-16 or UTF-32 if a byte order mark says so, else UTF-8.
    Detect,
}

impl FromValue for Codec {
    const EXPECTED: &'static str = "the name of an encoding";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(value.parse::<Option<String>>()?.map_or(Self::Utf8, Self::Named))
    }

    fn when_absent() -> Option<Self> {
        Some(Self::Utf8)
    }
}

impl Codec {
    /// The text, and the codec that writes it back the same way.
    pub fn decode(self, bytes: &[u8]) -> Result<(String, Self)> {
        let named = |name: &str| Self::Named(name.into());
        // Under these names the mark stays part of the text, and so is written back.
        let codec = match (self, bytes) {
            (Self::Detect, [0xff, 0xfe, 0, 0, ..]) => named("utf-32-le"),
            (Self::Detect, [0, 0, 0xfe, 0xff, ..]) => named("utf-32-be"),
            (Self::Detect, [0xff, 0xfe, ..]) => named("utf-16-le"),
            (Self::Detect, [0xfe, 0xff, ..]) => named("utf-16-be"),
            (Self::Detect, _) => Self::Utf8,
            (codec, _) => codec,
        };
        let text = match &codec {
            Self::Named(name) => decode_as(bytes, name, Errors::Strict)?,
            Self::Utf8 | Self::Detect => decode_keeping_strays(bytes),
        };
        Ok((text, codec))
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        match self {
            Self::Named(name) => encode_as(text, name, Errors::Strict),
            Self::Utf8 | Self::Detect => Ok(encode_with_strays(text)),
        }
    }
}

/// Text for a report, where each byte that is not UTF-8 shows as the replacement character.
pub fn printable(text: &str) -> String {
    text.replace(|c| stray_byte(c).is_some(), "\u{fffd}")
}

fn stray_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STRAY_BYTES)?).ok()
}

fn decode_keeping_strays(bytes: &[u8]) -> String {
    let held = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        // The characters that stand for bytes all start with this byte. Real ones are held as their bytes.
        if chunk.valid().as_bytes().contains(&0xf4) {
            for c in chunk.valid().chars() {
                match stray_byte(c) {
                    Some(_) => text.extend(c.to_string().as_bytes().iter().filter_map(held)),
                    None => text.push(c),
                }
            }
        } else {
            text.push_str(chunk.valid());
        }
        text.extend(chunk.invalid().iter().filter_map(held));
    }
    text
}

fn encode_with_strays(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::Codec;

    fn round_trip(codec: Codec, bytes: &[u8]) -> (String, Vec<u8>) {
        let (text, codec) = codec.decode(bytes).unwrap();
        let written = codec.encode(&text).unwrap();
        (text, written)
    }

    #[test]
    fn byte_order_is_kept() {
        let bytes = b"\xfe\xff\0a\xd8\x3d\xde\x00";
        assert_eq!(round_trip(Codec::Detect, bytes), ("\u{feff}a\u{1f600}".into(), bytes.to_vec()));
    }

    #[test]
    fn private_use_characters_survive() {
        let bytes = "a\u{10ffe9}".as_bytes();
        assert_eq!(round_trip(Codec::Utf8, bytes).1, bytes);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_bytes_survive(bytes in any::<Vec<u8>>()) {
            prop_assert_eq!(round_trip(Codec::Utf8, &bytes).1, bytes);
        }
    }
}
