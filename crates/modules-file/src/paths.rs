//! Paths as arguments, and the small checks that every state makes on them.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{NewFolders, expanduser};

/// A path in which a leading `~` or `~user` stands for the home folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserPath(pub PathBuf);

/// A [`UserPath`] that starts at the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbsolutePath(pub PathBuf);

impl FromValue for UserPath {
    const EXPECTED: &'static str = "a path";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        value.parse::<PathBuf>().map(expanduser).map(Self)
    }
}

impl FromValue for AbsolutePath {
    const EXPECTED: &'static str = "an absolute path";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let UserPath(path) = value.parse()?;
        if path.is_absolute() {
            Ok(Self(path))
        } else {
            Err(TypeError::new("the path is not absolute"))
        }
    }
}

macro_rules! stands_for_a_path {
    ($($wrapper:ty),*) => {$(
        impl Deref for $wrapper {
            type Target = Path;

            fn deref(&self) -> &Path {
                &self.0
            }
        }

        impl AsRef<Path> for $wrapper {
            fn as_ref(&self) -> &Path {
                &self.0
            }
        }
    )*};
}

stands_for_a_path!(UserPath, AbsolutePath);

/// What is at `path` itself, which may be a link.
pub fn entry_at(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(problem)
            if matches!(problem.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        found => found.map(Some).explain(|| format!("cannot inspect {}", path.display())),
    }
}

/// Like [`entry_at`], but something must be there. A link that leads nowhere stands for itself.
pub fn inspect(path: &Path, follow_symlinks: bool) -> Result<Metadata> {
    match follow_symlinks.then(|| fs::metadata(path)) {
        Some(Ok(found)) => Ok(found),
        _ => entry_at(path)?.explain(|| format!("{} does not exist", path.display())),
    }
}

/// Makes sure that the folder around `path` exists, creating it only if `folders` says how.
pub fn require_parent(path: &Path, folders: Option<NewFolders>) -> Result<()> {
    match (path.parent(), folders) {
        (Some(parent), Some(folders)) => folders.create(parent).map(drop),
        (Some(parent), None) if !parent.is_dir() => {
            bail!(
                "The folder {} does not exist; `makedirs: True` would create it",
                parent.display()
            )
        }
        _ => Ok(()),
    }
}

/// New folders that belong to this process, under the state's umask.
pub fn plain_folders(cx: &Context) -> NewFolders {
    NewFolders::default().umask(cx.scope().umask)
}

/// Replaces `$NAME` and `${NAME}` with the variables that are set, as Python's `expandvars` does.
pub fn expand_variables(cx: &Context, path: &Path) -> PathBuf {
    let Some((start, rest)) = path.to_str().and_then(|text| text.split_once('$')) else {
        return path.to_owned();
    };
    let environment = cx.surroundings().environment;
    let mut expanded = std::ffi::OsString::from(start);
    for part in rest.split('$') {
        let word =
            part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
        let braced = part.strip_prefix('{').and_then(|part| part.split_once('}'));
        let (name, after) = braced.unwrap_or(part.split_at(word));
        match environment.get(std::ffi::OsStr::new(name)) {
            Some(value) => expanded.extend([value.as_os_str(), after.as_ref()]),
            None => expanded.push(format!("${part}")),
        }
    }
    expanded.into()
}
