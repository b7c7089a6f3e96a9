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

/// The standard library cannot tell decimal digits from other numerals, so this knows the commoner scripts.
pub fn is_decimal(c: char) -> bool {
    let code = u32::from(c);
    let indic = (0x966..=0xdef).contains(&code) && (0x66..=0x6f).contains(&(code & 0x7f));
    indic
        || matches!(code, 0x30..=0x39 | 0x660..=0x669 | 0x6f0..=0x6f9 | 0xe50..=0xe59 | 0xff10..=0xff19)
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
