//! A file that is read as text and written back whole, with an optional backup.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::accounts;
use brine_host::fs::{Mode, Owner, WholeFile, expanduser, read_if_exists, realpath};
use brine_modules_file::diff::is_binary;

use crate::codec::Codec;

pub struct TextFile {
    /// As the user named it, which may be a link.
    pub path: PathBuf,
    /// Empty if the file does not exist.
    pub text: String,
    pub exists: bool,
    codec: Codec,
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, Codec::Utf8)?.existing()
    }

    /// A missing file reads as empty.
    pub fn read(path: &Path, codec: Codec) -> Result<Self> {
        let path = expanduser(path);
        // Reading a pipe or a device could block, or never end.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            bail!("{} is not a regular file", path.display());
        }
        let content = read_if_exists(&path)?;
        let (text, codec) = codec
            .decode(content.as_deref().unwrap_or_default())
            .explain(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path, text, exists: content.is_some(), codec })
    }

    pub fn existing(self) -> Result<Self> {
        if !self.exists {
            bail!("{}: file not found", self.path.display());
        }
        Ok(self)
    }

    pub fn refusing_binary(self) -> Result<Self> {
        let sample = self.text.get(..self.text.floor_char_boundary(512)).unwrap_or_default();
        if self.codec == Codec::Utf8 && is_binary(sample.as_bytes()) {
            bail!("{} is a binary file, which cannot be edited as text", self.path.display());
        }
        Ok(self)
    }

    /// The lines with their endings.
    pub fn lines(&self) -> Vec<&str> {
        self.text.split_inclusive('\n').collect()
    }

    /// How the first line ends.
    pub fn line_ending(&self) -> &'static str {
        match self.text.split_once('\n') {
            Some((first, _)) if first.ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }

    pub fn diff(&self, new: &str) -> String {
        diff_of_lines(&self.lines(), &new.split_inclusive('\n').collect::<Vec<_>>())
    }

    pub fn save(&self, cx: &Context, new: &str) -> Result<()> {
        self.save_with(cx, new, &Backup::NONE)
    }

    /// The backup is made only once the new content is safely staged, so a full disk leaves nothing behind.
    pub fn save_with(&self, cx: &Context, new: &str, backup: &Backup) -> Result<()> {
        let attempt = || format!("cannot write {}", self.path.display());
        let content = self.codec.encode(new).explain(attempt)?;
        let target = WholeFile::at(&self.path).umask(cx.scope().umask);
        let Some(suffix) = &backup.0 else { return target.write(content) };
        let mut staged = target.stage()?;
        staged.file().write_all(&content).explain(attempt)?;
        back_up(&self.path, suffix)?;
        staged.commit()
    }
}

/// The suffix for a copy of the old content, if one is wanted.
#[derive(Clone, Debug)]
pub struct Backup(Option<String>);

impl Backup {
    pub const NONE: Self = Self(None);

    pub fn named(suffix: impl Into<String>) -> Self {
        Self(Some(suffix.into()))
    }

    pub fn usual() -> Self {
        Self::named(".bak")
    }
}

impl FromValue for Backup {
    const EXPECTED: &'static str = "a suffix, or false";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        value.is_truthy().then(|| value.parse()).transpose().map(Self)
    }
}

/// Copies the file beside itself. If it was named through a link, the copy gets a link too.
fn back_up(path: &Path, suffix: &str) -> Result<()> {
    let suffixed = |path: &Path| {
        let mut name = OsString::from(path);
        name.push(suffix);
        PathBuf::from(name)
    };
    let original = realpath(path);
    let copy = suffixed(&original);
    let attempt = || format!("cannot make the backup {}", copy.display());
    let metadata = original.metadata().explain(attempt)?;
    let is_root = accounts::current_user().is_some_and(|user| user.uid == 0);
    let owner = if is_root { Owner::of(&metadata) } else { Owner::default() };
    let target = WholeFile::at(&copy).replacing_symlink().detaching_hard_links();
    let mut staged = target.mode(Mode::of(&metadata)).owner(owner).stage()?;
    std::io::copy(&mut File::open(&original).explain(attempt)?, staged.file()).explain(attempt)?;
    staged.file().set_modified(metadata.modified()?).explain(attempt)?;
    staged.commit()?;
    if let Ok(target) = path.read_link() {
        let link = suffixed(path);
        if link.is_symlink() {
            fs::remove_file(&link).explain(attempt)?;
        }
        if !link.exists() {
            std::os::unix::fs::symlink(suffixed(&target), &link).explain(attempt)?;
        }
    }
    Ok(())
}

pub fn diff_of_lines(old: &[&str], new: &[&str]) -> String {
    crate::codec::printable(&brine_host::fs::unified_diff_of_lines(old, new, "", ""))
}

/// Ends the last line, if there is one and it is open.
pub fn terminate(text: &mut String, ending: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(ending);
    }
}
