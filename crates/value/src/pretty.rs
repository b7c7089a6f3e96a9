//! Python's `pprint`: a repr with sorted keys, broken over lines where it is too wide.

use crate::{ListKind, MapKind, Value};

const WIDTH: usize = 80;

/// `indent` is what each level of nesting adds; Python's default is 1.
pub fn pprint(value: &Value, indent: usize) -> String {
    let mut printer = Printer { out: String::new(), indent: indent.max(1) };
    printer.value(&with_sorted_keys(value), Place { column: 0, reserved: 0 });
    printer.out
}

/// A copy in which every map is plain, and sorted by key.
pub fn with_sorted_keys(value: &Value) -> Value {
    match value {
        Value::List(list) => {
            list.iter().map(with_sorted_keys).collect::<crate::List>().with_kind(list.kind()).into()
        }
        Value::Map(map) => {
            let mut sorted = map.clone().with_kind(MapKind::Plain);
            sorted.sort_keys();
            sorted.iter_mut().for_each(|(_, item)| *item = with_sorted_keys(item));
            sorted.into()
        }
        scalar => scalar.clone(),
    }
}

struct Printer {
    out: String,
    indent: usize,
}

#[derive(Clone, Copy)]
struct Place {
    column: usize,
    /// Room for the commas and brackets that will follow on the same line.
    reserved: usize,
}

fn width(text: &str) -> usize {
    text.chars().count()
}

impl Printer {
    fn value(&mut self, value: &Value, place: Place) {
        let flat = value.repr();
        if place.column + width(&flat) + place.reserved <= WIDTH {
            return self.out.push_str(&flat);
        }
        match value {
            Value::Map(map) => self.block(
                ("{", "}"),
                map.iter().map(|(key, item)| (format!("{key:?}: "), item)),
                place,
            ),
            Value::List(list) => {
                let brackets = match list.kind() {
                    ListKind::List => ("[", "]"),
                    ListKind::Tuple => ("(", if list.len() == 1 { ",)" } else { ")" }),
                };
                self.block(brackets, list.iter().map(|item| (String::new(), item)), place);
            }
            Value::Str(text) if !text.is_empty() => self.text(text, place),
            _ => self.out.push_str(&flat),
        }
    }

    fn block<'a>(
        &mut self,
        (open, close): (&str, &str),
        entries: impl ExactSizeIterator<Item = (String, &'a Value)>,
        place: Place,
    ) {
        let (count, column) = (entries.len(), place.column + self.indent);
        self.out.push_str(&format!("{open:0$}", self.indent));
        for (nth, (label, item)) in (1..).zip(entries) {
            self.out.push_str(&label);
            let reserved = if nth == count { place.reserved + close.len() } else { 1 };
            self.value(item, Place { column: column + width(&label), reserved });
            if nth < count {
                self.out.push_str(&format!(",\n{:column$}", ""));
            }
        }
        self.out.push_str(close);
    }

    /// Long text becomes adjacent literals, broken after line ends and spaces.
    fn text(&mut self, text: &str, place: Place) {
        let outermost = usize::from(place.column == 0);
        let column = place.column + outermost;
        let mut pieces: Vec<String> = Vec::new();
        let mut lines = text.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            let mut piece = String::new();
            let mut words = words(line).peekable();
            while let Some(word) = words.next() {
                let is_last = words.peek().is_none() && lines.peek().is_none();
                let reserved = if is_last { place.reserved + outermost } else { 0 };
                let longer = Value::from(format!("{piece}{word}")).repr();
                if !piece.is_empty() && column + width(&longer) + reserved > WIDTH {
                    pieces.push(std::mem::take(&mut piece));
                }
                piece.push_str(word);
            }
            pieces.push(piece);
        }
        let (open, close) = if outermost == 1 && pieces.len() > 1 { ("(", ")") } else { ("", "") };
        let literals: Vec<_> = pieces.into_iter().map(|piece| Value::from(piece).repr()).collect();
        self.out.push_str(&format!("{open}{}{close}", literals.join(&format!("\n{:column$}", ""))));
    }
}

/// Each word with the spaces that follow it.
fn words(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = line.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        let word = line.strip_suffix(rest).filter(|word| !word.is_empty())?;
        line = rest;
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    #[test]
    fn breaks_only_what_is_too_wide() {
        let long = "word ".repeat(16);
        let value = map! { "b" => list![long.trim(), 1], "a" => list![1, 2] }.into();
        let first = "word ".repeat(14);
        assert_eq!(
            pprint(&value, 1),
            format!("{{'a': [1, 2],\n 'b': ['{first}'\n       'word word',\n       1]}}")
        );
    }
}
