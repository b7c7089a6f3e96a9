//! Python's two ways to format text: `%` and `str.format`.

mod braces;
mod percent;
mod spec;

pub use braces::braces;
pub use percent::percent;

/// Python's `ascii()`, given the `repr()`.
fn to_ascii(repr: &str) -> String {
    let escape = |c: char| match u32::from(c) {
        0..0x80 => c.to_string(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    repr.chars().map(escape).collect()
}

/// Removes a decimal number from the front of `text`.
fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Removes the first character of `text` if it is one of `choices`.
fn take_one_of(text: &mut &str, choices: &str) -> Option<char> {
    let first = text.chars().next().filter(|&c| choices.contains(c))?;
    *text = &text[first.len_utf8()..];
    Some(first)
}
