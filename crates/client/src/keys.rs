//! Listing, accepting, rejecting and deleting minions' keys, for `salt-key` and the `key` wheel functions.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail};
use brine_formats::glob;
use brine_host::digest::Algorithm;
use brine_names::MinionId;
pub use brine_store::Standing;
use brine_value::{List, Map, Value, map};
use brine_wire::crypto::{self, PrivateKey, PublicKey, Signing};

use crate::Client;

/// The order in which Salt lists them.
pub const STANDINGS: [Standing; 4] =
    [Standing::Pending, Standing::Rejected, Standing::Accepted, Standing::Denied];
/// The heading of the master's own key files.
const LOCAL: &str = "local";

/// Some keys, grouped by standing.
#[derive(Clone, Debug, Default)]
pub struct Chosen(pub Vec<(Standing, MinionId)>);

impl Chosen {
    #[must_use]
    pub fn among(mut self, standings: &[Standing]) -> Self {
        self.0.retain(|(standing, _)| standings.contains(standing));
        self
    }

    /// The ids by standing, leaving out standings that have none.
    pub fn to_map(&self) -> Map {
        let groups = self.0.chunk_by(|left, right| left.0 == right.0);
        groups
            .filter_map(|group| {
                Some((group.first()?.0.as_str(), group.iter().map(|(_, id)| id).collect::<List>()))
            })
            .collect()
    }
}

/// The standings that a word such as `acc`, `unaccepted` or `all` names.
pub fn standings_called(word: &str) -> Result<&'static [Standing]> {
    Ok(match word {
        _ if word.starts_with("acc") => &[Standing::Accepted],
        _ if word.starts_with("pre") || word.starts_with("un") => &[Standing::Pending],
        _ if word.starts_with("rej") => &[Standing::Rejected],
        _ if word.starts_with("den") => &[Standing::Denied],
        _ if word.starts_with("all") => &STANDINGS,
        _ => bail!(
            "`{word}` is not one of pre, un, unaccepted, acc, accepted, rej, rejected, den, denied or all"
        ),
    })
}

/// Globs with commas between them.
pub fn patterns(text: &str) -> Vec<String> {
    text.split(',').map(String::from).collect()
}

impl Client {
    /// The ids by standing, with an empty list where there are none.
    pub fn list_keys(&self, standings: &[Standing]) -> Result<Map> {
        standings.iter().map(|standing| Ok((standing.as_str(), self.ids(*standing)?))).collect()
    }

    /// The names of the master's own key files, under their heading.
    pub fn list_own_keys(&self) -> Result<Map> {
        Ok(map! { LOCAL => self.own_key_files()? })
    }

    pub fn match_keys(&self, patterns: &[String]) -> Result<Chosen> {
        let mut chosen = Vec::new();
        for standing in STANDINGS {
            let ids = self.ids(standing)?.into_iter().filter(|id| fits(patterns, id));
            chosen.extend(ids.map(|id| (standing, id)));
        }
        Ok(Chosen(chosen))
    }

    /// Each key's text, by standing and id.
    pub fn key_texts(&self, patterns: &[String]) -> Result<Map> {
        self.describe_keys(patterns, |pem| pem.into())
    }

    /// Covers the master's own key files too.
    pub fn key_fingerprints(&self, patterns: &[String], algorithm: Algorithm) -> Result<Map> {
        let mut prints = self.describe_keys(patterns, |pem| crypto::fingerprint(pem, algorithm))?;
        for name in self.own_key_files()?.into_iter().filter(|name| fits(patterns, name)) {
            let pem = read(&self.pki_dir.join(&name))?;
            prints.child(LOCAL).insert(name, crypto::fingerprint(&pem, algorithm));
        }
        Ok(prints)
    }

    pub fn own_public_key(&self) -> Result<String> {
        read(&self.pki_dir.join("master.pub"))
    }

    pub fn accept_key(&self, from: Standing, id: &MinionId) -> Result<()> {
        let pem = self.key_text(from, id)?;
        PublicKey::parse(&pem).explain(|| format!("cannot accept the key of {id}"))?;
        let keys = self.keys();
        keys.prepare()?;
        // A denied key takes the place of whichever key held the id.
        if from == Standing::Denied {
            if keys.read(Standing::Accepted, id)?.is_some() {
                self.shut_out(id)?;
            }
            keys.remove(Standing::Pending, id)?;
            keys.remove(Standing::Rejected, id)?;
        }
        keys.change(id, from, Standing::Accepted)?;
        self.announce(
            "salt/key",
            map! { "result" => true, "act" => "accepted", "id" => id, "pub" => pem },
        );
        Ok(())
    }

    pub fn reject_key(&self, from: Standing, id: &MinionId) -> Result<()> {
        let (pem, keys) = (self.key_text(from, id)?, self.keys());
        keys.prepare()?;
        keys.change(id, from, Standing::Rejected)?;
        // An id has one standing, and a rejected one may not sign in with any key.
        keys.remove(Standing::Pending, id)?;
        if from == Standing::Accepted || keys.read(Standing::Accepted, id)?.is_some() {
            self.shut_out(id)?;
        }
        self.announce(
            "salt/key",
            map! { "result" => true, "act" => "rejected", "id" => id, "pub" => pem },
        );
        Ok(())
    }

    pub fn delete_key(&self, standing: Standing, id: &MinionId) -> Result<()> {
        match standing {
            Standing::Accepted => self.shut_out(id)?,
            _ => drop(self.keys().remove(standing, id)?),
        }
        self.announce("salt/key", map! { "result" => true, "act" => "delete", "id" => id });
        Ok(())
    }

    /// Accepts a key before its minion has asked. False if the id has one already, unless `replace` is set.
    pub fn seed_key(&self, id: &MinionId, pem: &str, replace: bool) -> Result<bool> {
        let mut held = Vec::new();
        for standing in [Standing::Accepted, Standing::Pending, Standing::Rejected] {
            held.extend(self.keys().read(standing, id)?.map(|_| standing));
        }
        if !held.is_empty() && !replace {
            return Ok(false);
        }
        held.into_iter().try_for_each(|standing| self.delete_key(standing, id))?;
        self.keys().prepare()?;
        self.keys().write(Standing::Accepted, id, pem).map(|()| true)
    }

    /// Writes the signature with which `master_use_pubkey_signature` vouches for the master's key.
    pub fn sign_own_key(&self, request: &SignatureRequest<'_>) -> Result<()> {
        let name = |setting, otherwise: &str| {
            self.config.setting::<String>(setting).map(|name| name.unwrap_or(otherwise.into()))
        };
        let signer_name = name("master_sign_key_name", "master_sign")?;
        let usual = self.pki_dir.join(format!("{signer_name}.pem"));
        let private = request.private.unwrap_or(&usual);
        let signer = match (PrivateKey::read(private)?, request.create_with_bits) {
            (Some(signer), _) => signer,
            (None, Some(bits)) if request.private.is_none() => {
                PrivateKey::read_or_create(&self.pki_dir, &signer_name, bits)?
            }
            (None, _) => {
                bail!("there is no signing key {}; --auto-create makes one", private.display())
            }
        };
        let public = request.public.map_or_else(|| self.own_public_key(), read)?;
        PublicKey::parse(&public).explain(|| "the key to sign")?;
        let file = name("master_pubkey_signature", "master_pubkey_signature")?;
        let path = request.folder.unwrap_or(&self.pki_dir).join(file);
        if path.exists() {
            bail!("{} exists already; remove it to sign again", path.display());
        }
        let algorithm: Signing =
            self.config.setting("publish_signing_algorithm")?.unwrap_or_default();
        let signature = signer.sign(algorithm, crypto::normalised(&public).as_bytes())?;
        brine_host::fs::write(&path, BASE64_STANDARD.encode(signature) + "\n")
    }

    /// Removes an accepted key, with what the settings say must go with it.
    fn shut_out(&self, id: &MinionId) -> Result<()> {
        self.keys().remove(Standing::Accepted, id)?;
        let store = self.store();
        if self.config.flag("rotate_aes_key") {
            self.keys().rotate_publish_key(&self.config.cachedir)?;
        }
        if self.config.flag("preserve_minion_cache") || self.config.flag("preserve_minions") {
            return Ok(());
        }
        store?.forget(id, &self.config.cachedir)
    }

    fn ids(&self, standing: Standing) -> Result<Vec<MinionId>> {
        let mut ids = self.keys().list(standing)?;
        ids.sort_by_cached_key(|id| id.to_lowercase());
        Ok(ids)
    }

    fn key_text(&self, standing: Standing, id: &MinionId) -> Result<String> {
        self.keys().read(standing, id)?.explain(|| format!("the key of {id} has gone"))
    }

    fn describe_keys(&self, patterns: &[String], describe: impl Fn(&str) -> String) -> Result<Map> {
        let mut described = Map::new();
        for (standing, id) in self.match_keys(patterns)?.0 {
            described
                .child(standing.as_str())
                .insert(&id, describe(&self.key_text(standing, &id)?));
        }
        Ok(described)
    }

    fn own_key_files(&self) -> Result<Vec<String>> {
        if !self.pki_dir.exists() {
            return Ok(Vec::new());
        }
        let entries = fs::read_dir(&self.pki_dir)
            .explain(|| format!("cannot list {}", self.pki_dir.display()))?;
        let names = entries.flatten().filter(|entry| entry.path().is_file());
        let mut names: Vec<_> = names
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.ends_with(".pem") || name.ends_with(".pub"))
            .collect();
        names.sort();
        Ok(names)
    }
}

/// Each path that is left out is the usual one in `pki_dir`.
pub struct SignatureRequest<'a> {
    pub private: Option<&'a Path>,
    pub public: Option<&'a Path>,
    pub folder: Option<&'a Path>,
    /// Makes the signing key, of this size, if there is none.
    pub create_with_bits: Option<u16>,
}

/// A new pair, as `priv` and `pub`.
pub fn generate(bits: u16) -> Result<Map> {
    let key = PrivateKey::generate(bits)?;
    Ok(map! { "priv" => key.to_pem()?, "pub" => key.public_pem()? })
}

/// Makes `NAME.pem` and `NAME.pub` in a folder, unless they are there, and returns the public key.
pub fn generate_files(folder: &Path, name: &str, bits: u16) -> Result<String> {
    Value::from(name).parse::<MinionId>().explain(|| "the name of the keys")?;
    PrivateKey::read_or_create(folder, name, bits)?.public_pem()
}

pub use crypto::fingerprint;

fn fits(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| glob::matches(pattern, name))
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).explain(|| format!("cannot read {}", path.display()))
}
