//! Debian's control format, as dpkg's database and apt's reports have it.

/// Splits at blank lines.
pub fn paragraphs(text: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memmem::find_iter(text.as_bytes(), b"\n\n").chain([text.len()]);
    let mut start = 0;
    ends.filter_map(move |end| text.get(std::mem::replace(&mut start, end + 2)..end))
}

/// Each field's name and first line.
pub fn fields(paragraph: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts = paragraph.lines().filter(|line| !line.starts_with([' ', '\t']));
    starts.filter_map(|line| line.split_once(':')).map(|(name, value)| (name, value.trim()))
}

/// The first line of each named field, or nothing. Reads no further than it must.
pub fn pick<'a, const N: usize>(paragraph: &'a str, names: [&str; N]) -> [&'a str; N] {
    let mut values = [""; N];
    let mut missing = N;
    for (field, value) in fields(paragraph) {
        if let Some((slot, _)) = values.iter_mut().zip(names).find(|(_, name)| *name == field) {
            *slot = value;
            missing -= 1;
            if missing == 0 {
                break;
            }
        }
    }
    values
}
