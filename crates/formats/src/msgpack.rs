//! MessagePack, as Salt's peers and caches use it.

use brine_diagnostic::{Explain, Result, bail};
use brine_value::{Map, Value};
use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use crate::MAX_DEPTH;

/// The extension types that Salt sends: a time as text, and a named constant.
const DATETIME: u8 = 78;
const CONSTANT: u8 = 79;
/// A claimed length reserves room for this many items at most. The rest get theirs as they arrive.
const BELIEVED_LENGTH: usize = 32;
/// Most messages fit this without growing.
const USUAL_BYTES: usize = 256;

/// What binary data becomes. Text that is not UTF-8 always becomes bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Bytes,
    /// Text where it is UTF-8, as in `salt.payload.loads`.
    TextIfValid,
}

/// Reads exactly one value.
pub fn load(bytes: &[u8], binary: Binary) -> Result<Value> {
    match load_prefix(bytes, binary)? {
        Some((value, length)) if length == bytes.len() => Ok(value),
        Some(_) => bail!("invalid msgpack: extra bytes after the value"),
        None => bail!("invalid msgpack: the data ends early"),
    }
}

/// The first value of a stream and its length in bytes, or `None` if more bytes are needed.
pub fn load_prefix(bytes: &[u8], binary: Binary) -> Result<Option<(Value, usize)>> {
    let mut reader = Reader { rest: bytes, binary };
    match reader.value(0) {
        Ok(value) => Ok(Some((value, bytes.len() - reader.rest.len()))),
        Err(Stop::Incomplete) => Ok(None),
        Err(Stop::TooDeep) => {
            bail!("invalid msgpack: nested deeper than the limit of {MAX_DEPTH} levels")
        }
        Err(Stop::Reserved) => bail!("invalid msgpack: a reserved type"),
    }
}

enum Stop {
    Incomplete,
    TooDeep,
    Reserved,
}

struct Reader<'a> {
    rest: &'a [u8],
    binary: Binary,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], Stop> {
        self.rest.split_off(..count).ok_or(Stop::Incomplete)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Stop> {
        self.take(N)?.try_into().map_err(|_| Stop::Incomplete)
    }

    /// The length that a marker holds, or that follows it.
    fn length(&mut self, marker: Marker) -> Result<usize, Stop> {
        use Marker::*;
        Ok(match marker {
            FixStr(length) | FixArray(length) | FixMap(length) => length.into(),
            Str8 | Bin8 | Ext8 => u8::from_be_bytes(self.array()?).into(),
            Str16 | Bin16 | Ext16 | Array16 | Map16 => u16::from_be_bytes(self.array()?).into(),
            Str32 | Bin32 | Ext32 | Array32 | Map32 => u32::from_be_bytes(self.array()?) as usize,
            FixExt1 => 1,
            FixExt2 => 2,
            FixExt4 => 4,
            FixExt8 => 8,
            FixExt16 => 16,
            _ => 0,
        })
    }

    fn value(&mut self, depth: usize) -> Result<Value, Stop> {
        use Marker::*;
        if depth > MAX_DEPTH {
            return Err(Stop::TooDeep);
        }
        let marker = Marker::from_u8(u8::from_be_bytes(self.array()?));
        let length = self.length(marker)?;
        Ok(match marker {
            Reserved => return Err(Stop::Reserved),
            Null => Value::Null,
            True => true.into(),
            False => false.into(),
            FixPos(number) => number.into(),
            FixNeg(number) => Value::Int(number.into()),
            U8 => u8::from_be_bytes(self.array()?).into(),
            U16 => u16::from_be_bytes(self.array()?).into(),
            U32 => u32::from_be_bytes(self.array()?).into(),
            U64 => u64::from_be_bytes(self.array()?).into(),
            I8 => Value::Int(i8::from_be_bytes(self.array()?).into()),
            I16 => Value::Int(i16::from_be_bytes(self.array()?).into()),
            I32 => i32::from_be_bytes(self.array()?).into(),
            I64 => i64::from_be_bytes(self.array()?).into(),
            F32 => Value::Float(f32::from_be_bytes(self.array()?).into()),
            F64 => f64::from_be_bytes(self.array()?).into(),
            Bin8 | Bin16 | Bin32 if self.binary == Binary::Bytes => {
                Value::Bytes(self.take(length)?.into())
            }
            FixStr(_) | Str8 | Str16 | Str32 | Bin8 | Bin16 | Bin32 => {
                Value::text_or_bytes(self.take(length)?)
            }
            FixArray(_) | Array16 | Array32 => {
                let mut items = Vec::with_capacity(length.min(BELIEVED_LENGTH));
                for _ in 0..length {
                    items.push(self.value(depth + 1)?);
                }
                Value::List(items.into())
            }
            FixMap(_) | Map16 | Map32 => {
                let mut map = Map::with_capacity(length.min(BELIEVED_LENGTH));
                for _ in 0..length {
                    map.insert(self.value(depth + 1)?, self.value(depth + 1)?);
                }
                map.into()
            }
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                let [kind] = self.array()?;
                let content = self.take(length)?;
                match kind {
                    DATETIME => Value::text_or_bytes(content),
                    CONSTANT => Reader { rest: content, ..*self }
                        .value(depth + 1)
                        .map_err(|_| Stop::Reserved)?,
                    _ => Value::Bytes(content.into()),
                }
            }
        })
    }
}

/// An integer too large for 64 bits is written as text, as Salt does.
pub fn dump(value: &Value) -> Result<Vec<u8>> {
    let mut out = ByteBuf::with_capacity(USUAL_BYTES);
    write(&mut out, value)?;
    Ok(out.into_vec())
}

fn write(out: &mut ByteBuf, value: &Value) -> Result<()> {
    let length =
        |length: usize| u32::try_from(length).explain(|| "a value is too large for msgpack");
    match value {
        Value::Null => encode::write_nil(out)?,
        Value::Bool(flag) => encode::write_bool(out, *flag)?,
        Value::Int(number) => drop(encode::write_sint(out, *number)?),
        Value::BigInt(number) => match u64::try_from(&**number) {
            Ok(number) => drop(encode::write_uint(out, number)?),
            Err(_) => write(out, &number.to_string().into())?,
        },
        Value::Float(number) => encode::write_f64(out, *number)?,
        Value::Str(text) => {
            encode::write_str_len(out, length(text.len())?)?;
            out.as_mut_vec().extend_from_slice(text.as_bytes());
        }
        Value::Bytes(bytes) => {
            encode::write_bin_len(out, length(bytes.len())?)?;
            out.as_mut_vec().extend_from_slice(bytes);
        }
        Value::List(list) => {
            encode::write_array_len(out, length(list.len())?)?;
            list.iter().try_for_each(|item| write(out, item))?;
        }
        Value::Map(map) => {
            encode::write_map_len(out, length(map.len())?)?;
            map.iter()
                .try_for_each(|(key, item)| write(out, key).and_then(|()| write(out, item)))?;
        }
    }
    Ok(())
}
