//! What the modules of this crate share: settings files, programs and checks on arguments.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, makedirs, read_text};
use brine_host::process::Command;

/// Held from reading a shared file to writing it, so that parallel states keep each other's edits.
pub fn editing() -> MutexGuard<'static, ()> {
    static EDITING: Mutex<()> = Mutex::new(());
    EDITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a file that everyone may read, creating its folder.
pub fn write_text(path: impl AsRef<Path>, text: &str) -> Result<()> {
    let path = path.as_ref();
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).map(makedirs).transpose()?;
    WholeFile::at(path).mode_if_new(Mode::new(0o644)).write(text)
}

/// The lines, each ended.
pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

/// The text with `new` in place of every line that `is_old`, or at the end if there is none.
pub fn put_line(text: &str, is_old: impl Fn(&str) -> bool, new: &str) -> String {
    let appended = (!text.lines().any(&is_old)).then_some(new);
    join_lines(text.lines().map(|line| if is_old(line) { new } else { line }).chain(appended))
}

/// The value of `NAME=value` in a file of shell variables.
pub fn variable(path: impl AsRef<Path>, name: &str) -> Result<Option<String>> {
    let text = read_text(path)?;
    let value = text.lines().rev().find_map(|line| assigned(line, name));
    Ok(value.map(|value| value.trim().trim_matches(['"', '\'']).to_owned()))
}

pub fn set_variable(path: impl AsRef<Path>, name: &str, value: &str) -> Result<()> {
    let _editing = editing();
    let is_old = |line: &str| assigned(line, name).is_some();
    write_text(&path, &put_line(&read_text(&path)?, is_old, &format!("{name}={value}")))
}

fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.trim_start().strip_prefix(name)?.strip_prefix('=')
}

/// The first word, and the rest without the white space before it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A command whose absence is explained by naming the package that usually has it.
pub fn tool(cx: &Context, program: &str, package: &str) -> Result<Command> {
    let path = cx.which(program);
    Ok(cx.command(
        path.explain(|| format!("`{program}` is not installed; it comes with {package}"))?,
    ))
}

/// Refuses what a program would take for an option.
pub fn operand(text: &str) -> Result<&str> {
    if text.is_empty() || text.starts_with('-') {
        bail!("{text:?} is not a valid name");
    }
    Ok(text)
}

/// Refuses what would add a line to a file.
pub fn one_line<'a>(argument: &str, text: &'a str) -> Result<&'a str> {
    if text.contains(['\n', '\r', '\0']) {
        bail!("`{argument}` must be one line");
    }
    Ok(text)
}

/// The content of a file that a URL or an absolute path names.
pub fn fetch(cx: &Context, source: &str, saltenv: Option<&str>) -> Result<Vec<u8>> {
    let cx = cx.scoped(|scope| scope.saltenv = Some(saltenv.unwrap_or(cx.saltenv()).into()));
    Request::without_hash(&Source::parse(source)?).read(&cx)
}
