//! Checks that what the documents show is what the binary does.

#![cfg(test)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const BRINE: &str = env!("CARGO_BIN_EXE_brine");

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn pages(folder: &Path) -> BTreeMap<String, String> {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect()
}

#[test]
fn the_reference_pages_are_current() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new(BRINE).arg("reference").arg(folder.path()).status().unwrap().success());
    let (written, committed) = (pages(folder.path()), pages(&in_project("docs/reference")));
    let stale: Vec<_> = written
        .keys()
        .chain(committed.keys())
        .filter(|name| written.get(*name) != committed.get(*name))
        .collect();
    assert!(
        stale.is_empty(),
        "run `cargo run -- reference docs/reference`; these differ: {stale:?}"
    );
}

#[test]
fn the_example_tree_converges_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let run = Command::new(in_project("examples/try"))
        .arg(BRINE)
        .env("TMPDIR", folder.path())
        .output()
        .unwrap();
    let report = String::from_utf8(run.stdout).unwrap();
    assert!(run.status.success(), "{report}{}", String::from_utf8_lossy(&run.stderr));
    let totals: Vec<_> = report.lines().filter(|line| line.starts_with("Succeeded:")).collect();
    assert_eq!(totals, ["Succeeded: 4 (changed=4)", "Succeeded: 4"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
