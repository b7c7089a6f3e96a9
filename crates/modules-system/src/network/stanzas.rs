//! Finding and replacing one interface in the files of ifupdown, leaving every other line as it is.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::glob;
use brine_host::fs::read_text;

use super::Edit;
use crate::machine::{first_word, join_lines};

const MAIN_FILE: &str = "/etc/network/interfaces";
const FOLDER: &str = "/etc/network/interfaces.d";
const LISTS: [&str; 2] = ["auto", "allow-hotplug"];

/// A file, parted into what concerns one interface and the rest.
struct Parted {
    path: PathBuf,
    own: Vec<String>,
    rest: Vec<String>,
    /// Where in `rest` its first stanza was.
    place: Option<usize>,
}

/// The lines of an interface, from whichever files have them.
pub fn read(name: &str) -> Result<Vec<String>> {
    Ok(shown(&parted_files(name, None)?))
}

/// Puts `wanted` in `filename`, or else where the interface is now, or else in the main file.
pub fn replace(name: &str, wanted: Vec<String>, filename: Option<&str>) -> Result<Edit> {
    let named = filename.map(|filename| Path::new(FOLDER).join(filename));
    let files = parted_files(name, named.as_deref())?;
    let present = || Some(files.iter().find(|file| file.place.is_some())?.path.clone());
    let home = named.or_else(present).unwrap_or(MAIN_FILE.into());
    let mut edit = Edit { old: shown(&files), new: wanted.clone(), ..Edit::default() };
    edit.new.push(String::new());
    if comparable(&edit.old) == comparable(&edit.new) {
        edit.new.clone_from(&edit.old);
    }
    for Parted { path, own, mut rest, place } in files {
        if path == home {
            let place = place.unwrap_or(rest.len());
            rest.splice(place..place, wanted.iter().cloned());
            // It is written first, so that the interface is never in no file.
            edit.files.insert(0, (path, join_lines(rest)));
        } else if !own.is_empty() {
            edit.files.push((path, join_lines(rest)));
        }
    }
    Ok(edit)
}

fn parted_files(name: &str, also: Option<&Path>) -> Result<Vec<Parted>> {
    let mut paths = vec![PathBuf::from(MAIN_FILE)];
    paths.extend(glob(Path::new(FOLDER).join("*")).into_iter().filter(|path| path.is_file()));
    if let Some(path) = also.filter(|path| !paths.iter().any(|known| known == path)) {
        paths.push(path.into());
    }
    paths.into_iter().map(|path| Ok(part(name, &read_text(&path)?, path))).collect()
}

fn part(name: &str, text: &str, path: PathBuf) -> Parted {
    let mut file = Parted { path, own: Vec::new(), rest: Vec::new(), place: None };
    let mut is_inside = false;
    for line in text.lines() {
        let (keyword, values) = first_word(line.trim_end());
        let words = || values.split_whitespace();
        if starts_stanza(keyword) {
            is_inside = keyword == "iface" && words().next() == Some(name);
        }
        if LISTS.contains(&keyword) && words().any(|word| word == name) {
            file.own.push(format!("{keyword} {name}"));
            let others: Vec<_> = words().filter(|word| *word != name).collect();
            file.rest
                .extend((!others.is_empty()).then(|| format!("{keyword} {}", others.join(" "))));
        } else if !is_inside || keyword.is_empty() || keyword.starts_with('#') {
            file.rest.push(line.into());
        } else if keyword == "iface" {
            file.place.get_or_insert(file.rest.len());
            file.own.push(format!("iface {}", words().collect::<Vec<_>>().join(" ")));
        } else {
            file.own.push(format!("    {keyword} {values}"));
        }
    }
    file
}

fn starts_stanza(keyword: &str) -> bool {
    const KEYWORDS: [&str; 8] = [
        "auto",
        "iface",
        "mapping",
        "no-auto-down",
        "no-scripts",
        "rename",
        "source",
        "source-directory",
    ];
    KEYWORDS.contains(&keyword) || keyword.starts_with("allow-")
}

/// Salt ends the lines of an interface with an empty one.
fn shown(files: &[Parted]) -> Vec<String> {
    let mut lines: Vec<_> = files.iter().flat_map(|file| file.own.clone()).collect();
    lines.extend((!lines.is_empty()).then(String::new));
    lines
}

/// The order of different options means nothing, and a change would take the interface down.
fn comparable(lines: &[String]) -> Vec<(&str, &str, &str)> {
    let (mut stanza, mut entries) = ("", Vec::new());
    for line in lines.iter().filter(|line| !line.is_empty()) {
        if !line.starts_with(' ') {
            stanza = line;
        }
        let (option, value) = first_word(line);
        entries.push((stanza, option, value));
    }
    entries.sort_by_key(|(stanza, option, _)| (*stanza, *option));
    entries
}
