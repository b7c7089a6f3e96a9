//! The JSON records in the layout, each with the number of its format.

use std::path::Path;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::json;
use brine_host::fs::{Mode, WholeFile, read_if_exists};
use brine_value::{FromValue, Map, Value, map};

use crate::layout::sync_folder;

pub fn load<T>(
    path: &Path,
    format: i64,
    parse: impl FnOnce(&Value) -> Result<T>,
) -> Result<Option<T>> {
    let read = |content: Vec<u8>| {
        let stored = json::load(std::str::from_utf8(&content)?)?;
        let found: i64 = field(&stored, "format")?;
        if found != format {
            bail!("it has format {found}, and this Brine reads format {format}");
        }
        parse(&stored)
    };
    read_if_exists(path)?.map(read).transpose().explain(|| format!("cannot use {}", path.display()))
}

/// Returns once the record would survive a power cut.
pub fn save(path: &Path, format: i64, fields: Map) -> Result<()> {
    let mut stored = map! { "format" => format };
    stored.extend(fields);
    let text = json::dump(&stored.into(), &json::DumpOptions::indented(2)) + "\n";
    WholeFile::at(path).mode(Mode::new(0o600)).write(text)?;
    path.parent().map_or(Ok(()), sync_folder)
}

pub fn field<T: FromValue>(stored: &Value, name: &str) -> Result<T> {
    stored.get(name).unwrap_or(&Value::Null).parse().explain(|| format!("`{name}`"))
}
