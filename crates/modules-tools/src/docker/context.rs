//! Packing a folder as the context of a build.

use std::fs::{self, File};
use std::io::Seek;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use brine_formats::glob;
use brine_function::prelude::*;
use brine_host::fs::{normpath, read_if_exists};

/// The archive, without what `.dockerignore` names. `dockerfile` is relative to the folder.
pub fn pack(folder: &Path, dockerfile: &Path) -> Result<File> {
    let ignored = read_if_exists(folder.join(".dockerignore"))?.unwrap_or_default();
    let rules =
        Rules::parse(&format!("{}\n!{}", String::from_utf8_lossy(&ignored), dockerfile.display()));
    let mut archive = tar::Builder::new(tempfile::tempfile()?);
    archive.follow_symlinks(false);
    archive.sparse(false);
    let mut pending = vec![std::path::PathBuf::new()];
    while let Some(inner) = pending.pop() {
        let path = folder.join(&inner);
        for entry in fs::read_dir(&path).explain(|| format!("cannot read {}", path.display()))? {
            let entry = entry?;
            let (name, kind) = (inner.join(entry.file_name()), entry.file_type()?);
            if !rules.excludes(&name.to_string_lossy()) && !kind.is_socket() {
                archive.append_path_with_name(entry.path(), &name)?;
            }
            // A later rule may bring back something inside an excluded folder.
            pending.extend(kind.is_dir().then_some(name));
        }
    }
    let mut file = archive.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// Whether each pattern excludes, and its parts. The last that matches decides.
struct Rules(Vec<(bool, Vec<String>)>);

impl Rules {
    fn parse(text: &str) -> Self {
        let lines =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rule = |line: &str| {
            let pattern = normpath(line.trim_start_matches('!').trim().trim_start_matches('/'));
            let parts =
                pattern.to_string_lossy().split('/').map(|part| part.replace("[^", "[!")).collect();
            (!line.starts_with('!'), parts)
        };
        Self(lines.map(rule).collect())
    }

    fn excludes(&self, path: &str) -> bool {
        let parts: Vec<_> = path.split('/').collect();
        self.0.iter().rev().find(|(_, pattern)| covers(pattern, &parts)).is_some_and(|rule| rule.0)
    }
}

/// Whether the pattern matches the path or a folder above it.
fn covers(pattern: &[String], path: &[&str]) -> bool {
    match (pattern.split_first(), path.split_first()) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some((first, rest)), Some((_, below))) if first == "**" => {
            covers(rest, path) || covers(pattern, below)
        }
        (Some((first, rest)), Some((name, below))) => {
            glob::matches(first, name) && covers(rest, below)
        }
    }
}
