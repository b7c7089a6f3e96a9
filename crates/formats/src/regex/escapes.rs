//! The escapes that patterns and replacements share.

type Result<T> = std::result::Result<T, String>;

pub fn control_escape(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\u{7}',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\u{b}',
        _ => return None,
    })
}

pub enum Numeric {
    Group(usize),
    Byte(u8),
}

/// Reads the escape that starts with the digit `first`: octal if that is 0 or it has three digits.
pub fn numeric_escape(first: char, rest: &mut &str) -> Result<Numeric> {
    if first == '0' || (first < '8' && matches!(rest.as_bytes(), [b'0'..=b'7', b'0'..=b'7', ..])) {
        return octal(first, rest).map(Numeric::Byte);
    }
    Ok(Numeric::Group(digits(first, rest, 10, 1) as usize))
}

pub fn octal(first: char, rest: &mut &str) -> Result<u8> {
    u8::try_from(digits(first, rest, 8, 2)).map_err(|_| r"an octal escape is above `\377`".into())
}

fn digits(first: char, rest: &mut &str, radix: u32, most_further: usize) -> u32 {
    let further: Vec<_> =
        rest.chars().take(most_further).map_while(|c| c.to_digit(radix)).collect();
    *rest = rest.get(further.len()..).unwrap_or_default();
    further.into_iter().fold(first.to_digit(radix).unwrap_or(0), |sum, digit| sum * radix + digit)
}
