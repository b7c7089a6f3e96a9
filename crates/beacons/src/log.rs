//! The log beacon: new lines of a file that match patterns.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use brine_diagnostic::{Explain, Result};
use brine_formats::regex::{Flags, Regex};
use brine_function::Context;
use brine_value::{Map, map};

use crate::{Sensor, field, required, warn_of_unknown};

/// A longer line is taken in pieces.
const LONGEST_LINE: u64 = 64 << 10;
/// What is beyond this waits for the next check.
const MOST_EVENTS: usize = 1000;

struct Log {
    path: PathBuf,
    patterns: Vec<(String, Regex)>,
    /// Kept open, so that the last lines before a rotation are not lost.
    file: Option<File>,
    position: u64,
}

pub fn new(options: &Map) -> Result<Box<dyn Sensor>> {
    warn_of_unknown("log", options, &["file", "tags"]);
    let mut patterns = Vec::new();
    for (tag, settings) in field::<Map>(options, "tags")?.unwrap_or_default() {
        let read = || Regex::new(&required::<String>(&settings.parse()?, "regex")?, Flags::NONE);
        patterns.push((tag.to_string(), read().explain(|| format!("the tag `{tag}`"))?));
    }
    Ok(Box::new(Log { path: required(options, "file")?, patterns, file: None, position: 0 }))
}

impl Sensor for Log {
    fn open(&mut self) {
        self.position = self.path.metadata().map_or(0, |found| found.len());
        self.file = self.reopen().ok().flatten();
    }

    fn check(&mut self, _: &Context) -> Result<Vec<Map>> {
        let (mut events, path) = (Vec::new(), self.path.clone());
        self.follow(&mut events).explain(|| format!("cannot read {}", path.display()))?;
        Ok(events)
    }
}

impl Log {
    fn follow(&mut self, events: &mut Vec<Map>) -> Result<()> {
        self.read_on(events)?;
        let identity = |file: &File| file.metadata().ok().map(|found| (found.dev(), found.ino()));
        if events.len() < MOST_EVENTS
            && let Some(current) = self.reopen()?
            && identity(&current) != self.file.as_ref().and_then(identity)
        {
            if self.file.replace(current).is_some() {
                self.position = 0;
            }
            self.read_on(events)?;
        }
        Ok(())
    }

    /// Without waiting, should the path be a pipe.
    fn reopen(&self) -> Result<Option<File>> {
        use rustix::fs::{Mode, OFlags, open};
        match open(&self.path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()) {
            Err(problem) if problem.kind() == ErrorKind::NotFound => Ok(None),
            opened => Ok(Some(opened?.into())),
        }
    }

    /// A line that is still being written waits for its end.
    fn read_on(&mut self, events: &mut Vec<Map>) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        let size = file.metadata()?.len();
        if size < self.position {
            self.position = 0;
        }
        file.seek(SeekFrom::Start(self.position))?;
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while self.position < size && events.len() < MOST_EVENTS {
            line.clear();
            let length = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") && length < LONGEST_LINE {
                break;
            }
            self.position += length;
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_end_matches(['\n', '\r']);
            for (tag, pattern) in &self.patterns {
                let (matched, raw, error) = match pattern.match_start(text) {
                    Ok(None) => continue,
                    Ok(Some(_)) => ("yes", text, ""),
                    Err(_) => ("no", "", "bad match"),
                };
                events.push(
                    map! { "tag" => tag, "match" => matched, "raw" => raw, "error" => error },
                );
            }
        }
        Ok(())
    }
}
