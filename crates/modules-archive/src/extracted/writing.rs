//! Clearing the way for an archive's members, and extracting them.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{realpath, remove_tree};
use brine_modules_file::owners::Owners;
use brine_modules_file::permissions::owned_folders;

use super::{Extracted, Job};
use crate::member::{Kind, Member, destination, inside};
use crate::programs::{self, Extraction, split_options};
use crate::reader::{Archive, Format};
use crate::unpack::Unpacking;

impl Job {
    pub fn make_room(
        &self,
        members: &[Member],
        obstacles: Vec<PathBuf>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let name = &self.wanted.name;
        if self.wanted.clean_parent {
            if remove_tree(name)? {
                outcome.changes.insert(
                    "removed",
                    format!(
                        "Directory {} was removed prior to the extraction",
                        name.join("").display()
                    ),
                );
            }
            return Ok(());
        }
        let is_folder = |path: &Path| {
            members.iter().any(|member| {
                inside(&member.name).is_ok_and(|name| {
                    name.starts_with(path) && (name != path || member.kind == Kind::Folder)
                })
            })
        };
        let mut doomed = obstacles;
        if self.wanted.clean {
            doomed = members
                .iter()
                .filter_map(|member| inside(&member.name).ok()?.iter().next().map(PathBuf::from))
                .collect();
        }
        doomed.sort();
        doomed.dedup();
        doomed.sort_by_cached_key(|path| !is_folder(path));
        let (top, mut removed) = (realpath(name), List::new());
        for path in doomed {
            if remove_tree(&destination(&top, &path)?)? {
                removed.push(if is_folder(&path) {
                    name.join(path).join("")
                } else {
                    name.join(path)
                });
                outcome.changes.insert("removed", removed.clone());
            }
        }
        Ok(())
    }

    pub fn extract(
        &self,
        cx: &Context,
        archive: &Archive,
        members: &[Member],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Extracted { name, options, password, trim_output, .. } = &self.wanted;
        let top = realpath(name);
        members.iter().try_for_each(|member| destination(&top, &member.name).map(drop))?;
        let user = Owners { group: None, ..self.owners.clone() };
        let is_new = !owned_folders(cx, &user, None)?.create(name)?.is_empty();
        let file = archive.path.display().to_string();
        let to = Extraction {
            dest: name.join("").display().to_string(),
            trim_output: *trim_output,
            ..Extraction::default()
        };
        let unpack = |keep_modes| Unpacking { keep_modes, excluded: &[] }.run(cx, archive, name);
        let names = match (self.format, options) {
            (Format::Tar, None) => trim_output.cut(unpack(true)?),
            (Format::Tar, Some(options)) => {
                trim_output.cut(run_tar(cx, options, &archive.path, name, outcome)?)
            }
            (Format::Zip, None) if self.wanted.use_cmd_unzip != Some(true) => {
                trim_output.cut_openly(unpack(self.wanted.extract_perms)?)
            }
            (Format::Zip, _) => {
                programs::cmd_unzip(cx, file, to, options.clone(), password.clone())?
            }
            (Format::Rar, _) => programs::unrar(cx, file, to)?,
        };
        if is_new {
            outcome.changes.insert("directories_created", list![name.join("")]);
        }
        outcome.changes.insert("extracted_files", names);
        outcome.say(format!("{} extracted to {}", self.located.source, name.display()));
        Ok(())
    }
}

/// Returns the names that `tar` prints. If it fails, its output becomes the changes.
fn run_tar(
    cx: &Context,
    options: &str,
    archive: &Path,
    folder: &Path,
    outcome: &mut Outcome,
) -> Result<Vec<String>> {
    let mut words = split_options(options)?;
    words.retain(|word| !matches!(word.as_str(), "v" | "-v" | "--verbose"));
    let has_letters = words.first().is_some_and(|word| !word.starts_with('-'));
    let letters =
        if has_letters { words.remove(0).replace(['x', 'f', 'v'], "") } else { String::new() };
    let output = cx
        .command("tar")
        .arg(format!("xv{letters}"))
        .args(words)
        .arg("-f")
        .arg(archive)
        .cwd(folder)
        .run()?;
    if !output.success() {
        outcome.changes.extend(output.report());
    }
    Ok(output.checked()?.lines())
}
