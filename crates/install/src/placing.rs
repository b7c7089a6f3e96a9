//! Putting links and files where someone else's may be, and putting those back.

use std::fs;
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result};
use brine_host::fs::{Mode, WholeFile, remove_tree};
use brine_host::process::Command;

use crate::layout::{public_folder, replace_link};
use crate::manifest::Manifest;
use crate::{Layout, Report};

/// The words by which a service file is known to be Brine's.
pub const MARK: &str = "Written by `brine install`";

/// The machine outside the layout, and the record of what was done to it.
pub struct Machine<'a> {
    pub layout: &'a Layout,
    pub manifest: Manifest,
    pub report: Report<'a>,
}

impl Machine<'_> {
    pub fn say(&mut self, sentence: impl Into<String>) {
        (self.report)(sentence.into());
    }

    /// Whether something is at `path` that Brine did not put there.
    pub fn is_foreign(&self, path: &Path) -> bool {
        match fs::read_link(path) {
            Ok(target) => !target.starts_with(self.layout.root()),
            Err(_) => {
                path.exists() && !fs::read_to_string(path).is_ok_and(|text| text.contains(MARK))
            }
        }
    }

    /// Links `path` to one of the current release's commands, and tells whether that changed anything.
    pub fn link(&mut self, path: &Path, command: &str) -> Result<bool> {
        let target = self.layout.current_commands().join(command);
        self.note_placed(path)?;
        if fs::read_link(path).is_ok_and(|known| known == target) {
            return Ok(false);
        }
        if self.is_foreign(path) {
            self.divert(path)?;
        }
        self.make_room(path)?;
        replace_link(path, &target).map(|()| true)
    }

    /// Tells whether that changed anything.
    pub fn write(&mut self, path: &Path, content: &str, mode: Mode) -> Result<bool> {
        self.note_placed(path)?;
        if fs::read_to_string(path).is_ok_and(|known| known == content) {
            return Ok(false);
        }
        self.make_room(path)?;
        WholeFile::at(path).mode(mode).replacing_symlink().write(content)?;
        self.say(format!("Wrote {}", path.display()));
        Ok(true)
    }

    /// Undoes [`Machine::link`] or [`Machine::write`]. What someone has put there since stays.
    pub fn put_back(&mut self, path: &Path) -> Result<()> {
        let original = set_aside(path);
        if self.is_foreign(path) {
            self.say(format!("Left {}, which is not Brine's", path.display()));
        } else if original.symlink_metadata().is_ok() {
            fs::rename(&original, path).explain(|| format!("cannot restore {}", path.display()))?;
            self.say(format!("Put back {}", path.display()));
        } else {
            remove_tree(path)?;
        }
        if self.manifest.diverted.iter().any(|diverted| diverted == path) {
            diversion(path, "--remove")?;
        }
        self.manifest.diverted.retain(|known| known != path);
        self.manifest.placed.retain(|known| known != path);
        self.manifest.save()
    }

    fn note_placed(&mut self, path: &Path) -> Result<()> {
        if self.manifest.placed.iter().any(|known| known == path) {
            return Ok(());
        }
        self.manifest.placed.push(path.into());
        self.manifest.save()
    }

    fn make_room(&mut self, path: &Path) -> Result<()> {
        if self.is_foreign(path) {
            let original = set_aside(path);
            fs::rename(path, &original).explain(|| format!("cannot move {}", path.display()))?;
            self.say(format!("Moved {} to {}", path.display(), original.display()));
        }
        path.parent().map_or(Ok(()), public_folder)
    }

    /// Makes dpkg upgrade or remove a package's file where it is set aside, and not Brine's link.
    fn divert(&mut self, path: &Path) -> Result<()> {
        let owner = Command::new("dpkg-query").arg("--search").arg(path).run();
        if !owner.is_ok_and(|owner| owner.success()) {
            return Ok(());
        }
        self.manifest.diverted.push(path.into());
        self.manifest.save()?;
        diversion(path, "--add")
    }
}

/// Hidden, so that neither a shell's completion nor an init system finds it.
fn set_aside(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.before-brine"))
}

fn diversion(path: &Path, change: &str) -> Result<()> {
    let divert = Command::new("dpkg-divert").args(["--local", "--no-rename", "--divert"]);
    divert.arg(set_aside(path)).arg(change).arg(path).succeed().map(drop)
}
