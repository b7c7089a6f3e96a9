//! Functions that read, hash, compare or patch a file's bytes.

use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

use crate::content::{Content, cannot_read};
use crate::diff::{self, Reporting};
use crate::paths::UserPath;

/// Returns a file's content.
#[function]
pub fn read(
    /// The file.
    path: PathBuf,
    /// Whether to return bytes instead of text.
    binary: bool,
) -> Result<Value> {
    let content = std::fs::read(&path).explain(|| cannot_read(&path))?;
    if binary {
        return Ok(Value::Bytes(content.into()));
    }
    Ok(String::from_utf8(content)
        .explain(|| format!("{} is not text; try `binary=True`", path.display()))?
        .into())
}

/// Returns some bytes from the middle of a file.
#[function]
pub fn seek_read(
    /// The file.
    path: UserPath,
    /// How many bytes to read at most.
    size: u64,
    /// How many bytes to skip first.
    offset: u64,
) -> Result<Value> {
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|mut file| {
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(size).read_to_end(&mut bytes))
        })
        .explain(|| cannot_read(&path))?;
    Ok(Value::Bytes(bytes.into()))
}

/// Overwrites part of a file in place, and returns the number of bytes written.
#[function]
pub fn seek_write(
    /// The file.
    path: UserPath,
    /// The text or bytes to write.
    data: Value,
    /// How many bytes to skip first.
    offset: u64,
) -> Result<usize> {
    let text = data.to_text();
    let bytes = data.as_bytes().unwrap_or(text.as_bytes());
    in_place(&path, |file| file.write_all_at(bytes, offset)).map(|()| bytes.len())
}

/// Cuts a file to a length, or pads it with zeros.
#[function]
pub fn truncate(
    /// The file.
    path: UserPath,
    /// The new length in bytes.
    length: u64,
) -> Result<()> {
    in_place(&path, |file| file.set_len(length))
}

fn in_place(path: &Path, change: impl FnOnce(&File) -> std::io::Result<()>) -> Result<()> {
    let opened = OpenOptions::new().write(true).open(path);
    opened
        .and_then(|file| change(&file).and_then(|()| file.sync_all()))
        .explain(|| format!("cannot write {}", path.display()))
}

/// Returns the hash of a file.
#[function]
pub fn get_hash(
    /// The file.
    path: UserPath,
    /// The hash function.
    #[arg(default = Algorithm::Sha256)]
    form: Algorithm,
    /// Has no effect: files are always read in pieces.
    #[arg(name = "chunk_size")]
    _chunk_size: Option<u64>,
) -> Result<String> {
    form.hex_of_file(&path)
}

/// Returns the hash of a file, or `File not found`.
#[function]
pub fn get_sum(
    /// The file.
    path: UserPath,
    /// The hash function.
    #[arg(default = Algorithm::Sha256)]
    form: Algorithm,
) -> Result<String> {
    if path.is_file() { form.hex_of_file(&path) } else { Ok("File not found".into()) }
}

/// Tells whether a file has a hash.
#[function]
pub fn check_hash(
    /// The file.
    path: UserPath,
    /// The hash, alone or as `type=hash` or `type:hash`.
    file_hash: String,
) -> Result<bool> {
    let (algorithm, hex) = match file_hash.split_once([':', '=']) {
        Some((name, hex)) => (Algorithm::named(name)?, hex),
        None => (
            Algorithm::with_hex_length(file_hash.len())
                .explain(|| "no hash function gives a hash of this length")?,
            &*file_hash,
        ),
    };
    Ok(algorithm.hex_of_file(&path)?.eq_ignore_ascii_case(hex))
}

#[derive(Args)]
pub struct Comparison {
    /// The old file: a path or a URL.
    file1: Source,
    /// The new file: a path or a URL.
    file2: Source,
    /// The environment of `salt://` files.
    saltenv: Option<Str>,
    /// Whether the diff's header names the files.
    #[arg(default = true)]
    show_filenames: bool,
    #[arg(flatten)]
    reporting: Reporting,
    /// Whether the files are templates, which `obfuscate_templates` then hides.
    #[arg(keyword)]
    template: bool,
    /// The hash of the old file, if it is a download.
    #[arg(keyword)]
    source_hash_file1: Option<String>,
    /// The hash of the new file, if it is a download.
    #[arg(keyword)]
    source_hash_file2: Option<String>,
}

/// Returns the unified diff of two files; with an `ignore_` argument, a pair of whether it matters and the diff.
#[function]
pub fn get_diff(cx: &Context, #[arg(flatten)] files: Comparison) -> Result<Value> {
    let cx = &cx.in_environment(files.saltenv);
    let fetch = |source, hash: &Option<String>| -> Result<_> {
        let path =
            Request { source_hash: hash.as_deref(), ..Request::without_hash(source) }.fetch(cx)?;
        let name = if files.show_filenames { path.display().to_string() } else { String::new() };
        Ok((Content::File(path).read()?.into_owned(), name))
    };
    let (old, old_name) = fetch(&files.file1, &files.source_hash_file1)?;
    let (new, new_name) = fetch(&files.file2, &files.source_hash_file2)?;
    let reporting = files.reporting;
    let hidden = if files.template {
        diff::placeholder(cx, reporting.show_changes)
    } else {
        (!reporting.show_changes).then_some(diff::HIDDEN)
    };
    if let Some(words) = hidden.or(diff::binary_change(&old, &new)).filter(|_| old != new) {
        return Ok(words.into());
    }
    let diff = diff::unified(&old, &new, &old_name, &new_name);
    Ok(if reporting.is_selective() {
        super::pair(!reporting.overlooks(&diff), diff)
    } else {
        diff.into()
    })
}
