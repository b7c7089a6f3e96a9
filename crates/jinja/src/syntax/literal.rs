//! Reading names, numbers and strings. Each function gives the value and the text after it.

use brine_value::{BigInt, Value};

use crate::limits;

type Read<'s, T> = Result<(T, &'s str), String>;

pub fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '\u{b7}' | '\u{300}'..='\u{36f}')
}

pub fn name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len()))
}

/// In `a.0.1`, the digits after a dot are an index and not the start of a float.
pub fn number(text: &str, after_dot: bool) -> Read<'_, Value> {
    let radix = match text.get(..2) {
        Some("0b" | "0B") => 2,
        Some("0o" | "0O") => 8,
        Some("0x" | "0X") => 16,
        _ => 10,
    };
    if radix != 10
        && let (digits, rest) = digits(&text[2..], radix)
        && !digits.is_empty()
    {
        return Ok((integer(digits, radix)?, rest));
    }
    let (whole, after_whole) = digits(text, 10);
    let after_fraction = skip_digits(after_whole.strip_prefix('.')).unwrap_or(after_whole);
    let exponent = after_fraction.strip_prefix(['e', 'E']);
    let exponent = exponent.map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let rest = skip_digits(exponent).unwrap_or(after_fraction);
    if !after_dot && rest.len() < after_whole.len() {
        let float = text[..text.len() - rest.len()].replace('_', "").parse::<f64>();
        return Ok((Value::Float(float.map_err(|error| error.to_string())?), rest));
    }
    if whole.starts_with('0') && whole.contains(|c| !matches!(c, '0' | '_')) {
        return Err("an integer cannot start with 0; quote it, or write octal as 0o644".into());
    }
    Ok((integer(whole, 10)?, after_whole))
}

fn skip_digits(text: Option<&str>) -> Option<&str> {
    text.filter(|text| text.starts_with(|c: char| c.is_ascii_digit()))
        .map(|text| digits(text, 10).1)
}

/// Splits after the digits, each of which may follow one underscore.
fn digits(text: &str, radix: u32) -> (&str, &str) {
    let mut rest = text;
    while let Some(after) =
        rest.strip_prefix('_').unwrap_or(rest).strip_prefix(|c: char| c.is_digit(radix))
    {
        rest = after;
    }
    text.split_at(text.len() - rest.len())
}

fn integer(digits: &str, radix: u32) -> Result<Value, String> {
    if let Ok(small) = i64::from_str_radix(digits, radix) {
        return Ok(Value::Int(small));
    }
    Some(digits.replace('_', ""))
        .filter(|digits| digits.len() <= limits::INTEGER_DIGITS)
        .and_then(|digits| BigInt::parse_bytes(digits.as_bytes(), radix))
        .map(Value::from)
        .ok_or_else(|| "the integer has too many digits".into())
}

/// Reads from after the opening `quote`.
pub fn string<'s>(mut rest: &'s str, quote: char, newline: &str) -> Read<'s, String> {
    let mut value = String::new();
    loop {
        let end = rest.find([quote, '\\', '\n']).ok_or("this string is never closed")?;
        value.push_str(&rest[..end]);
        let stopped_at = &rest[end..];
        rest = &rest[end + 1..];
        if stopped_at.starts_with(quote) {
            return Ok((value, rest));
        } else if stopped_at.starts_with('\n') {
            value.push_str(newline);
        } else {
            rest = escape(rest, &mut value)?;
        }
    }
}

/// Reads from after a backslash. An unknown escape keeps it.
fn escape<'s>(text: &'s str, value: &mut String) -> Result<&'s str, String> {
    let mut chars = text.chars();
    let Some(letter) = chars.next() else { return Ok(text) };
    let rest = chars.as_str();
    let code = |digits: Option<&str>, radix| {
        digits
            .filter(|digits| !digits.starts_with('+'))
            .and_then(|digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?))
            .ok_or_else(|| format!("the escape `\\{letter}` is not followed by a character's code"))
    };
    match letter {
        '\n' => {}
        '\\' | '\'' | '"' => value.push(letter),
        'a' => value.push('\x07'),
        'b' => value.push('\x08'),
        'f' => value.push('\x0c'),
        'n' => value.push('\n'),
        'r' => value.push('\r'),
        't' => value.push('\t'),
        'v' => value.push('\x0b'),
        '0'..='7' => {
            let length = text.bytes().take(3).take_while(|c| matches!(c, b'0'..=b'7')).count();
            value.push(code(text.get(..length), 8)?);
            return Ok(&text[length..]);
        }
        'x' | 'u' | 'U' => {
            let length = match letter {
                'x' => 2,
                'u' => 4,
                _ => 8,
            };
            value.push(code(rest.get(..length), 16)?);
            return Ok(&rest[length..]);
        }
        'N' => return Err("`\\N` escapes are not supported; write `\\u` and the code".into()),
        _ => value.extend(['\\', letter]),
    }
    Ok(rest)
}
