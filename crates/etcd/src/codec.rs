//! How values are kept in v3, where Salt writes msgpack and `etcdctl` writes text.
//!
//! The two can be told apart, except that any one ASCII character is also the msgpack of a small number.

use brine_diagnostic::{Result, bail, error};
use brine_formats::msgpack::{self, Binary};
use brine_value::Value;

use crate::profile::Api;

/// Starts a msgpack integer of one more byte.
const INT8: u8 = 0xd0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Text,
    Bytes,
    Msgpack,
    /// For a profile that Salt could use with v3: what Salt wrote must read as it did.
    MsgpackOrText,
    TextOrMsgpack,
}

impl Codec {
    pub(crate) fn choose(encoded: Option<bool>, is_raw: bool, api: Option<Api>) -> Result<Self> {
        Ok(match encoded {
            Some(false) if is_raw => Self::Bytes,
            _ if is_raw => {
                bail!("Brine supports `etcd.raw_values` only with `etcd.encode_values: False`")
            }
            Some(false) => Self::Text,
            Some(true) => Self::Msgpack,
            None if api == Some(Api::V3) => Self::MsgpackOrText,
            None => Self::TextOrMsgpack,
        })
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Value> {
        let unpacked = || msgpack::load(bytes, Binary::Bytes);
        Ok(match self {
            Self::Bytes => Value::Bytes(bytes.into()),
            Self::Text => Value::text_or_bytes(bytes),
            Self::Msgpack => unpacked().map_err(|_| {
                error!("its value is not msgpack; for text, set `etcd.encode_values: False`")
            })?,
            Self::TextOrMsgpack if matches!(bytes, [b' '..=b'~']) => Value::text_or_bytes(bytes),
            Self::TextOrMsgpack | Self::MsgpackOrText => {
                unpacked().unwrap_or_else(|_| Value::text_or_bytes(bytes))
            }
        })
    }

    /// Whether `bytes` is read as a number, although it may well be a digit that a person wrote.
    pub fn is_doubtful(self, bytes: &[u8]) -> bool {
        self == Self::MsgpackOrText && matches!(bytes, [b'0'..=b'9'])
    }

    pub fn encode(self, value: &Value) -> Result<Vec<u8>> {
        match (self, value) {
            (Self::Text | Self::Bytes, Value::Bytes(bytes)) => Ok(bytes.to_vec()),
            (Self::Text | Self::Bytes, _) => Ok(as_text(value).into()),
            (Self::TextOrMsgpack, Value::Str(text)) if self.decode(text.as_bytes())? == *value => {
                Ok(text.as_bytes().into())
            }
            _ => Ok(match msgpack::dump(value)?.as_slice() {
                // The longer form of the same number, which nobody takes for a character.
                &[small @ b' '..=b'~'] if self != Self::Msgpack => vec![INT8, small],
                packed => packed.into(),
            }),
        }
    }
}

/// A value in a store that holds only text.
pub fn as_text(value: &Value) -> String {
    if value.is_null() { String::new() } else { value.to_string() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn one_character_depends_on_the_profile() {
        assert_eq!(Codec::MsgpackOrText.decode(b"1").unwrap(), Value::from(49));
        assert_eq!(Codec::TextOrMsgpack.decode(b"1").unwrap(), Value::from("1"));
        assert_eq!(Codec::MsgpackOrText.decode(b"baz").unwrap(), Value::from("baz"));
        assert!(Codec::Msgpack.decode(b"baz").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_reads_back(text in "[ -~\u{300}-\u{4ff}]{0,2}", number in -300i64..300) {
            for codec in [Codec::Msgpack, Codec::MsgpackOrText, Codec::TextOrMsgpack] {
                for value in [Value::from(text.as_str()), number.into()] {
                    prop_assert_eq!(codec.decode(&codec.encode(&value).unwrap()).unwrap(), value);
                }
            }
        }
    }
}
