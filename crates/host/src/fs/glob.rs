//! Shell wildcards, as Python's `glob` and `fnmatch` read them.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The existing paths that match, sorted. Wildcards skip names that start with a dot.
pub fn glob(pattern: impl AsRef<Path>) -> Vec<PathBuf> {
    let pattern = pattern.as_ref();
    let mut paths = vec![PathBuf::new()];
    for part in pattern.components() {
        match part.as_os_str().to_str().filter(|part| has_wildcards(part)) {
            Some(part) => {
                paths = paths.iter().flat_map(|folder| matches_in(folder, part)).collect()
            }
            None => paths.iter_mut().for_each(|path| path.push(part)),
        }
    }
    if pattern.as_os_str().as_bytes().ends_with(b"/") {
        paths.iter_mut().for_each(|path| path.push(""));
    }
    paths.retain(|path| fs::symlink_metadata(path).is_ok());
    paths.sort();
    paths
}

pub fn has_wildcards(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn matches_in(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter(|name| pattern.starts_with('.') || !name.as_bytes().starts_with(b"."))
        .filter(|name| fnmatch(pattern, &name.to_string_lossy()))
        .map(|name| folder.join(name))
        .collect()
}

/// Whether all of `text` matches. Here `*` crosses slashes and leading dots too.
pub fn fnmatch(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest star ever needs to take more text.
    let mut retry: Option<(&str, std::str::Chars<'_>)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((rest, text.chars()));
            continue;
        }
        let mut remaining = text.chars();
        let Some(next) = remaining.next() else { return pattern.is_empty() };
        (pattern, text) = match (match_one(pattern, next), &mut retry) {
            (Some(rest), _) => (rest, remaining.as_str()),
            (None, Some((after_star, untaken))) => {
                untaken.next();
                (*after_star, untaken.as_str())
            }
            (None, None) => return false,
        };
    }
}

/// The rest of the pattern, if its first element matches.
fn match_one(pattern: &str, found: char) -> Option<&str> {
    if let Some(class) = pattern.strip_prefix('[') {
        let body = class.strip_prefix('!').unwrap_or(class);
        if let Some((end, _)) = body.char_indices().skip(1).find(|(_, c)| *c == ']') {
            let (members, rest) = body.split_at(end);
            return rest
                .strip_prefix(']')
                .filter(|_| in_class(members, found) != class.starts_with('!'));
        }
    }
    let mut rest = pattern.chars();
    rest.next().filter(|wanted| *wanted == '?' || *wanted == found).map(|_| rest.as_str())
}

fn in_class(members: &str, found: char) -> bool {
    let mut members = members.chars();
    while let Some(low) = members.next() {
        let mut ahead = members.clone();
        let high = match (ahead.next(), ahead.next()) {
            (Some('-'), Some(high)) => {
                members = ahead;
                high
            }
            _ => low,
        };
        if (low..=high).contains(&found) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_python_does() {
        for (pattern, text) in [
            ("*.c*f", "a/b.conf"),
            ("[!a-c]?", "dé"),
            ("[]a]", "]"),
            ("[a-]", "-"),
            ("[", "["),
            ("*", ""),
        ] {
            assert!(fnmatch(pattern, text), "{pattern}");
        }
        for (pattern, text) in [("*.c", "a.cc"), ("[!a-c]", "b"), ("?", ""), ("a", "ab")] {
            assert!(!fnmatch(pattern, text), "{pattern}");
        }
    }
}
