//! The order of Debian versions, as deb-version(7) defines it.

use std::cmp::Ordering;

use super::{compare_numbers, take_digits, take_while};

pub fn compare(left: &str, right: &str) -> Option<Ordering> {
    let (left, right) = (split(left.trim())?, split(right.trim())?);
    // No version at all is older than any.
    let present = (!left.upstream.is_empty()).cmp(&!right.upstream.is_empty());
    Some(
        present
            .then(left.epoch.cmp(&right.epoch))
            .then_with(|| compare_part(left.upstream, right.upstream))
            .then_with(|| compare_part(left.revision, right.revision)),
    )
}

struct Version<'a> {
    epoch: u32,
    upstream: &'a str,
    revision: &'a str,
}

fn split(version: &str) -> Option<Version<'_>> {
    if version.contains(char::is_whitespace) || version.ends_with(['-', ':']) {
        return None;
    }
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    Some(Version { epoch: epoch.parse().ok()?, upstream, revision })
}

fn compare_part(mut left: &str, mut right: &str) -> Ordering {
    while !(left.is_empty() && right.is_empty()) {
        let order = take_weights(&mut left)
            .cmp(take_weights(&mut right))
            .then(compare_numbers(take_digits(&mut left), take_digits(&mut right)));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// A tilde sorts before the end of the text, and letters before other signs.
fn take_weights<'a>(text: &mut &'a str) -> impl Iterator<Item = i16> + use<'a> {
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i16::from(byte),
        _ => i16::from(byte) + 256,
    };
    take_while(text, |c| !c.is_ascii_digit()).bytes().map(weight).chain([0])
}
