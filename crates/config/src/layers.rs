//! Reading a configuration file and those it includes, over a table of defaults.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_diagnostic::{Diagnostic, Explain, Location, Result, error};
use brine_formats::{text, yaml};
use brine_value::merge::{self, Lists};
use brine_value::{FromValue, Map, OneOrMany, Str, Value};

use crate::paths::expand_glob;

const MAX_INCLUDE_DEPTH: usize = 16;

/// Settings of any daemon, not yet resolved, that remember where they were written.
pub struct Layers {
    pub settings: Map,
    pub warnings: Vec<String>,
    /// Each file's path and text, in the order of reading.
    files: Vec<(PathBuf, String)>,
}

impl Layers {
    pub fn new(defaults: Map) -> Self {
        Self { settings: defaults, warnings: Vec::new(), files: Vec::new() }
    }

    /// `file` need not exist. `default_include` goes over it, and `include` over that.
    pub fn read(file: &Path, defaults: Map) -> Result<Self> {
        let mut layers = Self::new(defaults);
        let main = layers.read_file(file)?;
        layers.override_with(main);
        layers.set("conf_file", file);

        let standard: OneOrMany<String> = layers.get("default_include")?;
        let chosen: OneOrMany<String> = layers.get("include")?;
        for patterns in [&standard, &chosen] {
            let included = layers.read_included(file, patterns, 0)?;
            layers.override_with(included);
        }
        for pattern in chosen.iter().filter(|pattern| matching(file, pattern).is_empty()) {
            layers.warn(format!("`include: {pattern}` in {} matches no file", file.display()));
        }
        Ok(layers)
    }

    /// Replaces whole settings, merging nothing.
    pub fn override_with(&mut self, settings: Map) {
        self.settings.extend(settings);
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.settings.insert(name, value);
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn get<T: FromValue>(&self, name: &str) -> Result<T> {
        typed(name, self.settings.get(name).unwrap_or(&Value::Null))
            .map_err(|problem| self.blame(name, problem))
    }

    pub fn get_or_default<T: FromValue + Default>(&self, name: &str) -> Result<T> {
        self.get::<Option<T>>(name).map(Option::unwrap_or_default)
    }

    /// Text that may be turned off by null, false or the empty string.
    pub fn name(&self, name: &str) -> Result<Option<Str>> {
        if self.flag(name) { self.get(name) } else { Ok(None) }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.settings.get(name).is_some_and(Value::is_truthy)
    }

    /// Points `problem` at the last line that sets `name`.
    pub fn blame(&self, name: &str, problem: Diagnostic) -> Diagnostic {
        let sets_it =
            |line: &str| line.split_once(':').is_some_and(|(key, _)| key.trim_end() == name);
        let place = self.files.iter().rev().find_map(|(path, text)| {
            let (number, _) = (1..).zip(text.lines()).find(|(_, line)| sets_it(line))?;
            Some(Location::new(path.to_string_lossy(), number))
        });
        match place {
            Some(place) => problem.at(place),
            None => problem,
        }
    }

    fn read_included(&mut self, from: &Path, patterns: &[String], depth: usize) -> Result<Map> {
        if depth > MAX_INCLUDE_DEPTH {
            let problem = error!("files include each other more than {MAX_INCLUDE_DEPTH} deep");
            return Err(self.blame("include", problem));
        }
        let mut merged = Map::new();
        for path in patterns.iter().flat_map(|pattern| matching(from, pattern)) {
            let mut settings = self.read_file(&path)?;
            if let Some(nested) = settings.get("include") {
                let nested: OneOrMany<String> =
                    typed("include", nested).map_err(|problem| self.blame("include", problem))?;
                settings.extend(self.read_included(&path, &nested, depth + 1)?);
            }
            merge::recursive(&mut merged, &settings, Lists::Extend);
        }
        Ok(merged)
    }

    fn read_file(&mut self, path: &Path) -> Result<Map> {
        let bytes = match fs::read(path) {
            Err(problem) if problem.kind() == ErrorKind::NotFound => return Ok(Map::new()),
            read => read.explain(|| format!("cannot read {}", path.display()))?,
        };
        let name = path.to_string_lossy();
        let text = text::decode(&bytes).map_err(|problem| problem.in_file(&name))?;
        // No excerpt: these files hold passwords.
        let parsed = yaml::load(&text).map_err(|problem| problem.in_file(&name))?;
        let doubt = yaml::look_alike(&text).map(|doubt| doubt.in_file(&name));
        self.warnings.extend(doubt.as_ref().map(Diagnostic::to_string));
        self.files.push((path.to_owned(), text.into_owned()));
        match parsed {
            Value::Map(settings) => Ok(settings),
            Value::Null => Ok(Map::new()),
            other => Err(doubt.unwrap_or_else(|| {
                error!("expected a mapping of settings, found {}", other.kind())
                    .at(Location::new(&*name, 1))
            })),
        }
    }
}

pub(crate) fn typed<T: FromValue>(name: &str, value: &Value) -> Result<T> {
    value.parse().explain(|| format!("setting `{name}`"))
}

/// The files that an `include` pattern in `from` names.
fn matching(from: &Path, pattern: &str) -> Vec<PathBuf> {
    let (base, pattern) = match (pattern.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => (home, rest),
        _ => (from.parent().map(Path::to_owned).unwrap_or_default(), pattern),
    };
    let base = glob::Pattern::escape(&base.to_string_lossy());
    let mut found = expand_glob(&Path::new(&base).join(pattern).to_string_lossy());
    found.retain(|path| !path.is_dir());
    found
}
