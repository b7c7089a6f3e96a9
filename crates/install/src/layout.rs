//! Releases side by side in `/opt/brine`, and the links `current` and `previous` that choose among them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, WholeFile, remove_tree};

use crate::SALT_COMMANDS;

const CURRENT: &str = "current";
const PREVIOUS: &str = "previous";
/// Only its owner can open it, so no other user can hold the lock.
const LOCK: &str = ".lock";

#[derive(Clone, Debug)]
pub struct Layout {
    root: PathBuf,
}

/// The name of a release's folder: its version, with `+DIGEST` for a further build of one version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release(String);

impl Release {
    pub fn named(name: &str) -> Result<Self> {
        let is_allowed = |each: char| each.is_ascii_alphanumeric() || ".+-".contains(each);
        if !name.starts_with(|first: char| first.is_ascii_digit()) || !name.chars().all(is_allowed)
        {
            bail!("`{name}` is not a version");
        }
        Ok(Self(name.into()))
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl Layout {
    pub fn standard() -> Self {
        Self::at("/opt/brine")
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of commands that services and links name. It follows every switch.
    pub fn current_commands(&self) -> PathBuf {
        self.root.join(CURRENT).join("bin")
    }

    pub fn binary(&self, release: &Release) -> PathBuf {
        self.root.join(release.name()).join("bin/brine")
    }

    pub fn current(&self) -> Option<Release> {
        self.follow(CURRENT)
    }

    /// What was current before the last switch.
    pub fn previous(&self) -> Option<Release> {
        self.follow(PREVIOUS)
    }

    /// Waits for others who are changing the layout, and keeps them out until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        loop {
            public_folder(&self.root)?;
            let locked = self.open_lock().and_then(|file| file.lock().map(|()| file));
            let file = locked.explain(|| format!("cannot lock {}", self.root.display()))?;
            // An uninstall removes the file under those who wait for it.
            let held = file.metadata()?.ino();
            if self.root.join(LOCK).metadata().is_ok_and(|named| named.ino() == held) {
                return Ok(file);
            }
        }
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.open_lock().is_ok_and(|file| file.try_lock().is_err())
    }

    fn open_lock(&self) -> io::Result<File> {
        File::options().append(true).create(true).mode(0o600).open(self.root.join(LOCK))
    }

    /// Copies a binary in, unless it is there already. Nothing uses it until [`Layout::switch_to`].
    pub fn add(&self, binary: &Path, version: &str) -> Result<Release> {
        let plain = Release::named(version)?;
        let holds_it = |release: &Release| have_same_content(&self.binary(release), binary);
        let known = [self.current(), self.previous(), Some(plain.clone())];
        if let Some(known) = known.into_iter().flatten().find(holds_it) {
            return Ok(known);
        }
        let release = if self.binary(&plain).exists() {
            Release(format!("{version}+{:.12}", Algorithm::Sha256.hex_of_file(binary)?))
        } else {
            plain
        };
        let commands = self.root.join(release.name()).join("bin");
        public_folder(&commands)?;
        for name in SALT_COMMANDS {
            replace_link(&commands.join(name), Path::new("brine"))?;
        }
        let activate = include_str!("../templates/activate")
            .replace("@BIN@", &self.current_commands().to_string_lossy());
        WholeFile::at(&commands.join("activate")).mode(Mode::new(0o644)).write(activate)?;
        // Last, so that a release with a binary is whole.
        WholeFile::at(&self.binary(&release)).mode(Mode::new(0o755)).copy_from(binary)?;
        // No power cut may leave `current` pointing to names that never reached the disk.
        commands.ancestors().take(3).try_for_each(sync_folder)?;
        Ok(release)
    }

    /// Makes a release current in one step, and tells whether that changed anything.
    pub fn switch_to(&self, release: &Release) -> Result<bool> {
        if !self.binary(release).is_file() {
            bail!("{} has no release {}", self.root.display(), release.name());
        }
        match self.current() {
            Some(old) if old == *release => return Ok(false),
            Some(old) => replace_link(&self.root.join(PREVIOUS), Path::new(old.name()))?,
            None => {}
        }
        replace_link(&self.root.join(CURRENT), Path::new(release.name()))?;
        Ok(true)
    }

    /// Undoes a switch, or any part of one.
    pub(crate) fn restore(&self, current: &Release, previous: Option<&Release>) -> Result<()> {
        replace_link(&self.root.join(CURRENT), Path::new(current.name()))?;
        match previous {
            Some(previous) => replace_link(&self.root.join(PREVIOUS), Path::new(previous.name())),
            None => remove_tree(&self.root.join(PREVIOUS)).map(drop),
        }
    }

    /// Removes every release but the current and the previous one.
    pub fn prune(&self) -> Result<()> {
        let kept = [self.current(), self.previous()];
        for entry in fs::read_dir(&self.root)? {
            let entry = entry?;
            let Ok(release) = Release::named(&entry.file_name().to_string_lossy()) else {
                continue;
            };
            // An interrupted copy has the links, and no binary.
            let binary = self.binary(&release);
            let is_release = binary.is_file() || binary.with_file_name("salt").is_symlink();
            if is_release && !kept.contains(&Some(release)) {
                // First, so that a release with a binary is whole.
                remove_tree(&binary)?;
                remove_tree(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Removes every release. What someone else put in the folder stays.
    pub(crate) fn clear(&self) -> Result<()> {
        remove_tree(&self.root.join(CURRENT))?;
        remove_tree(&self.root.join(PREVIOUS))?;
        self.prune()
    }

    /// The last step of an uninstall. The folder stays if it holds someone else's files.
    pub(crate) fn remove_root(&self) -> Result<()> {
        remove_tree(&self.root.join(LOCK))?;
        fs::remove_dir(&self.root).ok();
        Ok(())
    }

    fn follow(&self, link: &str) -> Option<Release> {
        let target = fs::read_link(self.root.join(link)).ok()?;
        Release::named(target.file_name()?.to_str()?).ok()
    }
}

/// Points a link somewhere else, with no moment at which it is missing.
pub(crate) fn replace_link(link: &Path, target: &Path) -> Result<()> {
    let draft = link.with_file_name(".brine-new-link");
    remove_tree(&draft)?;
    let replace = || {
        symlink(target, &draft)?;
        fs::rename(&draft, link)?;
        link.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    replace().explain(|| format!("cannot link {} to {}", link.display(), target.display()))
}

pub(crate) fn public_folder(folder: &Path) -> Result<()> {
    NewFolders::default().mode(Mode::new(0o755)).create(folder).map(drop)
}

pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    let synced = File::open(folder).and_then(|folder| folder.sync_all());
    synced.explain(|| format!("cannot write {} to disk", folder.display()))
}

fn have_same_content(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| path.metadata().map(|found| found.len()).ok();
    size(one) == size(other)
        && fs::read(one).is_ok_and(|one| fs::read(other).is_ok_and(|other| one == other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_of_one_version_stay_apart_and_the_last_two_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::at(folder.path().join("brine"));
        let install = |content: &str| {
            let binary = folder.path().join("binary");
            fs::write(&binary, content).unwrap();
            let release = layout.add(&binary, "1.0.0").unwrap();
            let switched = layout.switch_to(&release).unwrap();
            layout.prune().unwrap();
            (release, switched)
        };
        let [(first, _), (second, _), (third, _)] = ["one", "two", "three"].map(install);
        assert_eq!(first.name(), "1.0.0");
        assert!(!layout.binary(&first).exists());
        assert_eq!(layout.previous(), Some(second));
        assert_eq!(fs::read(layout.current_commands().join("salt-call")).unwrap(), b"three");
        assert_eq!(install("three"), (third, false));
        assert!(layout.switch_to(&first).is_err());
        assert!(layout.add(&folder.path().join("binary"), "../up").is_err());
    }
}
