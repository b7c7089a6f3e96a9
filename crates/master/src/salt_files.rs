//! The files in the cache folder that Salt's own master left there, or that Salt's Python clients expect.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_diagnostic::Result;
use brine_host::accounts;
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, Owner, WholeFile, remove_tree};
use brine_store::{Keys, Standing, Store};
use brine_value::{Map, Value};
use brine_wire::crypto::{self, SealKey};
use brine_wire::{pack, unpack};

use crate::jobs::{Asker, Planned};
use crate::settings::Settings;

/// A client reads them only as it starts to wait.
const JOB_FILE_LIFETIME: Duration = Duration::from_hours(1);
/// Tells our job folders from those of a Salt master, which are not ours to remove.
const JOB_FOLDER_MARK: &str = ".brine";

/// The secrets by which Python clients show which user they are: each can read only its own file.
pub struct PublishKeys(Vec<(String, Asker)>);

impl PublishKeys {
    pub fn write(cachedir: &Path, settings: &Settings) -> Result<Self> {
        let is_root = rustix::process::geteuid().is_root();
        let others = settings
            .publisher_acl
            .names()
            .filter(|name| is_root && *name != settings.user)
            .filter_map(accounts::user_by_name);
        let others = others.map(|user| {
            (user.name.clone(), Owner::new(user.uid, user.gid), Asker::User(user.name.clone()))
        });
        let owner = (settings.user.clone(), Owner::default(), Asker::Owner { sudo_user: None });
        let write = |(name, owner, asker): (String, Owner, Asker)| {
            let secret = SealKey::generate()?.text();
            WholeFile::at(&cachedir.join(format!(".{name}_key")))
                .replacing_symlink()
                .mode(Mode::new(0o400))
                .owner(owner)
                .write(&secret)?;
            Ok((secret, asker))
        };
        others.chain([owner]).map(write).collect::<Result<_>>().map(Self)
    }

    pub fn holder_of(&self, offered: &[u8]) -> Option<Asker> {
        self.0
            .iter()
            .find(|(secret, _)| crypto::same_secret(secret.as_bytes(), offered))
            .map(|(_, asker)| asker.clone())
    }
}

/// Python's `LocalClient` will not wait for a job whose load is not in Salt's own job cache.
pub fn write_job_files(cachedir: &Path, job: &Planned) -> Result<()> {
    let hash = Algorithm::Sha256.hex(job.jid.as_str());
    let (first, rest) = hash.split_at(2);
    let folder = cachedir.join("jobs").join(first).join(rest);
    NewFolders::default().mode(Mode::new(0o755)).create(&folder)?;
    // Arguments may be secret, and the client needs only to find the job.
    let load = crate::picked(&job.load, &["jid", "fun", "tgt_type", "user"]);
    fs::write(folder.join(JOB_FOLDER_MARK), "")?;
    fs::write(folder.join("jid"), job.jid.as_str())?;
    fs::write(folder.join(".load.p"), pack(&load.into())?)?;
    Ok(fs::write(folder.join(".minions.p"), pack(&job.minions.as_slice().into())?)?)
}

pub fn prune_job_files(cachedir: &Path) {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    for folder in entries(cachedir.join("jobs")).flat_map(entries) {
        let made = folder.join(JOB_FOLDER_MARK).metadata().and_then(|mark| mark.modified());
        if made.is_ok_and(|made| made.elapsed().unwrap_or_default() > JOB_FILE_LIFETIME)
            && let Err(problem) = remove_tree(&folder)
        {
            tracing::warn!("{problem}");
        }
    }
}

/// On the first start where Salt ran before, targeting by grains and the mine work before any minion has reported.
pub fn import_minion_data(cachedir: &Path, keys: &Keys, store: &Store) -> Result<()> {
    if !store.minions()?.is_empty() {
        return Ok(());
    }
    let read = |path: String| unpack(&fs::read(cachedir.join(path)).ok()?).ok();
    let as_map = |value: Option<Value>| value?.parse::<Map>().ok();
    let accepted = keys.list(Standing::Accepted)?;
    store.write(|batch| {
        accepted.iter().try_for_each(|id| {
            // 3008 has a folder for each kind of data, and 3006 one for each minion.
            let older = read(format!("minions/{id}/data.p"));
            let data = |kind: &str| {
                as_map(
                    read(format!("{kind}/{id}.p")).or_else(|| older.as_ref()?.get(kind).cloned()),
                )
            };
            if let Some(grains) = data("grains") {
                batch.set_grains(id, Some(&grains))?;
                batch.set_pillar(id, data("pillar").as_ref())?;
            }
            batch.add_to_mine(
                id,
                &data("mine")
                    .or_else(|| as_map(read(format!("minions/{id}/mine.p"))))
                    .unwrap_or_default(),
            )
        })
    })
}
