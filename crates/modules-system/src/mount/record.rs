//! The options that each place was last mounted with, so that dropping one causes a remount.
//!
//! The file is the one that Salt keeps, with a `version` added.

use std::path::PathBuf;

use brine_formats::{json, yaml};
use brine_function::prelude::*;
use brine_host::fs::read_text;
use brine_host::fs::{Mode, WholeFile, makedirs};

use crate::machine::editing;

const VERSION: i64 = 1;

/// Empty if there is no record.
pub fn of(cx: &Context, point: &str) -> Map {
    all(cx).get(point).and_then(Value::as_map).cloned().unwrap_or_default()
}

/// `None` forgets the place.
pub fn set(cx: &Context, point: &str, record: Option<Map>) -> Result<()> {
    let _editing = editing();
    let mut records = all(cx);
    let old = match record.clone() {
        Some(record) => records.insert(point, record),
        None => records.remove(point),
    };
    if old == record.map(Value::from) {
        return Ok(());
    }
    let content = map! { "version" => VERSION, "mounts" => records };
    makedirs(&cx.config().cachedir)?;
    // Options may hold a password.
    WholeFile::at(&path(cx))
        .mode(Mode::new(0o600))
        .write(json::dump(&content.into(), &json::DumpOptions::indented(2)))
}

/// A file that is damaged or too new counts as empty, which can only delay a remount.
fn all(cx: &Context) -> Map {
    let content =
        read_text(path(cx)).ok().and_then(|text| yaml::load(&text).ok()).unwrap_or_default();
    let is_known = content.get("version").is_none_or(|version| version.as_i64() == Some(VERSION));
    content.get("mounts").and_then(Value::as_map).filter(|_| is_known).cloned().unwrap_or_default()
}

fn path(cx: &Context) -> PathBuf {
    cx.config().cachedir.join("mounts")
}
