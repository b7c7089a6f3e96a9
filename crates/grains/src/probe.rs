//! Forgiving reads of the machine: a fact that cannot be had is left out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_host::process::{self, Command};

const PATIENCE: Duration = Duration::from_secs(10);

pub fn read(path: impl AsRef<Path>) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read_trimmed(path: impl AsRef<Path>) -> Option<String> {
    read(path).map(|text| text.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
}

pub fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

/// The paths in a folder, sorted.
pub fn entries(folder: &str) -> Vec<PathBuf> {
    let listing = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listing.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn which(program: &str) -> Option<PathBuf> {
    process::which(program, std::env::var_os("PATH").as_deref())
}

/// What a program prints, if it is installed and succeeds in time.
pub fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let command = Command::new(which(program)?).args(arguments).timeout(PATIENCE);
    command.succeed().ok().map(|output| output.text())
}
