//! Signing minions in, and deciding about the keys that they offer.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_formats::text;
use brine_names::MinionId;
use brine_store::{Keys, Standing, Store};
use brine_value::{Value, map};
use brine_wire::crypto::{self, PublicKey};
use brine_wire::server::{Refusal, SignIn};

use crate::census::Census;
use crate::net::complain;
use crate::{Master, access, locked};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Accept,
    Pend,
    Reject,
    /// The id belongs to another key.
    Deny,
    Full,
}

/// Who takes up the places of `max_minions` and `max_pending_keys`.
#[derive(Default)]
pub struct Places {
    connected: Census,
    pending: Census,
    rejected: Census,
}

impl Master {
    pub(crate) fn sign_in(&self, request: &SignIn) -> Result<Value> {
        let (id, pem) = (&request.id, crypto::normalised(&request.pem));
        // Keys whose names start with a dot would be served, and listed nowhere.
        let Some(key) =
            PublicKey::parse(&pem).ok().filter(|_| pem.len() < 4096 && !id.starts_with('.'))
        else {
            complain(format_args!("Refused {id}: its key or its id is not usable"));
            return self.identity.refuse(
                request,
                &Refusal::Rejected(
                    "it needs an RSA key of 2048 to 8192 bits, and an id without a leading dot",
                ),
            );
        };
        let decision = self.decide(request, &pem)?;
        self.announce(id, &pem, decision);
        match decision {
            Decision::Accept => self.counters.sign_ins_accepted.add_one(),
            _ => self.counters.sign_ins_refused.add_one(),
        }
        let refusal = match decision {
            Decision::Accept => {
                let session = self.begin_session(id, &pem)?;
                return self.identity.welcome(
                    request,
                    &key,
                    (&self.broadcaster.key(), &session.key),
                    self.settings.publish_port,
                    self.settings.max_message_size,
                );
            }
            Decision::Pend => Refusal::Pending,
            Decision::Full => Refusal::Full,
            Decision::Reject => Refusal::Rejected(
                "its key is rejected; `salt-key -d` on the master lets it ask again",
            ),
            Decision::Deny => Refusal::Rejected(
                "the master holds another key for this id; if the machine was rebuilt, run `salt-key -d` there",
            ),
        };
        self.identity.refuse(request, &refusal)
    }

    fn decide(&self, request: &SignIn, pem: &str) -> Result<Decision> {
        let (mut places, limit) = (locked(&self.admitting), self.settings.max_minions);
        if limit == 0 {
            return self.judge_key(request, pem, &mut places);
        }
        let connected = || Ok(self.roster.connected(&self.broadcaster.addresses()));
        if !places.connected.has_room(&request.id, limit, connected)? {
            return Ok(Decision::Full);
        }
        let decision = self.judge_key(request, pem, &mut places)?;
        if decision == Decision::Accept {
            places.connected.add(&request.id);
        }
        Ok(decision)
    }

    fn judge_key(&self, request: &SignIn, pem: &str, places: &mut Places) -> Result<Decision> {
        let (id, keys, settings) = (&request.id, &self.keys, &self.settings);
        let held = |standing| {
            Ok::<_, brine_diagnostic::Diagnostic>(
                keys.read(standing, id)?.map(|held| crypto::normalised(&held) == pem),
            )
        };
        let file =
            |standing, decision| keys.write(standing, id, &format!("{pem}\n")).map(|()| decision);
        let accepted = held(Standing::Accepted)?;

        if settings.open_mode && accepted != Some(true) {
            return file(Standing::Accepted, Decision::Accept);
        }
        if !settings.open_mode && held(Standing::Rejected)?.is_some() {
            return Ok(Decision::Reject);
        }
        let pending = held(Standing::Pending)?;
        match (accepted, pending) {
            (Some(true), _) => return Ok(Decision::Accept),
            (Some(false), _) | (None, Some(false)) => {
                return file(Standing::Denied, Decision::Deny);
            }
            (None, _) => {}
        }
        let (standing, decision, census) = if self
            .lists(settings.autoreject_file.as_deref(), |pattern| access::names(pattern, id))
        {
            (Standing::Rejected, Decision::Reject, Some(&mut places.rejected))
        } else if self.may_autosign(request) {
            (Standing::Accepted, Decision::Accept, None)
        } else {
            (Standing::Pending, Decision::Pend, Some(&mut places.pending))
        };
        match pending {
            Some(_) if standing == Standing::Pending => Ok(decision),
            Some(_) => keys.change(id, Standing::Pending, standing).map(|()| decision),
            None => {
                if let Some(census) = census {
                    if !census.has_room(id, settings.max_pending_keys, || keys.list(standing))? {
                        return Ok(Decision::Full);
                    }
                    census.add(id);
                }
                keys.write_first(standing, id, &format!("{pem}\n")).map(|()| decision)
            }
        }
    }

    fn may_autosign(&self, request: &SignIn) -> bool {
        let settings = &self.settings;
        let has_listed_grain = |folder: &Path| {
            fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
                let value = request.autosign_grains.get(&*entry.file_name().to_string_lossy());
                value.is_some_and(|value| {
                    self.lists(Some(&entry.path()), |line| line == value.to_text())
                })
            })
        };
        settings.auto_accept
            || self.lists(settings.autosign_file.as_deref(), |pattern| {
                access::names(pattern, &request.id)
            })
            || self.take_autosign_stub(&request.id)
            || settings.autosign_grains_dir.as_deref().is_some_and(has_listed_grain)
    }

    fn take_autosign_stub(&self, id: &MinionId) -> bool {
        let stub = self.keys.autosign_folder().join(id.as_str());
        let Ok(made) = stub.metadata().and_then(|stub| stub.modified()) else { return false };
        let lifetime = Duration::from_secs(self.settings.autosign_timeout.saturating_mul(60));
        fs::remove_file(&stub).is_ok()
            && (lifetime.is_zero() || made.elapsed().unwrap_or_default() <= lifetime)
    }

    /// Whether a line of a file fits. A file that others could have written is not believed.
    fn lists(&self, path: Option<&Path>, fits: impl Fn(&str) -> bool) -> bool {
        let Some((path, file)) = path.zip(path.and_then(|path| path.metadata().ok())) else {
            return false;
        };
        if file.mode() & if self.settings.permissive_pki_access { 0o002 } else { 0o022 } != 0 {
            complain(format_args!("Ignoring {}, which other users can write", path.display()));
            return false;
        }
        let content = fs::read(path).inspect_err(|problem| {
            complain(format_args!("Cannot read {}: {problem}", path.display()))
        });
        text::lines(&text::decode_lossy(&content.unwrap_or_default()))
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .any(fits)
    }

    fn announce(&self, id: &MinionId, pem: &str, decision: Decision) {
        let (act, result) = match decision {
            Decision::Accept => ("accept", true),
            Decision::Pend => ("pend", true),
            Decision::Reject => ("reject", false),
            Decision::Deny => ("denied", false),
            Decision::Full => ("full", false),
        };
        match decision {
            Decision::Deny => {
                complain(format_args!("Denied {id}: its key is not the one held for that id"))
            }
            Decision::Full => complain(format_args!(
                "Turned {id} away: `max_minions` or `max_pending_keys` is reached"
            )),
            _ => tracing::info!("Sign-in from {id}: {act}"),
        }
        if self.settings.auth_events {
            self.bus.fire(|| {
                (
                    "salt/auth".into(),
                    map! { "result" => result, "act" => act, "id" => id, "pub" => pem },
                )
            });
        }
    }
}

/// Deletes a minion's accepted key and what is known of it, and has the publish key that it knows replaced.
pub fn evict(id: &MinionId, keys: &Keys, store: &Store, cachedir: &Path) -> Result<()> {
    // Each step is tried, since shutting the minion out matters even on a full disk.
    let steps = [
        keys.remove(Standing::Accepted, id).map(drop),
        keys.rotate_publish_key(cachedir),
        store.forget(id, cachedir),
    ];
    steps
        .into_iter()
        .collect::<Result<()>>()
        .explain(|| format!("cannot remove every trace of {id}"))
}
