//! The little of ASN.1's distinguished encoding that certificates use.

use brine_function::prelude::*;

pub const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const BIT_STRING: u8 = 0x03;
pub const OCTET_STRING: u8 = 0x04;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;
pub const NULL: [u8; 2] = [0x05, 0];
pub const TRUE: [u8; 3] = [BOOLEAN, 1, 0xff];

/// The tag `[number]` of a value that holds others.
pub const fn constructed(number: u8) -> u8 {
    0xa0 | number
}

/// The tag `[number]` of a plain value.
pub const fn primitive(number: u8) -> u8 {
    0x80 | number
}

pub fn tagged(tag: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    let length: Vec<_> =
        content.len().to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect();
    let header = if content.len() < 0x80 {
        vec![content.len() as u8]
    } else {
        [vec![0x80 | length.len() as u8], length].concat()
    };
    [&[tag], &*header, content].concat()
}

pub fn sequence(items: &[&[u8]]) -> Vec<u8> {
    tagged(SEQUENCE, items.concat())
}

pub fn integer(number: impl Into<num_bigint::BigInt>) -> Vec<u8> {
    tagged(INTEGER, number.into().to_signed_bytes_be())
}

pub fn bit_string(bytes: &[u8]) -> Vec<u8> {
    tagged(BIT_STRING, [&[0], bytes].concat())
}

pub fn oid(dotted: &str) -> Result<Vec<u8>> {
    let arcs: Vec<u128> =
        dotted.split('.').map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
    let [first @ 0..=2, second @ 0..=0xffff, ref rest @ ..] = *arcs else {
        bail!("`{dotted}` is neither a known name nor an OID")
    };
    let mut content = Vec::new();
    for arc in [first * 40 + second].iter().chain(rest) {
        let groups = (128 - arc.leading_zeros()).div_ceil(7).max(1);
        content.extend(
            (0..groups)
                .rev()
                .map(|group| (arc >> (7 * group)) as u8 & 0x7f | if group > 0 { 0x80 } else { 0 }),
        );
    }
    Ok(tagged(OID, content))
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub tag: u8,
    pub content: &'a [u8],
    /// With its tag and length.
    pub whole: &'a [u8],
}

impl<'a> Element<'a> {
    /// The first element of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let [tag, first, ref rest @ ..] = *bytes else { return None };
        let (header, length) = match usize::from(first) {
            short @ 0..=0x7f => (2, short),
            long @ 0x81..=0x84 => (
                long - 0x7e,
                rest.get(..long - 0x80)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
            ),
            _ => return None,
        };
        let whole = bytes.get(..length.checked_add(header)?)?;
        Some(Self { tag, content: &whole[header..], whole })
    }

    /// The elements within, up to the first that is damaged.
    pub fn children(self) -> Vec<Self> {
        let mut rest = self.content;
        std::iter::from_fn(|| Self::parse(rest).inspect(|child| rest = &rest[child.whole.len()..]))
            .collect()
    }

    pub fn child(self, index: usize) -> Option<Self> {
        self.children().get(index).copied()
    }

    pub fn find(self, tag: u8) -> Option<Self> {
        self.children().into_iter().find(|child| child.tag == tag)
    }

    /// The content as an object identifier.
    pub fn dotted(self) -> String {
        let number =
            |bytes: &[u8]| bytes.iter().fold(0u128, |sum, byte| sum << 7 | u128::from(byte & 0x7f));
        let mut arcs = self.content.split_inclusive(|byte| byte & 0x80 == 0).map(number);
        let joined = arcs.next().unwrap_or(0);
        let first = (joined / 40).min(2);
        [first, joined - first * 40]
            .into_iter()
            .chain(arcs)
            .map(|arc| arc.to_string())
            .collect::<Vec<_>>()
            .join(".")
    }

    pub fn number(self) -> num_bigint::BigInt {
        num_bigint::BigInt::from_signed_bytes_be(self.content)
    }

    /// A bit string's bytes.
    pub fn bits(self) -> &'a [u8] {
        self.content.get(1..).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_and_no_part_of_it_does() {
        for length in [0, 1, 127, 128, 255, 256, 70_000] {
            let written = tagged(OCTET_STRING, vec![7; length]);
            assert_eq!(Element::parse(&written).unwrap().content.len(), length);
            assert!((0..written.len()).all(|end| Element::parse(&written[..end]).is_none()));
        }
        for dotted in ["2.5.4.3", "1.2.840.113549.1.1.11", "0.9.2342.19200300.100.1.25", "2.999.0"]
        {
            assert_eq!(Element::parse(&oid(dotted).unwrap()).unwrap().dotted(), dotted);
        }
    }
}
