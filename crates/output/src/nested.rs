//! The default outputter: an indented tree.

use std::fmt::Display;

use brine_value::{Map, Value, split_lines};

use crate::palette::push_line;
use crate::{Colour, Settings};

pub fn format(data: &Value, margin: usize, failed: bool, settings: &Settings) -> String {
    let (keys, branches) =
        if failed { (Colour::Red, Colour::Red) } else { (Colour::Cyan, Colour::Green) };
    let mut tree = Tree { out: String::new(), settings, keys, branches };
    tree.value(data, margin, "");
    tree.out
}

/// By key, or by the keys' text where they are of unlike kinds.
pub(crate) fn sorted_entries(map: &Map) -> Vec<(&Value, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    if entries.array_windows().all(|[(left, _), (right, _)]| left.python_cmp(right).is_some()) {
        entries.sort_by(|(left, _), (right, _)| left.total_cmp(right));
    } else {
        entries.sort_by_cached_key(|(key, _)| key.to_string());
    }
    entries
}

struct Tree<'a> {
    out: String,
    settings: &'a Settings,
    keys: Colour,
    branches: Colour,
}

impl Tree<'_> {
    fn value(&mut self, value: &Value, margin: usize, bullet: &str) {
        match value {
            Value::Str(text) => self.text(text, margin, bullet),
            Value::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => self.text(text, margin, bullet),
                Err(_) => self.text(&value.repr(), margin, bullet),
            },
            Value::List(items) => items.iter().for_each(|item| self.item(item, margin)),
            Value::Map(map) => self.map(map, margin),
            scalar => self.line(margin, Colour::LightYellow, format_args!("{bullet}{scalar}"), ""),
        }
    }

    fn text(&mut self, text: &str, margin: usize, bullet: &str) {
        for (index, line) in split_lines(text).enumerate() {
            let (shown, line) = (if index == 0 { bullet } else { "" }, self.settings.defused(line));
            self.line(margin, Colour::Green, format_args!("{shown:0$}{line}", bullet.len()), "");
        }
    }

    fn item(&mut self, item: &Value, margin: usize) {
        if matches!(item, Value::List(_) | Value::Map(_)) {
            self.line(margin, self.branches, "|_", "");
            self.value(item, margin + 2, "");
        } else {
            self.value(item, margin, "- ");
        }
    }

    fn map(&mut self, map: &Map, margin: usize) {
        if margin > 0 {
            self.line(margin, self.keys, "----------", "");
        }
        for (key, value) in sorted_entries(map) {
            self.line(margin, self.keys, self.settings.defused(&key.to_text()), ":");
            self.value(value, margin + 4, "");
        }
    }

    fn line(&mut self, margin: usize, colour: Colour, text: impl Display, suffix: &str) {
        push_line!(self.out, "{:margin$}{}{suffix}", "", self.settings.palette.paint(colour, text));
    }
}
