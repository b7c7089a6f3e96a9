//! The order of `epoch:version-release` for rpm, and for pacman, which differs in details.

use std::cmp::Ordering;

use super::{compare_numbers, take_digits, take_while};

/// Releases count only if both versions have one, so that `1.0` stands for any build of 1.0.
pub fn compare(left: &str, right: &str, compare_part: fn(&str, &str) -> Ordering) -> Ordering {
    let ((left_epoch, left, left_release), (right_epoch, right, right_release)) =
        (split(left), split(right));
    compare_numbers(left_epoch, right_epoch).then_with(|| compare_part(left, right)).then_with(
        || left_release.zip(right_release).map_or(Ordering::Equal, |(a, b)| compare_part(a, b)),
    )
}

fn split(version: &str) -> (&str, &str, Option<&str>) {
    let (epoch, rest) = version
        .split_once(':')
        .filter(|(epoch, _)| epoch.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or(("", version));
    match rest.rsplit_once('-') {
        Some((version, release)) => (epoch, version, Some(release)),
        None => (epoch, rest, None),
    }
}

/// What comes next in a version, from the oldest kind to the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Tilde,
    End,
    Caret,
    Word,
    Number,
}

pub fn compare_rpm_part(mut left: &str, mut right: &str) -> Ordering {
    loop {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '~' && c != '^';
        (left, right) =
            (left.trim_start_matches(is_separator), right.trim_start_matches(is_separator));
        if left.is_empty() && right.is_empty() {
            return Ordering::Equal;
        }
        let order = compare_segment(&mut left, &mut right);
        if order.is_ne() {
            return order;
        }
    }
}

/// For pacman a trailing word marks a prerelease, and a longer separator is newer.
pub fn compare_pacman_part(mut left: &str, mut right: &str) -> Ordering {
    while !left.is_empty() && !right.is_empty() {
        let separator = |side: &mut &str| take_while(side, |c| !c.is_ascii_alphanumeric()).len();
        let separators = separator(&mut left).cmp(&separator(&mut right));
        if left.is_empty() || right.is_empty() {
            break;
        }
        let order = separators.then(compare_segment(&mut left, &mut right));
        if order.is_ne() {
            return order;
        }
    }
    let rank =
        |rest: &str| rest.chars().next().map_or(1, |c| if c.is_ascii_alphabetic() { 0 } else { 2 });
    rank(left).cmp(&rank(right))
}

fn compare_segment(left: &mut &str, right: &mut &str) -> Ordering {
    match (take_segment(left), take_segment(right)) {
        ((Kind::Number, left), (Kind::Number, right)) => compare_numbers(left, right),
        (left, right) => left.cmp(&right),
    }
}

fn take_segment<'a>(text: &mut &'a str) -> (Kind, &'a str) {
    for (sign, kind) in [('~', Kind::Tilde), ('^', Kind::Caret)] {
        if let Some(rest) = text.strip_prefix(sign) {
            *text = rest;
            return (kind, "");
        }
    }
    match text.chars().next() {
        None => (Kind::End, ""),
        Some('0'..='9') => (Kind::Number, take_digits(text)),
        Some(_) => (Kind::Word, take_while(text, |c| c.is_ascii_alphabetic())),
    }
}
