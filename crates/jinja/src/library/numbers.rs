//! Filters that make or round numbers.

use brine_diagnostic::{Result, bail};
use brine_value::BigInt;

use crate::methods::{flag, int_or, text_or, with_ascii_digits};
use crate::object::{Operator, float_to_integer};
use crate::syntax::is_space;
use crate::{Args, Object, Runtime, limits};

/// Rounding to more digits than this, either side of the point, changes no float.
const FLOAT_DIGITS: i64 = 400;

pub fn abs(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    if value.as_f64().is_some_and(f64::is_sign_negative) {
        value.negate()
    } else {
        value.positive()
    }
}

pub fn int(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [default, base] = args.optional(["default", "base"])?;
    let exact = match (value.defined()?, numeral(&value)) {
        (_, Some(text)) => parse_integer(&text, int_or(base, 10)?),
        (Object::Float(number), _) if number.is_infinite() => bail!("infinity is not an integer"),
        _ => value.as_bigint(),
    };
    let truncated = || float_to_integer(to_float(&value)?).ok();
    Ok(exact.map(Object::from).or_else(truncated).or(default).unwrap_or(Object::Int(0)))
}

pub fn float(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [default] = args.optional(["default"])?;
    Ok(to_float(value.defined()?).map(Object::Float).or(default).unwrap_or(Object::Float(0.0)))
}

fn numeral(value: &Object) -> Option<String> {
    let text =
        if let Object::Bytes(bytes) = value { str::from_utf8(bytes).ok() } else { value.as_str() };
    Some(with_ascii_digits(text?.trim_matches(is_space)))
}

/// `text` without underscores, if each stands between two digits.
fn without_underscores(text: &str, radix: u32) -> Option<String> {
    let is_digit = |c: char| c.is_digit(radix);
    let is_placed =
        |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(is_placed).then(|| text.replace('_', ""))
}

fn to_float(value: &Object) -> Option<f64> {
    value.as_f64().or_else(|| without_underscores(&numeral(value)?, 10)?.parse().ok())
}

/// Python's `int(text, base)`.
fn parse_integer(text: &str, base: i64) -> Option<BigInt> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let prefixed = [("0b", 2), ("0o", 8), ("0x", 16)].into_iter().find_map(|(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix).filter(|_| base == 0 || base == radix)?;
        Some((digits.strip_prefix('_').unwrap_or(digits), radix))
    });
    let (digits, radix) = prefixed.unwrap_or((&unsigned, if base == 0 { 10 } else { base }));
    let radix = u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix))?;
    let digits = without_underscores(digits, radix)?;
    if digits.len() > limits::INTEGER_DIGITS || digits.starts_with(['+', '-']) {
        return None;
    }
    let size = BigInt::parse_bytes(digits.as_bytes(), radix)?;
    Some(if text.starts_with('-') { -size } else { size })
}

pub fn round(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [precision, method] = args.optional(["precision", "method"])?;
    let direction = match text_or(&method, "common")? {
        "common" if precision.as_ref().is_some_and(Object::is_none) => {
            return float_to_integer(value.expect_f64()?.round_ties_even());
        }
        "common" => {
            return round_to_even(&value, int_or(precision, 0)?.clamp(-FLOAT_DIGITS, FLOAT_DIGITS));
        }
        "ceil" => f64::ceil,
        "floor" => f64::floor,
        _ => bail!("the method must be `common`, `ceil` or `floor`"),
    };
    let scale = Object::Int(10).operate(Operator::Power, &precision.unwrap_or(Object::Int(0)))?;
    float_to_integer(direction(value.expect_f64()? * scale.expect_f64()?))?
        .operate(Operator::Divide, &scale)
}

/// Python's `round(value, digits)`, which keeps the type.
fn round_to_even(value: &Object, digits: i64) -> Result<Object> {
    let Some(number) = value.as_bigint() else {
        let number = value.expect_f64()?;
        let scale = 10f64.powf(-digits as f64).min(f64::MAX);
        return Ok(Object::Float(match usize::try_from(digits) {
            Ok(decimals) => format!("{number:.decimals$}").parse()?,
            Err(_) => (number / scale).round_ties_even() * scale,
        }));
    };
    let unit = BigInt::from(10).pow(u32::try_from(-digits).unwrap_or(0));
    let excess = (&number % &unit + &unit) % &unit;
    let below = number - &excess;
    let is_odd = (&below / &unit).bit(0);
    let rounds_up = excess * 2 + u8::from(is_odd) > unit;
    Ok(if rounds_up { below + unit } else { below }.into())
}

pub fn filesizeformat(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [binary] = args.optional(["binary"])?;
    let bytes = to_float(&value).ok_or_else(|| value.unexpected("a number"))?;
    let (base, prefixes, unit) =
        if flag(binary)? { (1024f64, "KMGTPEZY", "iB") } else { (1000.0, "kMGTPEZY", "B") };
    if bytes < base {
        let noun = if bytes == 1.0 { "Byte" } else { "Bytes" };
        return Ok(format!("{} {noun}", float_to_integer(bytes)?.to_text()?).into());
    }
    let fitting = prefixes.chars().zip(2..).find(|(_, power)| bytes < base.powi(*power));
    let (prefix, power) = fitting.unwrap_or(('Y', 9));
    Ok(format!("{:.1} {prefix}{unit}", base * bytes / base.powi(power)).into())
}
