//! Making and removing folders.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};

use super::{Mode, Owner};

/// Creates a folder and its missing parents, with the process's owner and umask.
pub fn makedirs(folder: impl AsRef<Path>) -> Result<()> {
    NewFolders::default().create(folder.as_ref()).map(drop)
}

/// The owner and mode for folders that have to be created. Those that exist are left alone.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct NewFolders {
    mode: Option<Mode>,
    owner: Owner,
}

impl NewFolders {
    pub fn mode(self, mode: impl Into<Option<Mode>>) -> Self {
        Self { mode: mode.into(), ..self }
    }

    /// A umask to use instead of the process's own, if no mode was set.
    pub fn umask(self, umask: Option<u32>) -> Self {
        self.mode(self.mode.or(umask.map(|umask| Mode::new(0o777 & !umask))))
    }

    pub fn owner(self, owner: Owner) -> Self {
        Self { owner, ..self }
    }

    /// Returns the folders that it created, outermost first.
    pub fn create(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let missing: Vec<_> = folder
            .ancestors()
            .take_while(|path| !path.as_os_str().is_empty() && !path.is_dir())
            .collect();
        let mut builder = DirBuilder::new();
        builder.mode(if self.mode.is_some() { 0o700 } else { 0o777 });
        let mut created = Vec::new();
        for path in missing.into_iter().rev() {
            match builder.create(path) {
                Err(_) if path.is_dir() => continue,
                made => made.explain(|| format!("cannot create the folder {}", path.display()))?,
            }
            if self.owner != Owner::default() {
                self.owner.apply_to_link(path)?;
            }
            if let Some(mode) = self.mode {
                mode.apply(path)?;
            }
            created.push(path.to_owned());
        }
        Ok(created)
    }
}

/// Removes a file, a link or a whole folder, following no link. Tells whether anything was there.
pub fn remove_tree(path: &Path) -> Result<bool> {
    // Without a trailing slash, a link to a folder is the link.
    let path = path.components().as_path();
    let removed = match fs::symlink_metadata(path) {
        Err(problem)
            if matches!(problem.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
        {
            return Ok(false);
        }
        Ok(found) if found.is_dir() => {
            if super::realpath(path) == Path::new("/") {
                bail!("refusing to remove the root folder");
            }
            fs::remove_dir_all(path)
        }
        _ => fs::remove_file(path),
    };
    removed.map(|()| true).explain(|| format!("cannot remove {}", path.display()))
}
