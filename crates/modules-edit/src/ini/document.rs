//! An INI file as sections of options and comments, read and laid out as Salt does.

use brine_function::prelude::*;

#[derive(Clone, Debug)]
pub struct Document {
    separator: String,
    /// What comes before the first header.
    pub top: Section,
    sections: Vec<(String, Section)>,
}

#[derive(Clone, Debug, Default)]
pub struct Section(Vec<Entry>);

#[derive(Clone, Debug)]
enum Entry {
    Option {
        name: String,
        value: String,
    },
    /// A comment, a blank line, or anything else that is written back untouched.
    Verbatim(String),
}

impl Document {
    pub fn parse(text: &str, separator: &str) -> Self {
        let mut document =
            Self { separator: separator.into(), top: Section::default(), sections: Vec::new() };
        let lines: Vec<&str> = text.lines().collect();
        for block in lines.chunk_by(|_, next| header(next).is_none()) {
            match block.split_first().and_then(|(first, body)| Some((header(first)?, body))) {
                Some((name, body)) => document.ensure_section(name).read(body, separator),
                None => document.top.read(block, separator),
            }
        }
        document
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|(other, _)| other == name).map(|(_, section)| section)
    }

    pub fn section_mut(&mut self, name: &str) -> Option<&mut Section> {
        self.sections.iter_mut().find(|(other, _)| other == name).map(|(_, section)| section)
    }

    pub fn section_names(&self) -> Vec<String> {
        self.sections.iter().map(|(name, _)| name.clone()).collect()
    }

    fn ensure_section(&mut self, name: &str) -> &mut Section {
        let place =
            self.sections.iter().position(|(other, _)| other == name).unwrap_or_else(|| {
                self.sections.push((name.into(), Section::default()));
                self.sections.len() - 1
            });
        &mut self.sections[place].1
    }

    /// Gives the options that the section had.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let place = self.sections.iter().position(|(other, _)| other == name)?;
        Some(self.sections.remove(place).1.options())
    }

    /// Sets top-level options and the options of sections, and gives each change's `before` and `after`.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let separator = self.separator.clone();
        let mut changes = Map::new();
        for (key, value) in wanted {
            let name = key.to_text();
            let Value::Map(options) = value else {
                changes.extend(self.top.set(&name, value, &separator)?.map(|change| (key, change)));
                continue;
            };
            let is_new = self.section(&name).is_none();
            let section = self.ensure_section(&name);
            let mut inner = Map::new();
            for (option, value) in options {
                inner.extend(
                    section
                        .set(&option.to_text(), value, &separator)?
                        .map(|change| (option, change)),
                );
            }
            if is_new {
                changes.insert(key, change((), section.options()));
            } else if !inner.is_empty() {
                changes.insert(key, inner);
            }
        }
        Ok(changes)
    }

    pub fn to_map(&self) -> Map {
        let mut all = self.top.options();
        all.extend(self.sections.iter().map(|(name, section)| (name, section.options())));
        all
    }

    pub fn render(&self, no_spaces: bool) -> String {
        let separator = match self.separator.trim_matches(' ') {
            "" => " ".to_owned(),
            bare if no_spaces => bare.to_owned(),
            bare => format!(" {bare} "),
        };
        let mut text = self.top.render(&separator);
        for (name, section) in &self.sections {
            let gap = if text.is_empty() { "" } else { "\n" };
            text += &format!("{gap}[{name}]\n{}", section.render(&separator));
        }
        text
    }
}

impl Section {
    fn read(&mut self, lines: &[&str], separator: &str) {
        let is_filled = |line: &&str| !line.trim().is_empty();
        let end = lines.iter().rposition(is_filled).map_or(0, |last| last + 1);
        let mut indent_of_option = 0;
        for line in lines.iter().take(end).skip_while(|line| !is_filled(line)) {
            let indent = line.len() - line.trim_start().len();
            if line.trim_start().starts_with(['#', ';']) {
                self.0.push(Entry::Verbatim((*line).into()));
            } else if let Some(Entry::Option { value: text, .. } | Entry::Verbatim(text)) =
                self.0.last_mut().filter(|_| indent > indent_of_option)
            {
                *text += &format!("\n{line}");
            } else if let Some((name, value)) = split_option(line, separator) {
                indent_of_option = indent;
                self.0.push(Entry::Option { name: name.into(), value: value.into() });
            } else {
                self.0.push(Entry::Verbatim((*line).into()));
            }
        }
    }

    /// Of an option that is repeated, the last value.
    pub fn options(&self) -> Map {
        let options = self.0.iter().filter_map(|entry| match entry {
            Entry::Option { name, value } => Some((name, crate::codec::printable(value))),
            Entry::Verbatim(_) => None,
        });
        options.collect()
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|entry| match entry {
            Entry::Option { name, value } if name == wanted => Some(value.as_str()),
            _ => None,
        })
    }

    pub fn remove(&mut self, name: &str) -> Option<String> {
        let old = crate::codec::printable(self.get(name)?);
        self.0.retain(|entry| !entry.is_option(name));
        Some(old)
    }

    /// A new option takes the place of a line that comments it out, if there is one.
    fn set(&mut self, name: &str, value: &Value, separator: &str) -> Result<Option<Map>> {
        if value.as_map().is_some() {
            bail!("the option `{name}` holds a mapping, but sections do not nest");
        }
        let value = value.to_text();
        if self.get(name) == Some(&value) {
            return Ok(None);
        }
        let place = self.0.iter().position(|entry| entry.is_option(name));
        let before = self.remove(name);
        let place = place.or_else(|| {
            let commented = self.0.iter().position(|entry| entry.comments_out(name, separator))?;
            self.0.remove(commented);
            Some(commented)
        });
        let option = Entry::Option { name: name.into(), value: value.to_string() };
        self.0.insert(place.unwrap_or(self.0.len()), option);
        Ok(Some(change(before, value)))
    }

    fn render(&self, separator: &str) -> String {
        let line = |entry: &Entry| match entry {
            Entry::Option { name, value } => format!("{name}{separator}{value}\n"),
            Entry::Verbatim(text) => format!("{text}\n"),
        };
        self.0.iter().map(line).collect()
    }
}

impl Entry {
    fn is_option(&self, wanted: &str) -> bool {
        matches!(self, Self::Option { name, .. } if name == wanted)
    }

    fn comments_out(&self, wanted: &str, separator: &str) -> bool {
        let Self::Verbatim(text) = self else { return false };
        let option = split_option(text.trim_start_matches('#'), separator);
        !text.contains('\n') && option.is_some_and(|(name, _)| name == wanted)
    }
}

pub fn change(before: impl Into<Value>, after: impl Into<Value>) -> Map {
    map! { "before" => before.into(), "after" => after.into() }
}

fn header(line: &str) -> Option<&str> {
    line.trim().strip_prefix('[')?.strip_suffix(']').filter(|name| !name.is_empty())
}

fn split_option<'a>(line: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (name, value) = line.trim_start().split_once(separator)?;
    (!name.is_empty()).then(|| (name.trim_end(), value.trim_start()))
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn repeated_options_and_continuations_survive_an_edit() {
        let mut document = Document::parse("[a]\nx=1\nx=2\nlong=one\n  two\n#port=80\nend=\n", "=");
        document.update(&map! { "a" => map! { "port" => 81 }, "top" => true }).unwrap();
        assert_eq!(
            document.render(true),
            "top=True\n\n[a]\nx=1\nx=2\nlong=one\n  two\nport=81\nend=\n"
        );
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn options_survive_being_written(text in "((\\[[ab]\\]|[abé]{1,2} ?= ?[a=#]{0,3}|[#;][a=]{0,3}|)\n){0,12}") {
            let document = Document::parse(&text, "=");
            assert_eq!(Document::parse(&document.render(false), "=").to_map(), document.to_map());
        }
    }
}
