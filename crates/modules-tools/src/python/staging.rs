//! Putting requirements files where pip, running as any user, can read them.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_host::accounts::require_user;
use brine_host::fs::{Owner, normpath};
use tempfile::TempDir;

/// The copies last as long as this does.
pub struct Staged {
    pub files: Vec<PathBuf>,
    _folder: TempDir,
}

pub fn stage(cx: &Context, requirements: &[String], user: Option<&str>) -> Result<Staged> {
    let user = user.or(cx.scope().runas.as_deref());
    let private = fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("brine-pip").permissions(private).tempdir()?;
    let mut copies = BTreeSet::new();
    let mut files = Vec::new();
    for requirement in requirements {
        let is_hidden = || -> Result<bool> {
            let probe = cx.command("test").args(["-r", requirement]).runas(user).cwd("/");
            Ok(user.is_some() && requirement.starts_with('/') && !probe.run()?.success())
        };
        files.push(if requirement.starts_with("salt://") || is_hidden()? {
            copy(cx, &Source::parse(requirement)?, folder.path(), &mut copies)?
        } else {
            requirement.into()
        });
    }
    if let Some(user) = user {
        let user = require_user(user)?;
        let inside = |path: &&Path| path.starts_with(folder.path());
        let made: BTreeSet<_> =
            copies.iter().flat_map(|copy| copy.ancestors()).filter(inside).collect();
        // The folder comes last: until then the user cannot swap anything in it for a link.
        made.iter().rev().try_for_each(|path| Owner::new(user.uid, user.gid).apply(path))?;
    }
    Ok(Staged { files, _folder: folder })
}

/// Copies a file, and those that it includes by a relative path.
fn copy(
    cx: &Context,
    source: &Source,
    folder: &Path,
    copies: &mut BTreeSet<PathBuf>,
) -> Result<PathBuf> {
    let path = match source {
        Source::Salt { path, .. } => Path::new(path),
        Source::Local(path) => path,
        Source::Remote(_) => bail!("{source} is for pip to download"),
    };
    let path = normpath(Path::new("/").join(path));
    let destination = folder.join(path.components().skip(1).collect::<PathBuf>());
    if !copies.insert(destination.clone()) {
        return Ok(destination);
    }
    let content = Request::without_hash(source).read(cx)?;
    fs::create_dir_all(destination.parent().unwrap_or(folder))?;
    fs::write(&destination, &content)?;
    // Following a local file's includes as root would let its author have any file copied.
    if let Source::Salt { saltenv, .. } = source {
        for name in String::from_utf8_lossy(&content).lines().filter_map(included) {
            let sibling = normpath(path.with_file_name(name)).display().to_string();
            let path = sibling.trim_start_matches('/').to_owned();
            copy(cx, &Source::Salt { path, saltenv: saltenv.clone() }, folder, copies)?;
        }
    }
    Ok(destination)
}

fn included(line: &str) -> Option<&str> {
    let options = ["--requirement", "--constraint", "-r", "-c"];
    let rest = options.iter().find_map(|option| line.trim_start().strip_prefix(option))?;
    let name = rest.trim_start_matches('=').split_whitespace().next()?;
    (!name.starts_with('/') && !name.contains("://")).then_some(name)
}
