//! Which files answer which tags.

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_formats::{glob, text, yaml};
use brine_value::{List, Map, OneOrMany, Value, map};

pub struct Rules {
    /// Each glob for tags, with its files as they were written.
    entries: Vec<(String, Vec<String>)>,
    /// A file that holds the entries, and its text when it was last read.
    source: Option<(PathBuf, Option<String>)>,
}

impl Rules {
    pub fn read(config: &Config) -> Result<Self> {
        let read = || match config.raw.get("reactor").unwrap_or(&Value::Null) {
            Value::Str(path) => {
                let text = read_file(path.as_str().as_ref())?;
                let entries = parse_file(path.as_str().as_ref(), &text)?;
                Ok(Self { entries, source: Some((path.as_str().into(), Some(text))) })
            }
            written => parse(written).map(|entries| Self { entries, source: None }),
        };
        read().explain(|| "setting `reactor`")
    }

    pub fn files_for(&mut self, tag: &str) -> Vec<String> {
        self.refresh();
        let matching = self.entries.iter().filter(|(pattern, _)| glob::matches(pattern, tag));
        let mut files = Vec::new();
        for file in matching.flat_map(|(_, files)| files) {
            if !files.contains(file) {
                files.push(file.clone());
            }
        }
        files
    }

    pub fn list(&mut self) -> List {
        self.refresh();
        self.entries.iter().map(|(tag, files)| map! { tag => files.clone() }).collect()
    }

    /// False if the tag has files already.
    pub fn add(&mut self, tag: String, files: Vec<String>) -> bool {
        let is_new = self.entries.iter().all(|(known, _)| *known != tag);
        self.entries.extend(is_new.then_some((tag, files)));
        is_new
    }

    /// False if there is no such tag.
    pub fn delete(&mut self, tag: &str) -> bool {
        let place = self.entries.iter().position(|(known, _)| known == tag);
        place.map(|place| self.entries.remove(place)).is_some()
    }

    /// A file that has turned bad is reported once, and leaves the entries as they were.
    fn refresh(&mut self) {
        let Some((path, known)) = &mut self.source else { return };
        let text = read_file(path);
        if text.as_ref().ok() == known.as_ref() {
            return;
        }
        *known = text.as_ref().ok().cloned();
        match text.and_then(|text| parse_file(path, &text)) {
            Ok(entries) => self.entries = entries,
            Err(problem) => {
                tracing::error!(
                    "The reactor keeps its old tags, not those of {}: {problem}",
                    path.display()
                );
            }
        }
    }
}

fn read_file(path: &Path) -> Result<String> {
    let name = path.to_string_lossy();
    let content = std::fs::read(path).explain(|| format!("cannot read {name}"))?;
    Ok(text::decode(&content).map_err(|problem| problem.in_file(&name))?.into_owned())
}

fn parse_file(path: &Path, text: &str) -> Result<Vec<(String, Vec<String>)>> {
    let name = path.to_string_lossy();
    let written = yaml::load(text).map_err(|problem| problem.in_file(&name))?;
    if let Some(doubt) = yaml::look_alike(text) {
        tracing::warn!("{}", doubt.in_file(&name));
    }
    parse(&written)
}

fn parse(written: &Value) -> Result<Vec<(String, Vec<String>)>> {
    let entries = written.parse::<Option<OneOrMany<Map>>>()?.unwrap_or_default();
    let entry = |(tag, files): (Value, Value)| {
        let files =
            files.parse::<OneOrMany<String>>().explain(|| format!("the files of `{tag}`"))?;
        Ok((tag.to_string(), files.0))
    };
    entries.0.into_iter().flatten().map(entry).collect()
}
