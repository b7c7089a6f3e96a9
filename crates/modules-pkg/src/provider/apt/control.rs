//! Debian's control format, as dpkg's database and apt's reports have it.

use std::io::{self, Read};

use brine_value::Str;

/// What [`pick`] gives for each paragraph. The file passes through a small buffer, since it may be megabytes long.
pub fn records<const N: usize>(mut file: impl Read, names: [&str; N]) -> io::Result<Vec<[Str; N]>> {
    const PIECE: usize = 32 << 10;
    let (mut records, mut buffer) = (Vec::new(), Vec::with_capacity(PIECE));
    loop {
        let room = PIECE.saturating_sub(buffer.len()).max(PIECE / 2);
        let is_last = file.by_ref().take(room as u64).read_to_end(&mut buffer)? < room;
        let last_gap = || memchr::memmem::rfind(&buffer, b"\n\n").map_or(0, |gap| gap + 2);
        let whole = if is_last { buffer.len() } else { last_gap() };
        let bytes = &buffer[..whole];
        let text =
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let filled = paragraphs(&text).filter(|paragraph| !paragraph.is_empty());
        records.extend(filled.map(|paragraph| pick(paragraph, names).map(Str::new)));
        if is_last {
            return Ok(records);
        }
        buffer.drain(..whole);
    }
}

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
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', paragraph.as_bytes()).chain([paragraph.len()]) {
        let line = &paragraph[std::mem::replace(&mut start, end + 1)..end];
        let is_named =
            |name: &str| line.as_bytes().get(name.len()) == Some(&b':') && line.starts_with(name);
        if let Some((slot, name)) = values.iter_mut().zip(names).find(|(_, name)| is_named(name)) {
            *slot = line[name.len() + 1..].trim();
            missing -= 1;
            if missing == 0 {
                break;
            }
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_may_span_pieces() {
        let record =
            |size: usize| format!("Description: x\n {}\nPackage: p{size}\n\n", "é".repeat(size));
        let sizes = [1, 9_000, 8_000, 50_000, 3];
        let found = records(sizes.map(record).concat().as_bytes(), ["Package"]).unwrap();
        assert_eq!(found, sizes.map(|size| [Str::from(format!("p{size}"))]));
    }
}
