//! Copying modules from the file server to the folder that they are loaded from.

pub mod master;
pub mod minion;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path};

use brine_function::prelude::*;
use brine_host::fs::{Mode, NewFolders, WholeFile};

use crate::folders::{self, Kind};

/// Which modules to copy.
#[derive(Args)]
pub struct Selection {
    /// The only modules to keep: names with commas between them, or lists of names by kind.
    extmod_whitelist: Option<Value>,
    /// Modules to leave out, in the same forms.
    extmod_blacklist: Option<Value>,
}

/// Returns, for each kind, the modules that are new or changed. Of two files with one name, the
/// later environment's wins.
fn sync(cx: &Context, kinds: &[&str], saltenvs: &[String], selection: &Selection) -> Result<Map> {
    let root = folders::synced(cx.config())?;
    let mut offered = BTreeMap::new();
    for saltenv in saltenvs.iter().flat_map(|names| names.split(',')) {
        for path in &cx.files().list(cx, saltenv, "_")?.files {
            let is_code = [".py", ".pyx", ".so", ".zip"].iter().any(|end| path.ends_with(end));
            // The listing may come from another machine.
            let stays_inside =
                Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            if is_code && stays_inside {
                offered.insert(path.clone(), saltenv);
            }
        }
    }
    let mut report = Map::new();
    for kind in kinds {
        let allowed = listed(cx, "extmod_whitelist", &selection.extmod_whitelist, kind)?;
        let forbidden = listed(cx, "extmod_blacklist", &selection.extmod_blacklist, kind)?;
        let (prefix, folder) = (format!("_{kind}/"), root.join(kind));
        let (mut kept, mut copied) = (BTreeSet::new(), List::new());
        for (path, saltenv) in &offered {
            let Some(relative) = path.strip_prefix(&prefix) else { continue };
            let name =
                relative.rsplit_once('.').map_or(relative, |(stem, _)| stem).replace('/', ".");
            if allowed.as_ref().is_some_and(|names| !names.contains(&name))
                || forbidden.as_ref().is_some_and(|names| names.contains(&name))
            {
                continue;
            }
            if Kind::named(kind).is_none() {
                tracing::warn!(
                    "salt://{path} is not used: Brine does not run modules of `_{kind}`"
                );
            }
            let file = cx.files().read(cx, saltenv, path)?;
            let file =
                file.explain(|| format!("salt://{path} is listed, but cannot be fetched"))?;
            let target = folder.join(relative);
            if copy(&file.content, &target)? {
                copied.push(format!("{kind}.{name}"));
            }
            kept.insert(target);
        }
        let cleans = cx.config().raw.get("clean_dynamic_modules").is_none_or(Value::is_truthy);
        let removed = cleans && prune(&folder, &|path| kept.contains(path))?;
        if removed || !copied.is_empty() {
            cx.registry().reload();
        }
        report.insert(*kind, copied);
    }
    Ok(report)
}

/// The names that an argument, or else the setting of that name, gives for one kind.
fn listed(
    cx: &Context,
    setting: &str,
    given: &Option<Value>,
    kind: &str,
) -> Result<Option<Vec<String>>> {
    match given.as_ref().or(cx.config().raw.get(setting)) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Str(names)) => Ok(Some(names.split(',').map(String::from).collect())),
        Some(Value::Map(by_kind)) => {
            let names = by_kind.get(kind).map(Value::parse::<OneOrMany<String>>).transpose();
            Ok(names.explain(|| format!("`{setting}`"))?.map(|names| names.0))
        }
        Some(other) => bail!("`{setting}` must be text or a mapping, not {}", other.kind()),
    }
}

/// Tells whether the target had to be written.
fn copy(content: &[u8], target: &Path) -> Result<bool> {
    if fs::read(target).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    if let Some(folder) = target.parent() {
        NewFolders::default().mode(Mode::new(0o700)).create(folder)?;
    }
    WholeFile::at(target).mode(Mode::new(0o600)).replacing_symlink().write(content)?;
    Ok(true)
}

/// Removes the files that are not to be kept, and folders that are left empty. Tells whether there were any.
fn prune(folder: &Path, keep: &dyn Fn(&Path) -> bool) -> Result<bool> {
    let mut removed = false;
    for entry in entries(folder)? {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            removed |= prune(&path, keep)?;
            // This fails unless it is empty.
            fs::remove_dir(&path).ok();
        } else if !keep(&path) && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            // A name with a leading dot is a file that another sync is still writing.
            removed |= brine_host::fs::remove_tree(&path)?;
        }
    }
    Ok(removed)
}

fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(problem) if problem.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        found => found.explain(|| format!("cannot list {}", folder.display())),
    }
}
