//! Looking for text in a file.

use std::path::{Path, PathBuf};

use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use brine_host::fs::{self, expanduser};
use brine_host::process::Output;

use crate::text_file::TextFile;

/// Tells whether a regular expression matches anywhere in a file.
#[function]
pub fn search(
    /// The file to read.
    path: PathBuf,
    /// The Python regular expression.
    pattern: String,
    /// Flags of Python's `re`, by name or number.
    #[arg(default = Flags::MULTILINE)]
    flags: Flags,
    /// Makes no difference: the file is always read whole.
    #[arg(name = "bufsize")]
    _bufsize: Option<Value>,
    /// Return false if the file does not exist.
    ignore_if_missing: bool,
    /// Add the `MULTILINE` flag.
    multiline: bool,
) -> Result<bool> {
    if ignore_if_missing && !expanduser(&path).exists() {
        return Ok(false);
    }
    let flags = if multiline { flags | Flags::MULTILINE } else { flags };
    is_found(&TextFile::open(&path)?.refusing_binary()?.text, &pattern, flags)
}

/// Searches as Salt searches a file's bytes, for which `\w` and case are ASCII's.
pub fn is_found(text: &str, pattern: &str, flags: Flags) -> Result<bool> {
    Regex::new(pattern, flags | Flags::ASCII)?.is_found(text)
}

/// A file that cannot be read contains nothing.
fn text_of(path: &Path) -> Option<String> {
    TextFile::open(path).ok().map(|file| file.text)
}

/// Tells whether a file contains some text.
#[function]
pub fn contains(
    /// The file to read.
    path: PathBuf,
    /// The text, whose outer white space does not count.
    text: String,
) -> bool {
    text_of(&path).is_some_and(|content| !content.is_empty() && content.contains(text.trim()))
}

/// Tells whether a regular expression matches in any line of a file.
#[function]
pub fn contains_regex(
    /// The file to read.
    path: PathBuf,
    /// The Python regular expression.
    regex: String,
    /// Characters to strip from the start of each line first.
    #[arg(default)]
    lchar: String,
) -> Result<bool> {
    let regex = Regex::new(&regex, Flags::NONE)?;
    for line in text_of(&path).unwrap_or_default().split_inclusive('\n') {
        if regex.is_found(line.trim_start_matches(|c| lchar.contains(c)))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Tells whether a file's whole content fits a glob.
#[function]
pub fn contains_glob(
    /// The file to read.
    path: PathBuf,
    /// The glob, such as `*listen*`.
    glob_expr: String,
) -> bool {
    text_of(&path).is_some_and(|content| !content.is_empty() && glob::matches(&glob_expr, &content))
}

/// Runs `grep` on files and returns its `stdout`, `stderr` and `retcode`.
#[function]
pub fn grep(
    cx: &Context,
    /// The file, or a glob of files.
    path: PathBuf,
    /// What to look for, in grep's syntax.
    pattern: String,
    /// Options for grep, one in each argument.
    #[arg(rest)]
    opts: Vec<String>,
) -> Result<Reply> {
    let mut options = Vec::new();
    for option in &opts {
        let words = words(option)?;
        if words.len() > 1 {
            bail!("give each of the options in `{option}` as an argument of its own");
        }
        options.extend(words);
    }
    let path = expanduser(path);
    let files =
        Some(fs::glob(&path)).filter(|files| !files.is_empty()).unwrap_or_else(|| vec![path]);
    let command = brine_host::process::Command::within(cx.surroundings(), "grep");
    Ok(program_reply(&command.args(options).args(["-e", &pattern, "--"]).args(files).run()?))
}

/// Splits options as a shell would.
pub fn words(options: &str) -> Result<Vec<String>> {
    shlex::split(options)
        .explain(|| format!("the options `{options}` have a quote that is not closed"))
}

pub fn program_reply(output: &Output) -> Reply {
    Reply::new(output.report()).with_retcode(output.code)
}
