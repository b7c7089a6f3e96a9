//! The older ways to substitute text: through `sed`, and through a regular expression with sed's flags.

use std::path::{Path, PathBuf};

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use brine_host::fs::expanduser;
use brine_host::process::{Command, Output};

use super::search::{program_reply, words};
use crate::codec::Codec;
use crate::text_file::{Backup, TextFile};

#[derive(Args)]
pub struct Change {
    /// The file to edit.
    path: PathBuf,
    /// The regular expression to look for.
    before: String,
    /// The replacement.
    after: String,
    /// A regular expression that narrows where to look.
    #[arg(default)]
    limit: String,
    /// The suffix for a copy of the old file, or false for none.
    #[arg(default = Backup::usual())]
    backup: Backup,
}

/// Substitutes text with `sed`, in the lines that `limit` matches.
#[function]
pub fn sed(
    cx: &Context,
    #[arg(flatten)] change: Change,
    /// Options for sed, ending in the one that takes the script.
    #[arg(default = "-r -e".into())]
    options: String,
    /// Flags for sed's `s` command.
    #[arg(default = "g".into())]
    flags: String,
    /// Take the special characters of regular expressions as they are.
    escape_all: bool,
    /// Edit the lines that `limit` does not match.
    negate_match: bool,
) -> Result<Reply> {
    let file = TextFile::read(&change.path, Codec::Utf8)?;
    if !file.exists {
        return Ok(false.into());
    }
    let [before, after, limit] =
        [&change.before, &change.after, &change.limit].map(|text| escaped(text, escape_all));
    let negation = if negate_match { "!" } else { "" };
    let script = format!("{}{negation}s/{before}/{after}/{flags}", address(&limit));
    // sed only filters, so that the file is written as every other is.
    let mut output = run_sed(cx, &options, &script, &file.path)?;
    let (text, _) = Codec::Utf8.decode(&std::mem::take(&mut output.stdout))?;
    if output.success() {
        file.save_with(cx, &text, &change.backup)?;
    }
    Ok(program_reply(&output))
}

/// Tells whether `sed` finds a regular expression in a file.
#[function]
pub fn sed_contains(
    cx: &Context,
    /// The file to read.
    path: PathBuf,
    /// The extended regular expression.
    text: String,
    /// Look only in the lines that this matches.
    #[arg(default)]
    limit: String,
    /// Flags for sed's `s` command.
    #[arg(default = "g".into())]
    flags: String,
) -> Result<bool> {
    let path = expanduser(path);
    let script =
        format!("{}s/{}/$/p{flags}", address(&escaped(&limit, false)), escaped(&text, false));
    Ok(path.exists() && !run_sed(cx, "-n -r -e", &script, &path)?.checked()?.stdout.is_empty())
}

/// Substitutes text with a Python regular expression, after the first match of `limit`.
#[function]
pub fn psed(
    cx: &Context,
    #[arg(flatten)] change: Change,
    /// `g` to replace every match, and the letters of flags of Python's `re`.
    #[arg(default = "gMS".into())]
    flags: String,
    /// Take the special characters of regular expressions as they are.
    escape_all: bool,
    /// Treat each line by itself.
    multi: bool,
) -> Result<()> {
    let mut regex_flags = Flags::NONE;
    for letter in flags.chars().filter(|letter| *letter != 'g') {
        regex_flags = regex_flags
            | Flags::from_name(&letter.to_string())
                .explain(|| format!("unknown flag `{letter}`"))?;
    }
    let before = Regex::new(&escaped(&change.before, escape_all), regex_flags)?;
    let limit = Regex::new(&escaped(&change.limit, escape_all), Flags::NONE)?;
    let file = TextFile::open(&change.path)?;
    let mut text = String::new();
    for piece in if multi { file.lines() } else { vec![file.text.as_str()] } {
        match limit.search(piece)?.and_then(|found| piece.split_at_checked(found.end())) {
            Some((kept, rest)) => {
                text += kept;
                text += &before.subn(&change.after, rest, usize::from(!flags.contains('g')))?.0;
            }
            None => text += piece,
        }
    }
    file.save_with(cx, &text, &change.backup)
}

fn run_sed(cx: &Context, options: &str, script: &str, path: &Path) -> Result<Output> {
    Command::within(cx.surroundings(), "sed")
        .args(words(options)?)
        .args([script, "--"])
        .arg(path)
        .run()
}

fn address(limit: &str) -> String {
    if limit.is_empty() { String::new() } else { format!("/{limit}/ ") }
}

fn escaped(text: &str, escape_all: bool) -> String {
    let special = if escape_all { "/^.[$()|*+?{" } else { "/" };
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
