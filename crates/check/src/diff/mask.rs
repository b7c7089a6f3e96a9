//! Hiding pillar values, and whatever was computed from them.
//!
//! Looking for the values would miss one that a filter has encoded. So a word is shown only if it is written in
//! the state tree, is a grain or is a pillar key; and even then not where it spells a pillar value.

use std::collections::HashSet;

use brine_function::Context;
use brine_value::Value;

use crate::offline::Ledger;

const HIDDEN: &str = "***";

#[derive(Default)]
pub struct Mask {
    public_words: HashSet<String>,
    /// Longest first.
    secrets: Vec<String>,
}

impl Mask {
    /// From what these sessions have read.
    pub fn of(sessions: [&Context; 2], grains: Option<&Value>) -> Self {
        let mut mask = Self::default();
        mask.publish("true false null");
        mask.publish(&grains.map(Value::repr).unwrap_or_default());
        for cx in sessions {
            mask.publish(&cx.config().id);
            for file in Ledger::of(cx).files_read() {
                mask.publish(&file.path.to_string_lossy());
                mask.publish(str::from_utf8(&file.content).unwrap_or_default());
            }
            mask.learn(&cx.pillar().data.clone().into());
        }
        mask.secrets.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        mask.secrets.dedup();
        mask
    }

    fn publish(&mut self, text: &str) {
        self.public_words
            .extend(text.split(|letter: char| !letter.is_alphanumeric()).map(String::from));
    }

    fn learn(&mut self, pillar: &Value) {
        match pillar {
            Value::Map(entries) => {
                for (key, value) in entries {
                    self.publish(&key.to_text());
                    self.learn(value);
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.learn(item)),
            Value::Null | Value::Bool(_) => {}
            value => {
                let text = value.to_text();
                let lines =
                    text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
                self.secrets.extend(lines.map(String::from));
            }
        }
    }

    pub fn hide(&self, text: &str) -> String {
        self.hiding(text, |word| !self.public_words.contains(word))
    }

    /// For Brine's own messages, whose words are in no tree.
    pub fn hide_values(&self, text: &str) -> String {
        self.hiding(text, |_| false)
    }

    fn hiding(&self, text: &str, is_private: impl Fn(&str) -> bool) -> String {
        let mut hidden = vec![false; text.len()];
        let is_edge = |at: usize| {
            !(text[..at].ends_with(char::is_alphanumeric)
                && text[at..].starts_with(char::is_alphanumeric))
        };
        for (start, secret) in self.secrets.iter().flat_map(|secret| text.match_indices(secret)) {
            if is_edge(start) && is_edge(start + secret.len()) {
                hidden[start..start + secret.len()].fill(true);
            }
        }
        let (mut start, mut last_private) = (0, None);
        for piece in text.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
            let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            if !word.is_empty() {
                // What stands between two private words is likely part of the same value.
                let from = last_private
                    .take()
                    .filter(|&end| !text[end..start].contains(char::is_whitespace));
                if is_private(word) {
                    hidden[from.unwrap_or(start)..start + word.len()].fill(true);
                    last_private = Some(start + word.len());
                }
            }
            start += piece.len();
        }
        let mut shown = String::new();
        for (at, letter) in text.char_indices() {
            match (hidden[at], at > 0 && hidden[at - 1]) {
                (false, _) => shown.push(letter),
                (true, false) => shown.push_str(HIDDEN),
                (true, true) => {}
            }
        }
        shown
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    #[test]
    fn shows_only_what_the_tree_says() {
        let mut mask = Mask::default();
        mask.publish("password = {{ x }} listen on 80 é");
        mask.learn(&map! { "app" => map! { "phrase" => "listen on!", "port" => 8 } }.into());
        assert_eq!(mask.hide("password = aHVu/dGVy+Mg é 80"), "password = *** é 80");
        assert_eq!(mask.hide("phrase: listen on! port 8"), "phrase: *** port ***");
        assert_eq!(mask.hide_values("cannot listen on! 88"), "cannot *** 88");
    }
}
