//! Python's idea of a line.

/// `str.splitlines()`, which also breaks at a lone carriage return, a form feed and Unicode's separators.
pub fn split_lines(mut text: &str) -> impl Iterator<Item = &str> {
    const ENDS: [char; 10] =
        ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) = text.split_at(text.find(ENDS).unwrap_or(text.len()));
        text = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(ENDS)).unwrap_or(rest);
        Some(line)
    })
}
