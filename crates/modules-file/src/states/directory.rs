//! `file.directory`: a folder, and the permissions of what is in it.

use std::fs::Metadata;
use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs::{Mode, remove_tree};

use super::clean::Cleaning;
use super::links::check_backup_place;
use crate::owners::{Ownership, WindowsOnly};
use crate::paths::{AbsolutePath, inspect, require_parent};
use crate::patterns::Patterns;
use crate::permissions::{Permissions, owned_folders};
use crate::transfer::rename;
use crate::walk::{Entry, Walk};
use crate::wanted::Existing;

choice! {
    enum Recursion {
        User = "user",
        Group = "group",
        Mode = "mode",
        IgnoreFiles = "ignore_files",
        IgnoreFolders = "ignore_dirs",
        Silent = "silent",
    }
}

#[derive(Args)]
pub struct Directory {
    /// The folder's path.
    name: AbsolutePath,
    #[arg(flatten)]
    ownership: Ownership,
    /// What to apply below the folder too (`user`, `group`, `mode`), and how (`ignore_files`, `ignore_dirs`, `silent`).
    recurse: Option<Value>,
    /// How many levels down `recurse` reaches.
    max_depth: Option<usize>,
    /// The mode of the folder, and with `recurse` of those below it.
    #[arg(alias = "mode")]
    dir_mode: Option<Mode>,
    /// The mode of the files that `recurse` reaches; by default `dir_mode`.
    file_mode: Option<Mode>,
    /// Whether to create missing parent folders, with the same owner and mode.
    makedirs: bool,
    /// Whether to remove everything in the folder but what the required `file` states manage.
    clean: bool,
    /// What `clean` leaves alone: wildcards, or regular expressions after `E@`.
    #[arg(default)]
    exclude_pat: Patterns,
    /// Whether owner and mode are applied to what symbolic links point to.
    follow_symlinks: bool,
    /// Whether to remove a file or link that is in the way, or an older backup.
    force: bool,
    /// Where to move a file or link that is in the way.
    backupname: Option<PathBuf>,
    /// Whether a symbolic link to a folder will do.
    #[arg(default = true)]
    allow_symlink: bool,
    /// Whether to leave the folder's own owner and mode alone.
    children_only: bool,
    #[arg(flatten)]
    _windows: WindowsOnly,
}

/// Makes sure that a folder exists, with the right owner and mode.
#[state]
pub fn directory(cx: &Context, #[arg(flatten)] mut folder: Directory) -> Result<Plan> {
    folder.name.0 = folder.name.components().collect();
    if folder.clean && folder.max_depth.is_some() {
        bail!("`max_depth` cannot be used with `clean`");
    }
    let own = Permissions::new(&folder.ownership, folder.dir_mode);
    let reach = folder.reach(&own)?;
    let existing = Existing::at(&folder.name)?;
    let link_will_do = folder.allow_symlink && !folder.force;
    match (&existing.file, &existing.link) {
        (Some(found), None) if found.is_dir() => folder.plan_update(cx, own, reach, found),
        (Some(found), Some(link)) if found.is_dir() && link_will_do => {
            let current = if folder.follow_symlinks { found } else { link };
            folder.plan_update(cx, own, reach, current)
        }
        _ => folder.plan_creation(own, &existing),
    }
}

/// What `recurse` applies below the folder.
struct Reach {
    words: Vec<Recursion>,
    files: Permissions,
    folders: Permissions,
}

impl Reach {
    fn permissions_for(&self, entry: &Entry) -> Option<&Permissions> {
        let (ignored, permissions) = match entry.is_folder {
            true => (Recursion::IgnoreFolders, &self.folders),
            false => (Recursion::IgnoreFiles, &self.files),
        };
        (!self.words.contains(&ignored)).then_some(permissions)
    }

    /// The first of `user` and `group` that `recurse` names and the state does not give.
    fn lacking(&self) -> Option<Recursion> {
        let owners = &self.folders.owners;
        [(Recursion::User, &owners.user), (Recursion::Group, &owners.group)].into_iter().find_map(
            |(word, account)| (self.words.contains(&word) && account.is_none()).then_some(word),
        )
    }
}

impl Directory {
    fn reach(&self, own: &Permissions) -> Result<Option<Reach>> {
        let Some(words) = self.recurse.as_ref().filter(|words| words.is_truthy()) else {
            return Ok(None);
        };
        let words: Vec<Recursion> = words.parse().explain(|| "argument `recurse`")?;
        let has = |word| words.contains(&word);
        if has(Recursion::IgnoreFiles) && has(Recursion::IgnoreFolders) {
            bail!("`recurse` cannot have both `ignore_files` and `ignore_dirs`");
        }
        let mut folders = own.clone();
        folders.owners.user.take_if(|_| !has(Recursion::User));
        folders.owners.group.take_if(|_| !has(Recursion::Group));
        folders.mode.take_if(|_| !has(Recursion::Mode));
        let mode = self.file_mode.or(self.dir_mode).filter(|_| has(Recursion::Mode));
        Ok(Some(Reach { files: Permissions { mode, ..folders.clone() }, folders, words }))
    }

    fn plan_creation(self, own: Permissions, existing: &Existing) -> Result<Plan> {
        let shown = self.name.display().to_string();
        let occupied = existing.file.is_some() || existing.link.is_some();
        let (mut prediction, mut changes) = (Map::new(), Map::new());
        match &self.backupname {
            _ if !occupied => {}
            Some(backup) => {
                if check_backup_place(&self.name, backup, self.force)? {
                    prediction.insert(
                        "forced",
                        format!(
                            "Existing file at backup path {} would be removed",
                            backup.display()
                        ),
                    );
                }
                prediction
                    .insert("backup", format!("{shown} would be renamed to {}", backup.display()));
            }
            None if self.force => {
                let kind =
                    if existing.is_file() || existing.link.is_none() { "File" } else { "Symlink" };
                prediction.insert("forced", format!("{kind} would be forcibly replaced"));
                changes.insert("forced", format!("{kind} was forcibly replaced"));
            }
            None => {
                bail!("{shown} exists and is not a folder; `force` or `backupname` would make way")
            }
        }
        prediction.insert(&*self.name, map! { "directory" => "new" });
        Ok(Plan::change(
            format!("The folder {shown} is set to be created"),
            prediction,
            move |cx, outcome| {
                let folders = owned_folders(cx, &own.owners, own.mode)?;
                if occupied {
                    remove_tree(self.backupname.as_deref().unwrap_or(&self.name))?;
                    self.backupname.iter().try_for_each(|backup| rename(&self.name, backup))?;
                    outcome.changes = changes;
                }
                require_parent(&self.name, self.makedirs.then_some(folders))?;
                folders.create(&self.name)?;
                outcome.changes.insert(&*self.name, map! { "directory" => "new" });
                outcome.say(format!("Created the folder {shown}"));
                Ok(())
            },
        ))
    }

    fn plan_update(
        self,
        cx: &Context,
        own: Permissions,
        reach: Option<Reach>,
        current: &Metadata,
    ) -> Result<Plan> {
        let walk = Walk { max_depth: self.max_depth, ..Walk::default() };
        let entries =
            if reach.is_some() || self.clean { walk.below(&self.name)? } else { Vec::new() };
        let mut changes = Map::new();
        let mut wrong = Vec::new();
        for entry in &entries {
            let Some(wanted) = reach.as_ref().and_then(|reach| reach.permissions_for(entry)) else {
                continue;
            };
            // A file that has gone since the folder was listed needs nothing.
            let Ok(found) = inspect(&entry.path, self.follow_symlinks) else { continue };
            let differences = wanted.owner_and_mode_differences(&found);
            if !differences.is_empty() {
                changes.insert(&entry.path, differences);
                wrong.push((entry.path.clone(), entry.is_folder));
            }
        }
        // As in Salt, with `recurse` only what it names sets off a change, even on the folder itself.
        let differences =
            reach.as_ref().map_or(&own, |reach| &reach.folders).owner_and_mode_differences(current);
        if !self.children_only && !differences.is_empty() {
            changes.insert(&*self.name, differences);
        }
        let cleaning = self.clean.then(|| Cleaning::new(cx, &self.name, &self.exclude_pat));
        let mut strays = Vec::new();
        if let Some(cleaning) = cleaning {
            let announced = cleaning.announced(&entries)?;
            changes.extend(
                announced
                    .into_iter()
                    .map(|path| (path, map! { "removed" => "Removed due to clean" })),
            );
            strays = cleaning.strays(&entries)?;
        }
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!(
                "The directory {} is in the correct state",
                self.name.display()
            )));
        }
        let comment = format!("The folder {} is set to be changed", self.name.display());
        Ok(Plan::change(comment, changes.clone(), move |cx, outcome| {
            own.owners.ids()?;
            outcome.changes = changes;
            if !self.children_only {
                own.enforce(cx, &self.name, self.follow_symlinks, &mut outcome.changes)?;
            }
            if let Some(reach) = &reach {
                self.correct(cx, reach, &wrong, outcome);
            }
            super::clean::remove(strays, outcome)?;
            outcome.say(format!("Directory {} updated", self.name.display()));
            Ok(())
        }))
    }

    /// One file that cannot be corrected does not hold up the rest.
    fn correct(
        &self,
        cx: &Context,
        reach: &Reach,
        wrong: &[(PathBuf, bool)],
        outcome: &mut Outcome,
    ) {
        if let Some(word) = reach.lacking() {
            outcome.fail(format!("`recurse` has `{word}`, but no {word} is given"));
        }
        if reach.words.contains(&Recursion::Silent) {
            outcome.changes = map! { "recursion" => "Changes silenced" };
        }
        for (path, is_folder) in wrong {
            let wanted = if *is_folder { &reach.folders } else { &reach.files };
            if let Err(problem) =
                wanted.enforce(cx, path, self.follow_symlinks, &mut outcome.changes)
            {
                outcome.changes.remove(&Value::from(path));
                if path.symlink_metadata().is_ok() {
                    outcome.fail(problem.to_string());
                }
            }
        }
    }
}
