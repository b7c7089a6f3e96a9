//! The functions that write lines without looking at what is there.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{WholeFile, expanduser};

use crate::codec::Codec;
use crate::text_file::{TextFile, terminate};

#[derive(Args)]
pub struct Lines {
    /// The file to write.
    path: PathBuf,
    /// The lines.
    #[arg(rest)]
    lines: Vec<Value>,
    /// The line or lines, for those that would read as `name=value`.
    #[arg(keyword)]
    args: OneOrMany<Value>,
}

impl Lines {
    fn all(&self) -> &[Value] {
        if self.args.is_empty() { &self.lines } else { &self.args }
    }

    fn text(&self) -> String {
        self.all().iter().map(|line| format!("{line}\n")).collect()
    }

    fn summary(&self, verb: &str) -> String {
        format!("{verb} {} lines to \"{}\"", self.all().len(), expanduser(&self.path).display())
    }
}

/// Adds lines at the end of a file that exists.
#[function(lenient)]
pub fn append(cx: &Context, #[arg(flatten)] lines: Lines) -> Result<String> {
    let file = TextFile::open(&lines.path)?;
    let mut text = file.text.clone();
    terminate(&mut text, "\n");
    file.save(cx, &(text + &lines.text()))?;
    Ok(lines.summary("Wrote"))
}

/// Adds lines at the start of a file, creating it if need be.
#[function(lenient)]
pub fn prepend(cx: &Context, #[arg(flatten)] lines: Lines) -> Result<String> {
    let file = TextFile::read(&lines.path, Codec::Utf8)?;
    file.save(cx, &(lines.text() + &file.text))?;
    Ok(lines.summary("Prepended"))
}

/// Replaces a file's content with lines.
#[function(lenient)]
pub fn write(cx: &Context, #[arg(flatten)] lines: Lines) -> Result<String> {
    let path: &Path = &expanduser(&lines.path);
    WholeFile::at(path).umask(cx.scope().umask).write(lines.text())?;
    Ok(lines.summary("Wrote"))
}
