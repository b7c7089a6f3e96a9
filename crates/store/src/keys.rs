//! Minions' public keys: a file each in the folders where Salt keeps them, or a row each in a cluster's database.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result};
use brine_host::fs::{Mode, NewFolders, WholeFile, read_if_exists};
use brine_names::MinionId;
use brine_value::choice;

use crate::Cluster;

choice! {
    /// Named by its folder.
    pub enum Standing {
        Accepted = "minions",
        Pending = "minions_pre",
        Rejected = "minions_rejected",
        /// Offered for an id that belongs to another key.
        Denied = "minions_denied",
    }
}

impl Standing {
    pub const ALL: [Self; 4] = [Self::Accepted, Self::Pending, Self::Rejected, Self::Denied];
}

#[derive(Clone)]
pub struct Keys {
    pki_dir: PathBuf,
    cluster: Option<Cluster>,
}

impl Keys {
    pub fn new(pki_dir: impl Into<PathBuf>) -> Self {
        Self { pki_dir: pki_dir.into(), cluster: None }
    }

    /// With a cluster, the files of minions' keys are not used.
    #[must_use]
    pub fn shared_in(self, cluster: Option<Cluster>) -> Self {
        Self { cluster, ..self }
    }

    /// Makes whichever folders are missing.
    pub fn prepare(&self) -> Result<()> {
        NewFolders::default().mode(Mode::new(0o700)).create(&self.pki_dir)?;
        let folders = Standing::ALL
            .map(|standing| self.folder(standing))
            .into_iter()
            .chain([self.autosign_folder()]);
        folders.into_iter().try_for_each(brine_host::fs::makedirs)
    }

    /// An empty file here lets the minion of that name in once.
    pub fn autosign_folder(&self) -> PathBuf {
        self.pki_dir.join("minions_autosign")
    }

    pub fn path(&self, standing: Standing, id: &MinionId) -> PathBuf {
        self.folder(standing).join(id.as_str())
    }

    /// Sorted. Hidden files are not keys.
    pub fn list(&self, standing: Standing) -> Result<Vec<MinionId>> {
        if let Some(cluster) = &self.cluster {
            return cluster.list_keys(standing);
        }
        let folder = self.folder(standing);
        let entries = match fs::read_dir(&folder) {
            Err(problem) if problem.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries
                .and_then(Iterator::collect::<Result<Vec<_>, _>>)
                .explain(|| format!("cannot list {}", folder.display()))?,
        };
        let files =
            entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()));
        let mut ids: Vec<_> = files
            .filter_map(|entry| MinionId::new(entry.file_name().to_str()?).ok())
            .filter(|id| !id.starts_with('.'))
            .collect();
        ids.sort();
        Ok(ids)
    }

    pub fn read(&self, standing: Standing, id: &MinionId) -> Result<Option<String>> {
        if let Some(cluster) = &self.cluster {
            return cluster.read_key(standing, id);
        }
        Ok(read_if_exists(self.path(standing, id))?.map(|pem| String::from_utf8_lossy(&pem).into()))
    }

    pub fn write(&self, standing: Standing, id: &MinionId, pem: &str) -> Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.store().write(|batch| batch.set_key(standing, id, pem)),
            None => {
                WholeFile::at(&self.path(standing, id)).mode_if_new(Mode::new(0o644)).write(pem)
            }
        }
    }

    /// Files the key of an id that had none. It fails if another master has been quicker.
    pub fn write_first(&self, standing: Standing, id: &MinionId, pem: &str) -> Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.add_first_key(standing, id, pem),
            None => self.write(standing, id, pem),
        }
    }

    /// Replaces any key that the id has in its new standing.
    pub fn change(&self, id: &MinionId, from: Standing, to: Standing) -> Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.move_key(id, from, to),
            None => fs::rename(self.path(from, id), self.path(to, id)).map_err(Into::into),
        }
        .explain(|| format!("cannot move the key of {id} from {from} to {to}"))
    }

    /// Whether there was such a key.
    pub fn remove(&self, standing: Standing, id: &MinionId) -> Result<bool> {
        match &self.cluster {
            Some(cluster) => {
                cluster.store().write(|batch| Ok(batch.take_key(standing, id)?.is_some()))
            }
            None => remove_if_exists(&self.path(standing, id)),
        }
    }

    /// Has the publish key replaced before the next job, so that a minion that was shut out cannot read it.
    pub fn rotate_publish_key(&self, cachedir: &Path) -> Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.replace_publish_key(),
            None => RotationMarker::in_cache(cachedir).set(),
        }
    }

    fn folder(&self, standing: Standing) -> PathBuf {
        self.pki_dir.join(standing.as_str())
    }
}

/// The file by which `salt-key` asks the master for a new publish key, after shutting a minion out.
pub struct RotationMarker(PathBuf);

impl RotationMarker {
    pub fn in_cache(cachedir: &Path) -> Self {
        Self(cachedir.join(".dfn"))
    }

    pub fn set(&self) -> Result<()> {
        WholeFile::at(&self.0).mode(Mode::new(0o400)).write("")
    }

    /// Whether it was set.
    pub fn take(&self) -> Result<bool> {
        remove_if_exists(&self.0)
    }
}

fn remove_if_exists(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(problem) if problem.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).explain(|| format!("cannot remove {}", path.display())),
    }
}
