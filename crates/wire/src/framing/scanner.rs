//! Finds where a msgpack value ends, without building it and without reading any byte twice.

use brine_diagnostic::{Result, bail};
use rmp::Marker;

use super::Limits;

#[derive(Default)]
pub struct Scanner {
    offset: usize,
    values_seen: usize,
    /// Values that containers have announced, beyond the outermost one.
    values_announced: usize,
}

impl Scanner {
    /// The first value in `buffer`, once all of it is there. Until then, give it the same buffer as it grows.
    pub fn scan<'a>(&mut self, buffer: &'a [u8], limits: Limits) -> Result<Option<&'a [u8]>> {
        while self.values_seen <= self.values_announced {
            let Some((length, children)) = buffer.get(self.offset..).and_then(header) else {
                return Ok(None);
            };
            self.offset = self.offset.saturating_add(length);
            self.values_announced = self.values_announced.saturating_add(children);
            self.values_seen += 1;
            if self.offset > limits.bytes {
                bail!("a message is over the limit of {} bytes", limits.bytes);
            }
            if self.values_announced > limits.values {
                bail!("a message is over the limit of {} values", limits.values);
            }
        }
        Ok(buffer.get(..self.offset).inspect(|_| *self = Self::default()))
    }
}

/// A value's own length, and how many values it contains.
fn header(bytes: &[u8]) -> Option<(usize, usize)> {
    let (&marker, rest) = bytes.split_first()?;
    let number = |width: usize| {
        Some(rest.get(..width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    let counted =
        |width: usize, extra: usize| Some((number(width)?.saturating_add(1 + width + extra), 0));
    match Marker::from_u8(marker) {
        Marker::FixPos(_)
        | Marker::FixNeg(_)
        | Marker::Null
        | Marker::True
        | Marker::False
        | Marker::Reserved => Some((1, 0)),
        Marker::U8 | Marker::I8 => Some((2, 0)),
        Marker::U16 | Marker::I16 | Marker::FixExt1 => Some((3, 0)),
        Marker::FixExt2 => Some((4, 0)),
        Marker::U32 | Marker::I32 | Marker::F32 => Some((5, 0)),
        Marker::FixExt4 => Some((6, 0)),
        Marker::U64 | Marker::I64 | Marker::F64 => Some((9, 0)),
        Marker::FixExt8 => Some((10, 0)),
        Marker::FixExt16 => Some((18, 0)),
        Marker::FixStr(length) => Some((1 + usize::from(length), 0)),
        Marker::Str8 | Marker::Bin8 => counted(1, 0),
        Marker::Str16 | Marker::Bin16 => counted(2, 0),
        Marker::Str32 | Marker::Bin32 => counted(4, 0),
        Marker::Ext8 => counted(1, 1),
        Marker::Ext16 => counted(2, 1),
        Marker::Ext32 => counted(4, 1),
        Marker::FixArray(items) => Some((1, items.into())),
        Marker::Array16 => Some((3, number(2)?)),
        Marker::Array32 => Some((5, number(4)?)),
        Marker::FixMap(entries) => Some((1, usize::from(entries) * 2)),
        Marker::Map16 => Some((3, number(2)? * 2)),
        Marker::Map32 => Some((5, number(4)?.saturating_mul(2))),
    }
}
