//! Letter case and classes of digits, as Python sees them.

pub fn capitalize(text: &str) -> String {
    let mut chars = text.chars();
    let mut out = String::new();
    chars.next().into_iter().for_each(|first| push_title_case(&mut out, first));
    out + &chars.as_str().to_lowercase()
}

pub fn title(text: &str) -> String {
    let mut out = String::new();
    for (c, within_word) in with_word_state(text) {
        if within_word {
            out.extend(c.to_lowercase());
        } else {
            push_title_case(&mut out, c);
        }
    }
    out
}

pub fn swap(text: &str) -> String {
    let swap = |c: char| {
        if c.is_uppercase() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
    };
    text.chars().map(swap).collect()
}

pub fn fold(text: &str) -> String {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

pub fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

pub fn is_title(text: &str) -> bool {
    let fits = |(c, within_word): (char, bool)| !is_cased(c) || c.is_lowercase() == within_word;
    text.contains(is_cased) && with_word_state(text).all(fits)
}

pub fn is_decimal(c: char) -> bool {
    decimal_value(c).is_some()
}

/// `text` with the decimal digits of every script as ASCII ones, since Python reads them all as numbers.
pub fn with_ascii_digits(text: &str) -> String {
    text.chars().map(|c| decimal_value(c).map_or(c, |value| char::from(b'0' + value))).collect()
}

/// The standard library cannot tell decimal digits from other numerals.
fn decimal_value(c: char) -> Option<u8> {
    /// In each script the other nine digits follow the zero.
    const ZEROS: [u32; 66] = [
        0x30, 0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66,
        0xde6, 0xe50, 0xed0, 0xf20, 0x1040, 0x1090, 0x17e0, 0x1810, 0x1946, 0x19d0, 0x1a80, 0x1a90,
        0x1b50, 0x1bb0, 0x1c40, 0x1c50, 0xa620, 0xa8d0, 0xa900, 0xa9d0, 0xa9f0, 0xaa50, 0xabf0,
        0xff10, 0x104a0, 0x10d30, 0x11066, 0x110f0, 0x11136, 0x111d0, 0x112f0, 0x11450, 0x114d0,
        0x11650, 0x116c0, 0x11730, 0x118e0, 0x11950, 0x11c50, 0x11d50, 0x11da0, 0x16a60, 0x16ac0,
        0x16b50, 0x1d7ce, 0x1d7d8, 0x1d7e2, 0x1d7ec, 0x1d7f6, 0x1e140, 0x1e2f0, 0x1e950, 0x1fbf0,
    ];
    let distance = ZEROS.iter().map_while(|&zero| u32::from(c).checked_sub(zero)).last()?;
    u8::try_from(distance).ok().filter(|&value| value < 10)
}

pub fn is_digit(c: char) -> bool {
    is_decimal(c) || matches!(c, '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '₀'..='₉' | '①'..='⑨')
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

/// Each character, and whether a letter comes just before it.
fn with_word_state(text: &str) -> impl Iterator<Item = (char, bool)> {
    text.chars().zip(std::iter::once(false).chain(text.chars().map(is_cased)))
}

fn push_title_case(out: &mut String, c: char) {
    let mut upper = c.to_uppercase();
    out.extend(upper.next());
    out.extend(upper.flat_map(char::to_lowercase));
}
