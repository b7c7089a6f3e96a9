//! The `ini` states.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::document::{Document, Section, change};
use super::{Dialect, IniFile};
use crate::codec::Codec;

/// Makes sure that options have the given values, creating the file and its sections as needed.
#[state(strict)]
pub fn options_present(
    /// The file to edit.
    name: PathBuf,
    /// Sections with their options, and top-level options.
    #[arg(default)]
    sections: Map,
    /// What stands between an option's name and its value.
    #[arg(default = "=".into())]
    separator: String,
    /// Remove every option and section that is not listed.
    strict: bool,
    /// The file's encoding, if it is not UTF-8.
    encoding: Codec,
    /// Write no spaces around the separator.
    no_spaces: bool,
) -> Result<Plan> {
    let mut ini = IniFile { no_spaces, ..IniFile::read(&name, &Dialect { separator, encoding })? };
    let mut changes = Map::new();
    if strict && !sections.is_empty() {
        changes = remove_unlisted(&mut ini.document, &sections);
    }
    for (key, updated) in ini.document.update(&sections)? {
        changes.child(key).extend(updated.parse::<Map>()?);
    }
    Ok(plan(ini, changes))
}

fn remove_unlisted(document: &mut Document, wanted: &Map) -> Map {
    let mut changes = remove_unlisted_options(&mut document.top, wanted);
    for name in document.section_names() {
        let listed = wanted
            .iter()
            .find(|(key, _)| key.to_text() == name)
            .and_then(|(_, body)| body.as_map());
        let removed = match listed.zip(document.section_mut(&name)) {
            Some((options, section)) => remove_unlisted_options(section, options),
            None => change(document.remove_section(&name), ()),
        };
        if !removed.is_empty() {
            changes.insert(name, removed);
        }
    }
    changes
}

fn remove_unlisted_options(section: &mut Section, wanted: &Map) -> Map {
    let mut unlisted = section.options();
    unlisted.retain(|name, _| !wanted.keys().any(|key| key.to_text() == name.to_text()));
    unlisted.keys().map(|name| (name, change(section.remove(&name.to_text()), ()))).collect()
}

/// Makes sure that options are not set.
#[state(strict)]
pub fn options_absent(
    /// The file to edit.
    name: PathBuf,
    /// For each section, the names of the options to remove; a top-level option is named by its key.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)] dialect: Dialect,
) -> Result<Plan> {
    let mut ini = IniFile::read(&name, &dialect)?;
    let mut changes = Map::new();
    for (key, listed) in &sections {
        let options: Vec<Value> = match listed {
            Value::Map(options) => options.keys().cloned().collect(),
            _ => listed.parse::<OneOrMany<Value>>()?.0,
        };
        let name = key.to_text();
        let section = if name.is_empty() || key.is_null() {
            Some(&mut ini.document.top)
        } else {
            ini.document.section_mut(&name)
        };
        if let Some(section) = section {
            for option in options {
                if let Some(old) = section.remove(&option.to_text()) {
                    changes.child(key).insert(option, old);
                }
            }
        } else if listed.as_list().is_none() {
            changes.extend(ini.document.top.remove(&name).map(|old| (key, old)));
        }
    }
    Ok(plan(ini, changes))
}

#[derive(Args)]
pub struct Listed {
    /// The file to edit.
    name: PathBuf,
    /// The names of the sections.
    #[arg(default)]
    sections: Value,
    #[arg(flatten)]
    dialect: Dialect,
}

/// Makes sure that sections exist, adding empty ones as needed.
#[state(strict)]
pub fn sections_present(#[arg(flatten)] listed: Listed) -> Result<Plan> {
    let mut ini = IniFile::read(&listed.name, &listed.dialect)?;
    let wanted =
        section_names(&listed.sections)?.into_iter().map(|section| (section, Map::new())).collect();
    let changes = ini.document.update(&wanted)?;
    Ok(plan(ini, changes))
}

/// Makes sure that sections do not exist.
#[state(strict)]
pub fn sections_absent(#[arg(flatten)] listed: Listed) -> Result<Plan> {
    let mut ini = IniFile::read(&listed.name, &listed.dialect)?;
    let remove = |section: String| ini.document.remove_section(&section).map(|old| (section, old));
    let changes = section_names(&listed.sections)?.into_iter().filter_map(remove).collect();
    Ok(plan(ini, changes))
}

/// The items of a list, or the keys of a mapping.
fn section_names(sections: &Value) -> Result<Vec<String>> {
    match sections {
        Value::Map(sections) => Ok(sections.keys().map(Value::to_string).collect()),
        _ => Ok(sections.parse::<OneOrMany<String>>().explain(|| "`sections`")?.0),
    }
}

/// As in Salt, a dry run predicts no `changes`; its comment names what would change.
fn plan(ini: IniFile, changes: Map) -> Plan {
    if changes.is_empty() {
        return Plan::unchanged("The file is as it should be");
    }
    let names = changes.keys().map(Value::to_string).collect::<Vec<_>>().join(", ");
    Plan::change(format!("These would change: {names}"), Map::new(), move |cx, outcome| {
        ini.save(cx)?;
        outcome.changes = changes;
        outcome.say(format!("Changed {names}"));
        Ok(())
    })
}
