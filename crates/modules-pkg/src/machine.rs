//! The files and settings that providers need from the machine and the master.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, makedirs};

use crate::options::Options;

/// A copy on this machine of a file that a URL or an absolute path names.
pub fn download(cx: &Context, source: &str, options: &Options) -> Result<PathBuf> {
    let source = Source::parse(source)?;
    let cx = cx.scoped(|scope| {
        scope.saltenv = Some(options.saltenv.as_deref().unwrap_or(cx.saltenv()).into())
    });
    Request { verify_ssl: options.verify_ssl != Some(false), ..Request::without_hash(&source) }
        .fetch(&cx)
}

/// A setting from the configuration, grains or pillar; empty text if there is none.
pub fn setting(cx: &Context, key: &str) -> Value {
    cx.call("config.get", &Arguments::new().arg(key)).unwrap_or_default()
}

/// The files in a folder that have one of these extensions, sorted. A missing folder has none.
pub fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(problem) if problem.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.explain(|| format!("cannot list {}", folder.display()))?,
    };
    let is_wanted = |path: &PathBuf| {
        path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
            && path.is_file()
    };
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_wanted).collect();
    files.sort();
    Ok(files)
}

/// Writes a file that the package manager reads, which it may do as an unprivileged user.
pub fn write_public(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map(makedirs).transpose()?;
    WholeFile::at(path).mode_if_new(Mode::new(0o644)).write(content)
}

pub fn remove_file(path: &Path) -> Result<()> {
    fs::remove_file(path).explain(|| format!("cannot remove {}", path.display()))
}

/// A Unix time as `2024-01-31T12:00:00`.
pub fn utc_time(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    time.strftime("%Y-%m-%dT%H:%M:%S").to_string()
}
