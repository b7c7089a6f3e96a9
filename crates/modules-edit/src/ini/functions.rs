//! The `ini` execution functions.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::document::Section;
use super::{Dialect, IniFile};

/// Sets options, creating the file and its sections as needed, and returns what changed.
#[function]
pub fn set_option(
    cx: &Context,
    /// The file to edit.
    file_name: PathBuf,
    /// Sections with their options, and top-level options.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)] dialect: Dialect,
    /// Write no spaces around the separator.
    no_spaces: bool,
) -> Result<Map> {
    let mut ini = IniFile { no_spaces, ..IniFile::read(&file_name, &dialect)? };
    let changes = ini.document.update(&sections)?;
    if !changes.is_empty() || !ini.file.exists {
        ini.save(cx)?;
    }
    Ok(changes)
}

/// Returns an option's value, or null if it is not set.
#[function]
pub fn get_option(
    /// The file to read.
    file_name: PathBuf,
    /// The section, or null for a top-level option.
    section: Option<String>,
    /// The option's name.
    option: String,
    #[arg(flatten)] dialect: Dialect,
) -> Result<Option<Value>> {
    let document = IniFile::read(&file_name, &dialect)?.document;
    let options = match section.as_deref() {
        None | Some("") => Some(document.to_map()),
        Some(name) => document.section(name).map(Section::options),
    };
    Ok(options.and_then(|options| options.get(&option).cloned()))
}

/// Removes an option and returns the value that it had.
#[function]
pub fn remove_option(
    cx: &Context,
    /// The file to edit.
    file_name: PathBuf,
    /// The section, or null for a top-level option.
    section: Option<String>,
    /// The option's name.
    option: String,
    #[arg(flatten)] dialect: Dialect,
) -> Result<Option<String>> {
    let mut ini = IniFile::read(&file_name, &dialect)?;
    let old = match section.as_deref() {
        None | Some("") => ini.document.top.remove(&option),
        Some(name) => ini.document.section_mut(name).and_then(|section| section.remove(&option)),
    };
    if old.is_some() {
        ini.save(cx)?;
    }
    Ok(old)
}

/// Returns the options of one section.
#[function]
pub fn get_section(
    /// The file to read.
    file_name: PathBuf,
    /// The section's name.
    section: String,
    #[arg(flatten)] dialect: Dialect,
) -> Result<Map> {
    let document = IniFile::read(&file_name, &dialect)?.document;
    Ok(document.section(&section).map(Section::options).unwrap_or_default())
}

/// Removes a section and returns the options that it had.
#[function]
pub fn remove_section(
    cx: &Context,
    /// The file to edit.
    file_name: PathBuf,
    /// The section's name.
    section: String,
    #[arg(flatten)] dialect: Dialect,
) -> Result<Option<Map>> {
    let mut ini = IniFile::read(&file_name, &dialect)?;
    let old = ini.document.remove_section(&section);
    if old.is_some() {
        ini.save(cx)?;
    }
    Ok(old)
}

/// Returns every section and option of a file.
#[function]
pub fn get_ini(
    /// The file to read.
    file_name: PathBuf,
    #[arg(flatten)] dialect: Dialect,
) -> Result<Map> {
    Ok(IniFile::read(&file_name, &dialect)?.document.to_map())
}
