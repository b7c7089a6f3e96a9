//! The order of Alpine versions: `1.2.3a_rc1-r0`.

use std::cmp::Ordering;

use super::{take_digits, take_while};

/// From oldest to newest; the empty one stands for the release itself.
const SUFFIXES: [&str; 10] = ["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"];

pub fn compare(left: &str, right: &str) -> Option<Ordering> {
    Some(parse(left)?.cmp(&parse(right)?))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version<'a> {
    numbers: Vec<u128>,
    letter: &'a str,
    suffixes: Vec<(usize, u128)>,
    release: u128,
}

fn parse(version: &str) -> Option<Version<'_>> {
    let (version, release) = version.rsplit_once("-r").unwrap_or((version, "0"));
    // A commit hash after a tilde takes no part in the order.
    let mut parts = version.split('~').next()?.split('_');
    let mut letter = parts.next()?;
    let numbers = take_while(&mut letter, |c| c.is_ascii_digit() || c == '.');
    let suffix = |mut suffix: &str| {
        let word = take_while(&mut suffix, |c| !c.is_ascii_digit());
        let rank = SUFFIXES.iter().position(|known| *known == word)?;
        Some((rank, take_digits(&mut suffix).parse().unwrap_or(0)))
    };
    Some(Version {
        numbers: numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?,
        letter,
        suffixes: parts.chain([""]).map(suffix).collect::<Option<_>>()?,
        release: release.parse().ok()?,
    })
}
