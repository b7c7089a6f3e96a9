//! Moving a master's keys, jobs and minion data into a cluster, and out of it again.

use std::os::unix::net::UnixStream;

use brine_config::Config;
use brine_diagnostic::{Result, bail};
use brine_names::MinionId;
use brine_store::{Cluster, Keys, Standing, Store};
use brine_wire::{control, crypto};

use crate::settings::Settings;
use crate::{identity, salt_files};

const IMPORTED: &str = "imported";

pub struct Moved {
    pub keys: usize,
    pub jobs: usize,
    pub returns: usize,
}

/// Adds to what the cluster has, and changes none of this master's files. One that fails can be run again.
pub fn import(config: &Config, database: &Cluster, again: bool) -> Result<Moved> {
    let (settings, own, files) = stopped_master(config)?;
    let (shared, mark) =
        (files.clone().shared_in(Some(database.clone())), format!("{IMPORTED} {}", config.id));
    if !again && database.shared(&mark)?.is_some() {
        bail!(
            "{} has been imported before; --again repeats it, which also brings back keys deleted since",
            config.id
        );
    }
    let keys = all_keys(&files)?;
    let conflicts = conflicts(&keys, &shared)?;
    if !conflicts.is_empty() {
        bail!(
            "the cluster has another key for these ids, or has rejected what this master accepts or the reverse; \
             delete one of the two: {}",
            conflicts.join(", ")
        );
    }
    identity::load(&settings, Some(database))?;
    salt_files::import_minion_data(&config.cachedir, &files, &own)?;
    let copied = own.copy_jobs_to(database.store())?;

    // What the cluster knows of a minion that it serves already is the newer.
    let served = shared.list(Standing::Accepted)?;
    let mut newcomers = files.list(Standing::Accepted)?;
    newcomers.retain(|id| served.binary_search(id).is_err());
    own.copy_minions_to(database.store(), &newcomers)?;
    for (standing, id, pem) in &keys {
        let is_settled = shared.read(*standing, id)?.is_some()
            || (*standing == Standing::Pending
                && (served.binary_search(id).is_ok()
                    || shared.read(Standing::Rejected, id)?.is_some()));
        if !is_settled {
            shared.write(*standing, id, pem)?;
        }
        if matches!(standing, Standing::Accepted | Standing::Rejected) {
            shared.remove(Standing::Pending, id)?;
        }
    }
    database.share(IMPORTED, "")?;
    database.share(&mark, "")?;
    Ok(Moved { keys: keys.len(), jobs: copied.jobs, returns: copied.returns })
}

/// Leaves this master able to stand alone, with exactly the cluster's keys. The cluster is not changed.
pub fn export(config: &Config, database: &Cluster) -> Result<Moved> {
    let (settings, own, files) = stopped_master(config)?;
    let shared = files.clone().shared_in(Some(database.clone()));
    // An empty database must not be taken for a cluster that has deleted every key.
    refuse_to_orphan_minions(database, &settings)?;
    identity::load(&settings, Some(database))?;
    let copied = database.store().copy_jobs_to(&own)?;
    database.store().copy_minions_to(&own, &shared.list(Standing::Accepted)?)?;
    let keys = all_keys(&shared)?;
    files.prepare()?;
    keys.iter().try_for_each(|(standing, id, pem)| files.write(*standing, id, pem))?;
    for (standing, id, _) in all_keys(&files)? {
        if shared.read(standing, &id)?.is_none() {
            files.remove(standing, &id)?;
            if standing == Standing::Accepted {
                own.forget(&id, &config.cachedir)?;
            }
        }
    }
    Ok(Moved { keys: keys.len(), jobs: copied.jobs, returns: copied.returns })
}

/// Going on would turn this master's whole fleet into strangers.
pub(crate) fn refuse_to_orphan_minions(database: &Cluster, settings: &Settings) -> Result<()> {
    let files = Keys::new(&settings.pki_dir);
    let own = files.list(Standing::Accepted)?;
    if !own.is_empty()
        && database.shared(IMPORTED)?.is_none()
        && files.shared_in(Some(database.clone())).list(Standing::Accepted)?.is_empty()
    {
        bail!(
            "{} has {} accepted keys, and the cluster has none; run `brine cluster import` first",
            settings.pki_dir.display(),
            own.len()
        );
    }
    Ok(())
}

fn stopped_master(config: &Config) -> Result<(Settings, Store, Keys)> {
    let settings = Settings::new(config)?;
    if UnixStream::connect(control::socket_path(&settings.sock_dir)).is_ok() {
        bail!("this machine's master is running; stop it first");
    }
    brine_host::fs::makedirs(&config.cachedir)?;
    let files = Keys::new(&settings.pki_dir);
    Ok((settings, Store::open(&config.cachedir)?, files))
}

fn all_keys(keys: &Keys) -> Result<Vec<(Standing, MinionId, String)>> {
    let mut all = Vec::new();
    for standing in Standing::ALL {
        for id in keys.list(standing)? {
            all.extend(keys.read(standing, &id)?.map(|pem| (standing, id, pem)));
        }
    }
    Ok(all)
}

fn conflicts(keys: &[(Standing, MinionId, String)], shared: &Keys) -> Result<Vec<String>> {
    let mut conflicts = Vec::new();
    for (standing, id, pem) in keys {
        let conflicts_with_cluster = match standing {
            Standing::Accepted => {
                let differs = |held: String| crypto::normalised(&held) != crypto::normalised(pem);
                shared.read(Standing::Accepted, id)?.is_some_and(differs)
                    || shared.read(Standing::Rejected, id)?.is_some()
            }
            Standing::Rejected => shared.read(Standing::Accepted, id)?.is_some(),
            Standing::Pending | Standing::Denied => false,
        };
        conflicts.extend(conflicts_with_cluster.then(|| id.to_string()));
    }
    Ok(conflicts)
}
