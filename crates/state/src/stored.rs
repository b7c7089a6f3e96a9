//! Small private msgpack files in the cache folder, under the names that Salt gives them.

use std::io::ErrorKind;
use std::path::Path;

use brine_diagnostic::{Explain, Result};
use brine_formats::msgpack;
use brine_host::fs::{self, Mode, WholeFile};
use brine_value::Map;

/// Empty if there is no such file.
pub fn read(path: &Path) -> Result<Map> {
    let Some(bytes) = fs::read_if_exists(path)? else { return Ok(Map::new()) };
    let damaged = || format!("{} is damaged", path.display());
    msgpack::load(&bytes, msgpack::Binary::TextIfValid).explain(damaged)?.parse().explain(damaged)
}

/// An empty map removes the file.
pub fn write(path: &Path, data: Map) -> Result<()> {
    if data.is_empty() {
        return match std::fs::remove_file(path) {
            Err(problem) if problem.kind() == ErrorKind::NotFound => Ok(()),
            other => other.explain(|| format!("cannot remove {}", path.display())),
        };
    }
    path.parent().map_or(Ok(()), fs::makedirs)?;
    WholeFile::at(path).mode(Mode::parse("600")).write(msgpack::dump(&data.into())?)
}
