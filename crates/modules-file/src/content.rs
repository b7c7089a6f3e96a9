//! Content that is in memory or in a file, and comparing it with another file's.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use brine_function::prelude::*;

use crate::diff;

const CHUNK: usize = 128 * 1024;
/// Nobody reads a diff of files larger than this, and it would have to fit in memory and in a job's return.
const LARGEST_DIFFED: u64 = 32 * 1024 * 1024;

pub enum Content {
    Bytes(Vec<u8>),
    /// Streamed, so it may be of any size.
    File(PathBuf),
}

impl Content {
    /// Whether the file at `path`, where `found` was found, holds just this.
    pub fn is_in(&self, path: &Path, found: &Metadata) -> Result<bool> {
        let (mine, length) = self.open()?;
        // The kernel's own files claim a length of zero or of one page, and take no room.
        let is_real = |length: u64| length != 0 && length != 4096;
        if length != found.len() && is_real(length) && is_real(found.len()) {
            return Ok(false);
        }
        File::open(path)
            .and_then(|theirs| same_bytes(mine, buffered(theirs, found.len()), found.len()))
            .explain(|| cannot_read(path))
    }

    /// The diff that leads from `old` to this.
    pub fn diff_from(&self, old: &Self) -> Result<String> {
        if old.open()?.1.max(self.open()?.1) <= LARGEST_DIFFED {
            return Ok(diff::describe(&old.read()?, &self.read()?));
        }
        Ok(diff::binary_change(&old.sample()?, &self.sample()?)
            .unwrap_or("Replace large text file")
            .into())
    }

    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.into()),
            Self::File(path) => fs::read(path).map(Cow::from).explain(|| cannot_read(path)),
        }
    }

    /// A reader, and the length to expect.
    pub fn open(&self) -> Result<(Box<dyn BufRead + '_>, u64)> {
        match self {
            Self::Bytes(bytes) => Ok((Box::new(bytes.as_slice()), bytes.len() as u64)),
            Self::File(path) => {
                let file = File::open(path).explain(|| cannot_read(path))?;
                let length = file.metadata()?.len();
                Ok((Box::new(buffered(file, length)), length))
            }
        }
    }

    fn sample(&self) -> Result<Vec<u8>> {
        let mut sample = Vec::new();
        self.open()?.0.take(diff::SAMPLE as u64).read_to_end(&mut sample)?;
        Ok(sample)
    }
}

/// One byte more than a small file needs, so that a single read shows where it ends.
fn buffered(file: File, length: u64) -> BufReader<File> {
    let capacity = usize::try_from(length).ok().filter(|length| (1..CHUNK).contains(length));
    BufReader::with_capacity(capacity.map_or(CHUNK, |length| length + 1), file)
}

fn same_bytes(
    mut mine: impl BufRead,
    mut theirs: impl BufRead,
    their_length: u64,
) -> io::Result<bool> {
    let mut compared = 0;
    loop {
        let left = mine.fill_buf()?;
        let right = theirs.fill_buf()?;
        let shared = left.len().min(right.len());
        if shared == 0 || left[..shared] != right[..shared] {
            return Ok(left.is_empty() && right.is_empty());
        }
        compared += shared as u64;
        let theirs_ended = compared == their_length && shared == right.len();
        mine.consume(shared);
        theirs.consume(shared);
        if theirs_ended {
            return Ok(mine.fill_buf()?.is_empty());
        }
    }
}

pub(crate) fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
