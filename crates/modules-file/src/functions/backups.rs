//! Functions for the copies that `backup: minion` keeps.

use std::collections::BTreeMap;
use std::path::Path;

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, WholeFile, remove_tree};

use crate::backup::{self, Backup};
use crate::paths::{UserPath, inspect};

/// Lists a file's backups by number, the newest being 0.
#[function(alias = "list_backup")]
pub fn list_backups(
    cx: &Context,
    /// The file.
    path: UserPath,
    /// How many to list at most.
    limit: Option<usize>,
) -> Map {
    numbered(backups_of(cx, &path), limit)
}

/// Lists the backups of every file in a folder, by file name.
#[function]
pub fn list_backups_dir(
    cx: &Context,
    /// The folder, ending in a slash.
    path: UserPath,
    /// How many to list at most for each file.
    limit: Option<usize>,
) -> Map {
    let ends_in_slash = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let member = if ends_in_slash { path.join("any") } else { path.0 };
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for backup in backup::list_beside(cx, &member) {
        by_file.entry(backup.original.clone()).or_default().push(backup);
    }
    by_file.into_iter().map(|(name, backups)| (name, numbered(backups, limit))).collect()
}

#[derive(Args)]
pub struct Choice {
    /// The file.
    path: UserPath,
    /// The backup's number in `file.list_backups`.
    backup_id: Value,
}

/// Puts a backup's content back, after backing up what the file holds now.
#[function]
pub fn restore_backup(cx: &Context, #[arg(flatten)] choice: Choice) -> Map {
    choice.act(cx, |backup| {
        let mut file = WholeFile::at(&choice.path);
        if choice.path.exists() {
            backup::save(cx, &choice.path)?;
        } else {
            let saved = inspect(backup, true)?;
            file = file.owner(Owner::of(&saved)).mode(Mode::of(&saved));
        }
        file.copy_from(backup)?;
        Ok(format!("Restored {} to {}", backup.display(), choice.path.display()))
    })
}

/// Removes one of a file's backups.
#[function(alias = "remove_backup")]
pub fn delete_backup(cx: &Context, #[arg(flatten)] choice: Choice) -> Map {
    choice.act(cx, |backup| remove_tree(backup).map(|_| format!("Removed {}", backup.display())))
}

impl Choice {
    fn act(&self, cx: &Context, action: impl FnOnce(&Path) -> Result<String>) -> Map {
        let chosen = self
            .backup_id
            .parse()
            .ok()
            .and_then(|number| backups_of(cx, &self.path).into_iter().nth(number));
        let chosen =
            chosen.explain(|| format!("{} has no backup {}", self.path.display(), self.backup_id));
        let done = chosen.and_then(|backup| action(&backup.location));
        map! { "result" => done.is_ok(), "comment" => done.unwrap_or_else(|problem| problem.to_string()) }
    }
}

fn backups_of(cx: &Context, path: &Path) -> Vec<Backup> {
    let mut backups = backup::list_beside(cx, path);
    backups.retain(|backup| path.file_name().is_some_and(|name| name == backup.original.as_str()));
    backups
}

fn numbered(backups: Vec<Backup>, limit: Option<usize>) -> Map {
    let describe = |backup: Backup| {
        map! {
            "Backup Time" => backup.made.strftime("%a %b %d %Y %H:%M:%S.%6f").to_string(),
            "Size" => backup.location.metadata().map_or(0, |found| found.len()),
            "Location" => backup.location,
        }
    };
    backups.into_iter().take(limit.unwrap_or(usize::MAX)).map(describe).enumerate().collect()
}
