//! The master's key pairs. Minions know a master by them, so all masters of a cluster have the same.

use brine_diagnostic::{Explain, Result, bail};
use brine_host::fs::{Mode, NewFolders, WholeFile};
use brine_store::Cluster;
use brine_wire::crypto::PrivateKey;
use brine_wire::server::{Identity, Signer};

use crate::settings::Settings;

pub fn load(settings: &Settings, database: Option<&Cluster>) -> Result<Identity> {
    let key_pair = |name: &str| match database {
        Some(database) => share_key_pair(database, settings, name),
        None => PrivateKey::read_or_create(&settings.pki_dir, name, settings.keysize),
    };
    let key = key_pair("master")?;
    let signer = match (settings.master_sign_pubkey, settings.master_use_pubkey_signature) {
        (false, _) => None,
        (true, false) => Some(Signer::Key(key_pair(&settings.master_sign_key_name)?)),
        (true, true) => {
            let path = settings.pki_dir.join(&settings.master_pubkey_signature);
            let signature = std::fs::read_to_string(&path);
            Some(Signer::Signature(
                signature.explain(|| format!("cannot read {}", path.display()))?,
            ))
        }
    };
    Identity::new(key, signer)
}

/// The cluster's pair of this name. The first master gives its own, and later ones get a copy in `pki_dir`.
fn share_key_pair(database: &Cluster, settings: &Settings, name: &str) -> Result<PrivateKey> {
    let (folder, shared_name) = (&settings.pki_dir, format!("key pair {name}"));
    let path = folder.join(format!("{name}.pem"));
    let own = PrivateKey::read(&path)?;
    let pem = match (database.shared(&shared_name)?, &own) {
        (Some(pem), _) => pem,
        (None, Some(own)) => database.share(&shared_name, &own.to_pem()?)?,
        (None, None) => {
            database.share(&shared_name, &PrivateKey::generate(settings.keysize)?.to_pem()?)?
        }
    };
    match own {
        Some(own) if own.public_pem()? != PrivateKey::parse(&pem)?.public_pem()? => bail!(
            "{} is not the cluster's key, so minions that know it would refuse the cluster; \
             to join all the same, move it away",
            path.display()
        ),
        Some(_) => {}
        None => {
            NewFolders::default().mode(Mode::new(0o700)).create(folder)?;
            brine_host::fs::remove_tree(&path.with_extension("pub"))?;
            WholeFile::at(&path).mode(Mode::new(0o400)).write(&pem)?;
        }
    }
    PrivateKey::read_or_create(folder, name, settings.keysize)
}
