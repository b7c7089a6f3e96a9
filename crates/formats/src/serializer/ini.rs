//! INI files, as Python's `configparser` reads and writes them.

use std::fmt::Write;

use brine_diagnostic::{Explain, Result, bail};
use brine_value::{Map, Value};

use super::Options;

const DEFAULTS: &str = "DEFAULT";
const MAX_REFERENCE_DEPTH: usize = 10;
const MAX_VALUE_BYTES: usize = 1 << 20;

struct Settings {
    delimiters: Vec<String>,
    allow_no_value: bool,
    /// Whether a repeated section or key is an error.
    strict: bool,
    interpolates: bool,
}

impl Settings {
    fn from(options: &mut Options<'_>) -> Result<Self> {
        Ok(Self {
            delimiters: options.get("delimiters")?.unwrap_or_else(|| vec!["=".into(), ":".into()]),
            allow_no_value: options.flag("allow_no_value", false),
            strict: options.flag("strict", true),
            interpolates: options.flag("interpolation", true),
        })
    }
}

pub fn dump(value: &Value, options: &mut Options<'_>) -> Result<String> {
    let settings = Settings::from(options)?;
    let delimiter = settings.delimiters.first().map_or("=", String::as_str);
    let sections =
        value.as_map().explain(|| format!("configparser takes a mapping, not {}", value.kind()))?;
    let mut sections: Vec<_> = sections
        .iter()
        .filter(|(name, entries)| **name != DEFAULTS || entries.is_truthy())
        .collect();
    sections.sort_by_key(|(name, _)| **name != DEFAULTS);
    let mut out = String::new();
    for (name, entries) in sections {
        let entries =
            entries.as_map().explain(|| format!("the section `{name}` must be a mapping"))?;
        let lowered: Map =
            entries.iter().map(|(key, value)| (key.to_text().to_lowercase(), value)).collect();
        writeln!(out, "[{name}]")?;
        for (key, value) in &lowered {
            match value {
                Value::Null if settings.allow_no_value => writeln!(out, "{key}")?,
                Value::Null => bail!(
                    "`{key}` in the section `{name}` has no value; set the option `allow_no_value`"
                ),
                _ => writeln!(out, "{key} {delimiter} {}", value.to_text().replace('\n', "\n\t"))?,
            }
        }
        out.push('\n');
    }
    Ok(out)
}

/// Each section gets the entries of `[DEFAULT]`, and `%(name)s` is filled in.
pub fn load(source: &str, options: &mut Options<'_>) -> Result<Value> {
    let settings = Settings::from(options)?;
    let mut sections = parse(source, &settings)?;
    let defaults = sections
        .remove(DEFAULTS)
        .and_then(|defaults| defaults.as_map().cloned())
        .unwrap_or_default();
    for (name, section) in sections.iter_mut() {
        let mut written = defaults.clone();
        written.extend(section.as_map().into_iter().flatten());
        let mut entries = written.clone();
        for (key, value) in entries.iter_mut() {
            if let Some(text) = value.as_str().filter(|_| settings.interpolates) {
                *value = interpolate(text, &written, 0)
                    .explain(|| format!("`{key}` in the section `{name}`"))?
                    .into();
            }
        }
        *section = entries.into();
    }
    Ok(sections.into())
}

fn parse(source: &str, settings: &Settings) -> Result<Map> {
    let mut sections = Map::new();
    let mut section = None;
    let mut lines = (1..)
        .zip(source.lines())
        .filter(|(_, line)| !line.trim_start().starts_with(['#', ';']))
        .peekable();
    let indentation = |line: &str| line.len() - line.trim_start().len();
    while let Some((number, line)) = lines.next() {
        let content = line.trim();
        if content.is_empty() {
            continue;
        }
        if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            if settings.strict && name != DEFAULTS && sections.contains_key(name) {
                bail!("line {number}: the section `{name}` appears twice");
            }
            sections.child(name);
            section = Some(name);
            continue;
        }
        let entries = sections
            .child(section.explain(|| format!("line {number} comes before any `[section]`"))?);
        let splits =
            settings.delimiters.iter().filter_map(|delimiter| content.split_once(delimiter));
        let (key, value) = match splits.min_by_key(|(key, _)| key.len()) {
            Some((key, first)) => {
                let mut value = vec![first.trim()];
                let continues = |(_, next): &(u32, &str)| {
                    next.trim().is_empty() || indentation(next) > indentation(line)
                };
                value.extend(
                    std::iter::from_fn(|| lines.next_if(continues)).map(|(_, next)| next.trim()),
                );
                (key.trim_end(), value.join("\n").trim_end().into())
            }
            None if settings.allow_no_value => (content, Value::Null),
            None => bail!("line {number} is not `key = value`"),
        };
        if entries.insert(key.to_lowercase(), value).is_some() && settings.strict {
            bail!("line {number}: the key `{key}` appears twice in its section");
        }
    }
    Ok(sections)
}

fn interpolate(mut text: &str, entries: &Map, depth: usize) -> Result<String> {
    let mut out = String::new();
    while let Some((literal, rest)) = text.split_once('%') {
        out.push_str(literal);
        match rest.strip_prefix('(').and_then(|rest| rest.split_once(")s")) {
            Some((name, after)) => {
                let target = entries
                    .get_str(&name.to_lowercase())
                    .explain(|| format!("there is no key `{name}` to fill in"))?;
                if depth >= MAX_REFERENCE_DEPTH || out.len() > MAX_VALUE_BYTES {
                    bail!("the references go round in a circle, or grow too large");
                }
                out.push_str(&interpolate(target, entries, depth + 1)?);
                text = after;
            }
            None => {
                out.push('%');
                text = rest.strip_prefix('%').unwrap_or(rest);
            }
        }
    }
    Ok(out + text)
}
