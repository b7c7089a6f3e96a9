//! Paths as Python's `os.path` treats them.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use brine_diagnostic::{Explain, Result};

use crate::accounts;

/// The kernel's own limit on links in one path.
const MAX_LINKS: u32 = 40;

/// Folds `.`, `..` and repeated slashes, without looking at the disk.
pub fn normpath(path: impl AsRef<Path>) -> PathBuf {
    let bytes = path.as_ref().as_os_str().as_encoded_bytes();
    let mut names = bytes.strip_prefix(b"/").unwrap_or(bytes).split(|byte| *byte == b'/');
    if names.all(|name| !matches!(name, b"" | b"." | b"..")) {
        return path.as_ref().into();
    }
    let mut normal = PathBuf::new();
    for part in path.as_ref().components() {
        match (part, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    if normal.as_os_str().is_empty() { ".".into() } else { normal }
}

pub fn abspath(path: impl AsRef<Path>) -> PathBuf {
    normpath(from_root(path.as_ref()))
}

/// Resolves every link. Unlike `canonicalize`, it keeps the parts that do not exist.
pub fn realpath(path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    resolve_onto(&mut resolved, &from_root(path.as_ref()), &mut { MAX_LINKS });
    resolved
}

fn resolve_onto(resolved: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(part),
            Component::Normal(name) => {
                resolved.push(name);
                if *links_left > 0
                    && let Ok(target) = fs::read_link(&resolved)
                {
                    *links_left -= 1;
                    resolved.pop();
                    resolve_onto(resolved, &target, links_left);
                }
            }
        }
    }
}

fn from_root(path: &Path) -> PathBuf {
    if path.is_absolute() {
        path.to_owned()
    } else {
        env::current_dir().unwrap_or_else(|_| "/".into()).join(path)
    }
}

/// Replaces a leading `~` or `~user` with the home folder, if there is one.
pub fn expanduser(path: impl Into<PathBuf>) -> PathBuf {
    let path = path.into();
    let Some(text) = path.to_str().and_then(|text| text.strip_prefix('~')) else { return path };
    let (user, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
    match home_of(user) {
        Some(home) if rest.is_empty() => home,
        Some(home) => home.join(rest.trim_start_matches('/')),
        None => path,
    }
}

fn home_of(user: &str) -> Option<PathBuf> {
    let account = match (user, env::var_os("HOME")) {
        ("", Some(home)) => return Some(home.into()),
        ("", None) => accounts::current_user(),
        _ => accounts::user_by_name(user),
    };
    account.map(|account| account.home.clone())
}

/// A file's content, or `None` if there is no such file.
pub fn read_if_exists(path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
    match fs::read(&path) {
        Err(problem) if problem.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).explain(|| format!("cannot read {}", path.as_ref().display())),
    }
}

/// A missing file reads as empty.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    String::from_utf8(read_if_exists(path)?.unwrap_or_default())
        .explain(|| format!("{} is not UTF-8 text", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_dots_and_slashes() {
        for (path, normal) in [
            ("/a//b/./../c/", "/a/c"),
            ("/../a", "/a"),
            ("../../a/..", "../.."),
            ("a/..", "."),
            ("", "."),
        ] {
            assert_eq!(normpath(path).to_str(), Some(normal));
        }
    }
}
