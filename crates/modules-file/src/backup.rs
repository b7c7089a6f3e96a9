//! Copies of replaced files, kept in the cache folder under Salt's names.

use std::fs;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, NewFolders, Owner, WholeFile, abspath};
use jiff::ZonedDateTime;
use jiff::civil::DateTime;

use crate::paths::inspect;

const STAMP: &str = "%a_%b_%d_%H:%M:%S_%6f_%Y";
const STAMP_LENGTH: usize = "Mon_Jan_01_00:00:00_000000_2000".len();

/// Saves the file if the `backup` argument, or else the `backup_mode` setting, is `minion` or `both`.
pub fn save_if_asked(cx: &Context, path: &Path, backup: Option<&Value>) -> Result<()> {
    let asked = backup.filter(|backup| backup.is_truthy()).or(cx.config().raw.get("backup_mode"));
    if matches!(asked.and_then(Value::as_str), Some("minion" | "both")) {
        save(cx, path)
    } else {
        Ok(())
    }
}

pub fn save(cx: &Context, path: &Path) -> Result<()> {
    let original = inspect(path, true)?;
    let folder = folder_for(cx, path);
    // A file may owe its secrecy to the folder that it is in.
    NewFolders::default().mode(Mode::new(0o700)).create(&folder)?;
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(format!("_{}", ZonedDateTime::now().strftime(STAMP)));
    WholeFile::at(&folder.join(name))
        .owner(Owner::of(&original))
        .mode(Mode::of(&original))
        .copy_from(path)
}

pub struct Backup {
    /// The name of the file that it is a copy of.
    pub original: String,
    pub made: DateTime,
    pub location: PathBuf,
}

/// The backups of `path` and of the files beside it, newest first.
pub fn list_beside(cx: &Context, path: &Path) -> Vec<Backup> {
    let parse = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (original, stamp) = name.split_at_checked(name.len().checked_sub(STAMP_LENGTH)?)?;
        let made = DateTime::strptime(STAMP, stamp).ok()?;
        Some(Backup {
            original: original.strip_suffix('_')?.to_owned(),
            made,
            location: entry.path(),
        })
    };
    let mut backups: Vec<_> = fs::read_dir(folder_for(cx, path))
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(parse)
        .collect();
    backups.sort_by_key(|backup| std::cmp::Reverse(backup.made));
    backups
}

fn folder_for(cx: &Context, path: &Path) -> PathBuf {
    let mut folder = cx.config().cachedir.join("file_backup");
    folder.extend(abspath(path).parent().into_iter().flatten().skip(1));
    folder
}
