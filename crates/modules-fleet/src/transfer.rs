//! Files that `salt-cp` sends to a minion, and files that a minion sends to its master.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, makedirs, realpath};

use crate::required_master;

pub const MODULE: Module = Module {
    name: "cp",
    doc: "Listing, caching and copying files from the file server and from URLs.",
    functions: &[PUSH, PUSH_DIR, RECV, RECV_CHUNKED],
    states: &[],
};

const DEFAULT_PIECE_BYTES: u64 = 256 << 10;

/// Writes the files that `salt-cp` has sent, and tells for each whether that worked.
#[function]
pub fn recv(
    /// Each file's content, by its path on the sender.
    files: Map,
    /// The file to write, or the folder to write into.
    dest: PathBuf,
) -> Result<Reply> {
    let mut written = Map::new();
    for (path, content) in &files {
        let path: PathBuf = path.parse()?;
        let name = path.file_name().unwrap_or_default();
        let target = if dest.is_dir() {
            dest.join(name)
        } else if dest.file_name() == Some(name) || dest.parent().is_some_and(Path::is_dir) {
            dest.clone()
        } else {
            return Ok(Reply::new("Destination unavailable").with_retcode(1));
        };
        let content =
            content.as_bytes().explain(|| format!("{} has no content", path.display()))?;
        let result = brine_host::fs::write(&target, content);
        written.insert(target, result.inspect_err(|problem| tracing::error!("{problem}")).is_ok());
    }
    let has_failed = written.values().any(|worked| !worked.is_truthy());
    Ok(Reply::new(written).with_retcode(has_failed.into()))
}

/// Writes one piece of a file that `salt-cp --chunked` sends.
#[function]
pub fn recv_chunked(
    /// The file.
    dest: PathBuf,
    /// The piece in base64, or null to make a folder.
    chunk: Value,
    /// Whether it follows earlier pieces.
    append: bool,
    /// Whether it is compressed with gzip.
    #[arg(default = true)]
    compressed: bool,
    /// The file's permission bits, as a number.
    mode: Option<u32>,
) -> Result<bool> {
    if chunk.is_null() {
        return makedirs(&dest).map(|()| true);
    }
    let mut encoded = chunk.as_bytes().explain(|| "`chunk` is not text")?.to_vec();
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    let mut piece = BASE64_STANDARD.decode(encoded).explain(|| "`chunk`")?;
    if compressed {
        let packed = std::mem::take(&mut piece);
        flate2::read::MultiGzDecoder::new(packed.as_slice())
            .read_to_end(&mut piece)
            .explain(|| "`chunk`")?;
    }
    if append {
        let appended =
            File::options().append(true).open(&dest).and_then(|mut file| file.write_all(&piece));
        return appended.map(|()| true).explain(|| format!("cannot add to {}", dest.display()));
    }
    dest.parent().map_or(Ok(()), makedirs)?;
    WholeFile::at(&dest).mode(mode.map(Mode::new)).write(piece).map(|()| true)
}

/// Sends a file to `minions/ID/files` in the master's cache. False if there is no such file, or the master refuses.
#[function]
pub fn push(
    cx: &Context,
    /// The file's absolute path.
    path: PathBuf,
    /// Whether a link is stored under its own path, and not its target's.
    keep_symlinks: bool,
    /// Another path to store it under.
    upload_path: Option<PathBuf>,
    /// Whether to remove the file afterwards.
    remove_source: bool,
) -> Result<bool> {
    if !path.is_absolute() || climbs(&path) || upload_path.as_deref().is_some_and(climbs) {
        return Ok(refused(&path, "paths must be absolute, with no `..`"));
    }
    let path = if keep_symlinks { path } else { realpath(&path) };
    if !path.is_file() {
        return Ok(refused(&path, "it is not a file"));
    }
    if !upload(cx, &path, upload_path.as_deref().unwrap_or(&path))? {
        return Ok(refused(
            &path,
            "the master needs `file_recv`, and a `file_recv_max_size` that fits it",
        ));
    }
    if remove_source {
        brine_host::fs::remove_tree(&path)?;
    }
    Ok(true)
}

/// Sends the files below a folder as `cp.push` does. False if there are none, or one is refused.
#[function]
pub fn push_dir(
    cx: &Context,
    /// The folder's absolute path.
    path: PathBuf,
    /// What the files' names must match.
    glob: Option<String>,
    /// Another path to store the folder under.
    upload_path: Option<PathBuf>,
) -> Result<bool> {
    if !path.is_absolute() || climbs(&path) || !path.is_dir() {
        return push(cx, path, false, upload_path, false);
    }
    let (folder, mut files) = (realpath(&path), Vec::new());
    collect_files(&folder, &mut files)?;
    if let Some(pattern) = &glob {
        let name =
            |file: &PathBuf| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        files.retain(|file| brine_formats::glob::matches(pattern, &name(file)));
    }
    for file in &files {
        let stored = upload_path
            .as_ref()
            .map(|other| other.join(file.strip_prefix(&folder).unwrap_or(file)));
        if !push(cx, file.clone(), false, stored, false)? {
            return Ok(false);
        }
    }
    Ok(!files.is_empty())
}

fn upload(cx: &Context, path: &Path, stored_as: &Path) -> Result<bool> {
    let (master, unreadable) = (required_master(cx)?, || format!("cannot read {}", path.display()));
    let file = File::open(path).explain(unreadable)?;
    let parts = stored_as.components().filter(|part| matches!(part, Component::Normal(_)));
    let parts: List = parts.map(|part| Path::new(part.as_os_str())).collect();
    let mut fields = map! { "path" => parts, "size" => file.metadata()?.len() };
    let piece_bytes =
        cx.config().setting("file_buffer_size")?.unwrap_or(DEFAULT_PIECE_BYTES).max(1);
    let mut offset = 0;
    loop {
        let mut piece = Vec::new();
        let length = (&file).take(piece_bytes).read_to_end(&mut piece).explain(unreadable)?;
        if length == 0 && offset > 0 {
            return Ok(true);
        }
        fields.extend(map! { "loc" => offset, "data" => Value::Bytes(piece.into()) });
        let is_taken = master.request("_file_recv", fields.clone())?.is_truthy();
        if !is_taken || length == 0 {
            return Ok(is_taken);
        }
        offset += length;
    }
}

/// Links to folders are not followed.
fn collect_files(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder).explain(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            collect_files(&entry.path(), files)?;
        } else if entry.path().is_file() {
            files.push(entry.path());
        }
    }
    Ok(())
}

fn climbs(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

fn refused(path: &Path, reason: &str) -> bool {
    tracing::error!("{} is not pushed: {reason}", path.display());
    false
}
