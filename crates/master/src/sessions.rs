//! Session keys, and proving whom a sealed request is from.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail};
use brine_names::MinionId;
use brine_store::{Keys, Standing};
use brine_value::{Map, Str, Value};
use brine_wire::crypto::{self, PublicKey, SealKey};
use brine_wire::server::{Algorithms, Envelope, check_request_signature};
use brine_wire::{PROTOCOL, extras};

use crate::stamp::Stamp;
use crate::{Master, locked, now};

/// A request this much older than its minion's newest is refused, so older nonces can be forgotten.
const REPLAY_WINDOW_SECONDS: i64 = 120;
/// A minion whose clock stands still would otherwise have every nonce kept.
const MAX_NONCES: usize = 100_000;

/// They live in memory alone, so no request from before a restart can be replayed after it.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<MinionId, Arc<Session>>>);

pub struct Session {
    pub id: MinionId,
    pub key: SealKey,
    /// The accepted public key that the session key was sent under.
    pem: String,
    started: Instant,
    key_file: Mutex<Option<Stamp>>,
    /// The minion's constant signature, once it has been verified.
    token: OnceLock<Vec<u8>>,
    recent: Mutex<Recent>,
}

/// A request whose sender is proven.
pub struct Request {
    pub session: Arc<Session>,
    pub command: Str,
    /// Without `tok` and `nonce`.
    pub load: Map,
    pub nonce: Str,
    pub is_from_brine: bool,
    pub algorithms: Algorithms,
    /// What the reply is sealed under.
    pub key: SealKey,
}

impl Sessions {
    /// Anyone can ask to sign in as a minion, so that must not end the session that the minion is using.
    pub fn begin(&self, id: &MinionId, pem: &str, lifetime: Duration) -> Result<Arc<Session>> {
        let mut sessions = locked(&self.0);
        if let Some(session) =
            sessions.get(id).filter(|session| session.pem == pem && !session.has_outlived(lifetime))
        {
            return Ok(Arc::clone(session));
        }
        let session = Arc::new(Session {
            id: id.clone(),
            key: SealKey::generate()?,
            pem: pem.to_owned(),
            started: Instant::now(),
            key_file: Mutex::default(),
            token: OnceLock::new(),
            recent: Mutex::default(),
        });
        sessions.insert(id.clone(), Arc::clone(&session));
        Ok(session)
    }

    pub fn get(&self, id: &MinionId) -> Option<Arc<Session>> {
        locked(&self.0).get(id).cloned()
    }

    pub fn end(&self, id: &MinionId) {
        locked(&self.0).remove(id);
    }
}

impl Session {
    pub fn public_key(&self) -> Result<PublicKey> {
        PublicKey::parse(&self.pem)
    }

    /// Whether proving a request costs no RSA.
    pub fn is_warm(&self) -> bool {
        self.token.get().is_some()
    }

    /// Whether its key is accepted at this moment. The file is read only if it has changed.
    pub fn is_accepted(&self, keys: &Keys) -> bool {
        let Ok(current) =
            keys.path(Standing::Accepted, &self.id).metadata().map(|file| Stamp::of(&file))
        else {
            return false;
        };
        let mut checked = locked(&self.key_file);
        if *checked != Some(current) {
            let pem = keys.read(Standing::Accepted, &self.id).ok().flatten();
            *checked = pem.filter(|pem| crypto::normalised(pem) == self.pem).map(|_| current);
        }
        checked.is_some()
    }

    pub fn check_token(&self, token: Option<&Value>) -> Result<()> {
        let token = token.and_then(Value::as_bytes).explain(|| "it has no token")?;
        if !self.token.get().is_some_and(|known| crypto::same_secret(known, token)) {
            if !self.public_key()?.verifies_x931(b"salt", token) {
                bail!("its token is not from the accepted key");
            }
            self.token.get_or_init(|| token.to_vec());
        }
        Ok(())
    }

    fn has_outlived(&self, lifetime: Duration) -> bool {
        !lifetime.is_zero() && self.started.elapsed() > lifetime
    }
}

/// Why a sealed request is answered with "bad load".
pub enum Unproven {
    /// The ordinary way that a minion learns to sign in again.
    StaleKey,
    Suspect(brine_diagnostic::Diagnostic),
}

impl Master {
    pub(crate) fn prove(&self, envelope: &Envelope, sealed: &[u8]) -> Result<Request, Unproven> {
        let session_of = |id: Option<&MinionId>| {
            self.sessions
                .get(id?)
                .filter(|session| !session.has_outlived(self.settings.publish_session))
        };
        let (session, key, load) = if envelope.version >= PROTOCOL {
            let session = session_of(envelope.id.as_ref()).ok_or(Unproven::StaleKey)?;
            let load = session.key.open("", sealed).map_err(|_| Unproven::StaleKey)?;
            (Arc::clone(&session), session.key.clone(), load)
        } else {
            let key = self.broadcaster.key().key.clone();
            let load = key.open("", sealed).map_err(|_| Unproven::StaleKey)?;
            let id = load.get("id").and_then(|id| id.parse().ok());
            (session_of(id.as_ref()).ok_or(Unproven::StaleKey)?, key, load)
        };
        let id = session.id.clone();
        self.check(envelope, session, key, load)
            .map_err(|problem| Unproven::Suspect(problem.context(format!("a request from {id}"))))
    }

    fn check(
        &self,
        envelope: &Envelope,
        session: Arc<Session>,
        key: SealKey,
        load: Value,
    ) -> Result<Request> {
        let Value::Map(mut load) = load else { bail!("its load is not a mapping") };
        if load.get_str("id") != Some(&session.id) {
            bail!("it claims another id inside");
        }
        if !session.is_accepted(&self.keys) {
            bail!("its key is no longer accepted");
        }
        if self.settings.require_minion_sign_messages
            || (self.settings.drop_messages_signature_fail && load.contains_key("sig"))
        {
            check_request_signature(&load, &session.public_key()?, envelope.algorithms.sig_algo)?;
        }
        let (token, nonce) = (
            load.remove("tok"),
            load.remove("nonce").unwrap_or_default().parse::<Str>().explain(|| "its nonce")?,
        );
        if envelope.version >= PROTOCOL || token.is_some() {
            session.check_token(token.as_ref())?;
        }
        if envelope.version >= PROTOCOL {
            self.check_freshness(
                &session,
                &nonce,
                load.get("ts").and_then(Value::as_i64).explain(|| "it has no time")?,
            )?;
        }
        load.remove("sig");
        let is_from_brine = load.remove(extras::MARK).is_some();
        let command = load.get("cmd").unwrap_or(&Value::Null).parse().explain(|| "its command")?;
        Ok(Request {
            session,
            command,
            load,
            nonce,
            is_from_brine,
            algorithms: envelope.algorithms,
            key,
        })
    }

    fn check_freshness(&self, session: &Session, nonce: &Str, time: i64) -> Result<()> {
        let ttl = self.settings.request_server_ttl;
        if ttl > 0 && now().saturating_sub(time) > ttl.into() {
            bail!("it is older than `request_server_ttl`; is the minion's clock right?");
        }
        let freshness = locked(&session.recent).admit(nonce, time);
        match freshness {
            Freshness::New => Ok(()),
            Freshness::Repeated => bail!("it repeats an earlier one"),
            Freshness::TooMany => {
                self.sessions.end(&session.id);
                bail!("its session has had too many requests of the same age")
            }
            Freshness::TooOld => {
                // If the minion's clock stepped back, a new session lets it go on; a replay dies with the old one.
                self.sessions.end(&session.id);
                bail!("it is older than the minion's other requests")
            }
        }
    }
}

/// The nonces of a minion's latest requests. Only the minion's own clock counts, so a wrong one locks no one out.
#[derive(Default)]
struct Recent {
    newest: i64,
    nonces: HashSet<u128>,
    by_arrival: VecDeque<(i64, u128)>,
}

#[derive(Debug, PartialEq, Eq)]
enum Freshness {
    New,
    Repeated,
    TooOld,
    TooMany,
}

impl Recent {
    fn admit(&mut self, nonce: &str, time: i64) -> Freshness {
        self.newest = self.newest.max(time);
        let oldest = self.newest.saturating_sub(REPLAY_WINDOW_SECONDS);
        while let Some((_, expired)) = self.by_arrival.pop_front_if(|(time, _)| *time < oldest) {
            self.nonces.remove(&expired);
        }
        // Salt's nonces are 128 bits in hexadecimal. Any other counts as one and the same.
        let nonce = u128::from_str_radix(nonce, 16).unwrap_or(0);
        if time < oldest {
            Freshness::TooOld
        } else if self.nonces.len() >= MAX_NONCES {
            Freshness::TooMany
        } else if self.nonces.insert(nonce) {
            self.by_arrival.push_back((time, nonce));
            Freshness::New
        } else {
            Freshness::Repeated
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_refused_while_remembered_and_after() {
        let mut recent = Recent::default();
        assert_eq!(recent.admit("a1", 1000), Freshness::New);
        assert_eq!(recent.admit("a2", 990), Freshness::New);
        assert_eq!(recent.admit("a1", 1000), Freshness::Repeated);
        assert_eq!(recent.admit("a3", 2000), Freshness::New);
        assert_eq!(recent.admit("a1", 1000), Freshness::TooOld);
        assert_eq!(recent.nonces.len(), 1);
    }

    #[test]
    fn a_clock_that_stands_still_does_not_fill_the_memory() {
        let mut recent = Recent::default();
        let last = (0..=MAX_NONCES).map(|nonce| recent.admit(&format!("{nonce:x}"), 1000));
        assert_eq!(last.filter(|freshness| *freshness == Freshness::TooMany).count(), 1);
        assert_eq!(recent.nonces.len(), MAX_NONCES);
    }
}
