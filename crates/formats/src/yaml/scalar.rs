//! The types of unquoted scalars: YAML 1.1, except that Salt reads `0644` as decimal.

use brine_value::{BigInt, Value};

/// Python refuses longer integers too, since converting them takes quadratic time.
const MAX_DIGITS: usize = 4300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    /// `<<`
    Merge,
    /// `=`
    Default,
    Text,
}

pub fn kind_of(text: &str) -> Kind {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "yes" | "Yes" | "YES" | "no" | "No" | "NO" | "true" | "True" | "TRUE" | "false"
        | "False" | "FALSE" | "on" | "On" | "ON" | "off" | "Off" | "OFF" => Kind::Bool,
        "<<" => Kind::Merge,
        "=" => Kind::Default,
        _ if !text.starts_with(|c| matches!(c, '0'..='9' | '-' | '+' | '.')) => Kind::Text,
        _ if is_int(unsigned(text)) => Kind::Int,
        _ if is_float(text) => Kind::Float,
        _ if after_timestamp(text) == Some("") => Kind::Timestamp,
        _ => Kind::Text,
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn is_int(text: &str) -> bool {
    if let Some(digits) = text.strip_prefix("0x") {
        !digits.is_empty() && is_digits(digits, 16)
    } else if let Some(digits) = text.strip_prefix("0b") {
        !digits.is_empty() && is_digits(digits, 2)
    } else if text.starts_with('0') {
        is_digits(text, 8)
    } else {
        is_whole(text)
    }
}

/// Decimal digits, with any further places in base 60: `190:20:30`.
fn is_whole(text: &str) -> bool {
    let mut places = text.split(':');
    text.starts_with(|c: char| c.is_ascii_digit())
        && places.next().is_some_and(|first| is_digits(first, 10))
        && places
            .all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_float(text: &str) -> bool {
    if matches!(unsigned(text), ".inf" | ".Inf" | ".INF")
        || matches!(text, ".nan" | ".NaN" | ".NAN")
    {
        return true;
    }
    let Some((whole, rest)) = text.split_once('.') else { return false };
    let fraction = match rest.split_once(['e', 'E']) {
        None => rest,
        Some((fraction, exponent)) => {
            let digits = exponent.strip_prefix(['-', '+']).unwrap_or_default();
            if whole.contains(':') || after_digits(digits, 1, usize::MAX) != Some("") {
                return false;
            }
            fraction
        }
    };
    let starts_well = if whole.is_empty() {
        fraction.starts_with(|c: char| c.is_ascii_digit())
    } else {
        is_whole(unsigned(whole))
    };
    starts_well && is_digits(fraction, 10)
}

fn after_digits(text: &str, least: usize, most: usize) -> Option<&str> {
    let count = text.bytes().take(most).take_while(u8::is_ascii_digit).count();
    text.get(count..).filter(|_| count >= least)
}

fn after_timestamp(text: &str) -> Option<&str> {
    let mut rest = after_digits(text, 4, 4)?;
    for _ in 0..2 {
        rest = after_digits(rest.strip_prefix('-')?, 1, 2)?;
    }
    if rest.is_empty() {
        return (text.len() == "2020-01-02".len()).then_some(rest);
    }
    let blank = [' ', '\t'];
    rest = rest
        .strip_prefix(['T', 't'])
        .or_else(|| Some(rest.strip_prefix(blank)?.trim_start_matches(blank)))?;
    rest = after_digits(rest, 1, 2)?;
    for _ in 0..2 {
        rest = after_digits(rest.strip_prefix(':')?, 2, 2)?;
    }
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = after_digits(fraction, 0, usize::MAX)?;
    }
    match rest.trim_start_matches(blank) {
        "" => Some(rest),
        "Z" => Some(""),
        zone => {
            let rest = after_digits(zone.strip_prefix(['-', '+'])?, 1, 2)?;
            rest.strip_prefix(':').map_or(Some(rest), |minutes| after_digits(minutes, 2, 2))
        }
    }
}

pub fn boolean(text: &str) -> Option<Value> {
    let among = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let truth = among(["yes", "true", "on"]);
    (truth || among(["no", "false", "off"])).then_some(Value::Bool(truth))
}

pub fn integer(text: &str) -> Option<Value> {
    if !text.starts_with(['-', '+'])
        && let Ok(number) = text.parse()
    {
        return Some(Value::Int(number));
    }
    if text.len() > MAX_DIGITS {
        return None;
    }
    let prefixed = text.starts_with("0x") || text.starts_with("0b");
    let cleaned = if prefixed { text } else { text.trim_start_matches('0') }.replace('_', "");
    let digits = unsigned(&cleaned);
    let parse = |digits: &str, radix| BigInt::parse_bytes(digits.as_bytes(), radix);
    let size = if digits.is_empty() && !text.is_empty() {
        BigInt::ZERO
    } else if let Some(digits) = digits.strip_prefix("0x") {
        parse(digits, 16)?
    } else if let Some(digits) = digits.strip_prefix("0b") {
        parse(digits, 2)?
    } else if digits.starts_with('0') {
        parse(digits, 8)?
    } else {
        digits.split(':').try_fold(BigInt::ZERO, |sum, place| Some(sum * 60 + parse(place, 10)?))?
    };
    Some(if cleaned.starts_with('-') { -size } else { size }.into())
}

/// A number with a leading zero, as the standard reads it.
pub fn octal(text: &str) -> Option<Value> {
    i64::from_str_radix(text.strip_prefix('0')?, 8).ok().map(Value::Int)
}

pub fn float(text: &str) -> Option<Value> {
    let cleaned = text.replace('_', "").to_ascii_lowercase();
    let size = match unsigned(&cleaned) {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        digits => digits
            .split(':')
            .try_fold(0.0, |sum, place| Some(sum * 60.0 + place.parse::<f64>().ok()?))?,
    };
    Some(Value::Float(if cleaned.starts_with('-') { -size } else { size }))
}
