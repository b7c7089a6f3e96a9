//! Replacing what a regular expression matches.

use std::path::{Path, PathBuf};

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use brine_host::fs::expanduser;
use brine_modules_file::paths::AbsolutePath;

use super::edit::{Edit, owned_lines};
use crate::codec::Codec;
use crate::text_file::{Backup, TextFile, terminate};

#[derive(Args)]
pub struct Substitution {
    /// The Python regular expression to look for.
    pattern: String,
    /// The replacement, in which `\1` or `\g<name>` stands for a group.
    repl: Value,
    /// How many matches to replace; 0 is all.
    #[arg(default)]
    count: usize,
    /// Flags of Python's `re`, by name or number.
    #[arg(default = Flags::MULTILINE)]
    flags: Flags,
    /// Makes no difference: the file is always read whole.
    #[arg(name = "bufsize")]
    _bufsize: Option<Value>,
    /// Add a line at the end if nothing matches.
    append_if_not_found: bool,
    /// Add a line at the start if nothing matches.
    prepend_if_not_found: bool,
    /// The line to add if nothing matches, instead of `repl`.
    not_found_content: Option<String>,
    /// The suffix for a copy of the old file, or false for none.
    #[arg(default = Backup::usual())]
    backup: Backup,
}

#[derive(Args)]
pub struct Reading {
    /// Take backslashes in `repl` as they are.
    backslash_literal: bool,
    /// The file's encoding, if it is not UTF-8.
    encoding: Codec,
}

/// Replaces what a regular expression matches in a file.
#[state(name = "replace", strict)]
pub fn replace_state(
    /// The file to edit.
    name: AbsolutePath,
    #[arg(flatten)] substitution: Substitution,
    /// Report a diff, and not only that there is a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed if the file does not exist.
    ignore_if_missing: bool,
    #[arg(flatten)] reading: Reading,
) -> Result<Plan> {
    let path = name.0;
    if ignore_if_missing && !path.exists() {
        return Ok(Plan::unchanged("The file does not exist, which is allowed"));
    }
    Ok(substitution.edit(&path, &reading)?.plan(show_changes))
}

#[derive(Args)]
pub struct Running {
    /// Report the change without making it.
    dry_run: bool,
    /// Only tell whether the pattern matches.
    search_only: bool,
    /// Return a diff, and not only whether there is a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Return false if the file does not exist.
    ignore_if_missing: bool,
    /// Makes no difference: a file with hard links always keeps its inode, and any other is replaced whole.
    #[arg(name = "preserve_inode")]
    _preserve_inode: bool,
}

/// Replaces what a regular expression matches in a file, and returns the diff.
#[function]
pub fn replace(
    cx: &Context,
    /// The file to edit.
    path: PathBuf,
    #[arg(flatten)] substitution: Substitution,
    #[arg(flatten)] running: Running,
    #[arg(flatten)] reading: Reading,
) -> Result<Value> {
    if running.ignore_if_missing && !expanduser(&path).exists() {
        return Ok(false.into());
    }
    if running.search_only {
        if substitution.append_if_not_found || substitution.prepend_if_not_found {
            bail!("`search_only` cannot go with `append_if_not_found` or `prepend_if_not_found`");
        }
        let file = reading.open(&path)?;
        return Ok(substitution.regex(&reading)?.is_found(file.text.as_str())?.into());
    }
    let edit = substitution.edit(&path, &reading)?;
    if !running.dry_run {
        edit.apply(cx)?;
    }
    Ok(edit.report(running.show_changes))
}

impl Reading {
    fn open(&self, path: &Path) -> Result<TextFile> {
        TextFile::read(path, self.encoding.clone())?.existing()?.refusing_binary()
    }
}

impl Substitution {
    fn edit(self, path: &Path, reading: &Reading) -> Result<Edit> {
        if self.append_if_not_found && self.prepend_if_not_found {
            bail!("set only one of `append_if_not_found` and `prepend_if_not_found`");
        }
        let file = reading.open(path)?;
        let repl = self.repl.to_text();
        let template =
            if reading.backslash_literal { repl.replace('\\', r"\\").into() } else { repl.clone() };
        let (text, replaced) = self
            .regex(reading)?
            .subn(&template, file.text.as_str(), self.count)
            .explain(|| "`repl`")?;
        let mut lines = owned_lines(&text);
        let missing = self.not_found_content.as_deref().unwrap_or(&repl);
        let adds = self.append_if_not_found || self.prepend_if_not_found;
        if adds && replaced == 0 && !has_whole_lines(&text, missing, self.flags) {
            if self.prepend_if_not_found {
                lines.insert(0, format!("{missing}\n"));
            } else {
                if let Some(last) = lines.last_mut() {
                    terminate(last, "\n");
                }
                lines.push(format!("{missing}\n"));
            }
        }
        Ok(Edit::new(file, lines, self.backup))
    }

    fn regex(&self, reading: &Reading) -> Result<Regex> {
        // Without an encoding Salt matches bytes, for which `\w` and case are ASCII's.
        let as_bytes = reading.encoding == Codec::Utf8;
        let flags = if as_bytes { self.flags | Flags::ASCII } else { self.flags };
        Regex::new(&self.pattern, flags).explain(|| "`pattern`")
    }
}

/// Whether `wanted` is in the text, from the start of a line to the end of one.
fn has_whole_lines(text: &str, wanted: &str, flags: Flags) -> bool {
    let framed = |text: &str| {
        let text = format!("\n{}\n", text.replace("\r\n", "\n"));
        if flags.contains(Flags::IGNORECASE) { text.to_lowercase() } else { text }
    };
    framed(text).contains(&framed(wanted))
}
