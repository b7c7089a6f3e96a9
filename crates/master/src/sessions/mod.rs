//! Session keys, and proving whom a sealed request is from.

mod recent;
mod shared;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_names::MinionId;
use brine_store::{Keys, Standing};
use brine_value::{Map, Str, Value};
use brine_wire::crypto::{self, PublicKey, SealKey};
use brine_wire::server::{Algorithms, Envelope, check_request_signature};
use brine_wire::{PROTOCOL, extras};

use crate::cluster::Change;
use crate::stamp::Stamp;
use crate::{Master, locked, now};
use recent::{Freshness, Recent};

/// A single master's live in memory alone, so no request from before a restart can be replayed after it.
#[derive(Default)]
pub struct Sessions {
    by_id: Mutex<HashMap<MinionId, Arc<Session>>>,
    /// Held from reading a cluster's session until it is in place, so that an older reading cannot win.
    adopting: Mutex<()>,
}

pub struct Session {
    pub id: MinionId,
    pub key: SealKey,
    /// The accepted public key that the session key was sent under.
    pem: String,
    /// In Unix seconds.
    started_at: i64,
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
    fn begin(&self, id: &MinionId, pem: &str, lifetime: Duration) -> Result<Arc<Session>> {
        let mut sessions = locked(&self.by_id);
        if let Some(session) =
            sessions.get(id).filter(|session| session.pem == pem && !session.has_outlived(lifetime))
        {
            return Ok(Arc::clone(session));
        }
        let session =
            Arc::new(Session::new(id.clone(), pem.to_owned(), SealKey::generate()?, now()));
        sessions.insert(id.clone(), Arc::clone(&session));
        Ok(session)
    }

    pub fn get(&self, id: &MinionId) -> Option<Arc<Session>> {
        locked(&self.by_id).get(id).cloned()
    }

    pub fn end(&self, id: &MinionId) {
        locked(&self.by_id).remove(id);
    }
}

impl Session {
    fn new(id: MinionId, pem: String, key: SealKey, started_at: i64) -> Self {
        let (key_file, token, recent) = Default::default();
        Self { id, key, pem, started_at, key_file, token, recent }
    }

    pub fn public_key(&self) -> Result<PublicKey> {
        PublicKey::parse(&self.pem)
    }

    /// Whether proving a request costs no RSA.
    pub fn is_warm(&self) -> bool {
        self.token.get().is_some()
    }

    /// The file is read only if it has changed.
    fn has_accepted_file(&self, keys: &Keys) -> bool {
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
        brine_store::cluster::has_outlived(self.started_at, lifetime)
    }
}

/// Why a sealed request is answered with "bad load".
pub enum Unproven {
    /// The ordinary way that a minion learns to sign in again.
    StaleKey,
    Suspect(brine_diagnostic::Diagnostic),
}

impl Master {
    pub(crate) fn begin_session(&self, id: &MinionId, pem: &str) -> Result<Arc<Session>> {
        let lifetime = self.settings.publish_session;
        let Some(membership) = &self.cluster else { return self.sessions.begin(id, pem, lifetime) };
        membership.database.begin_session(id, pem, lifetime)?;
        self.sessions.adopt(id, || membership.database.session(id))?;
        let begun = self.sessions.get(id).filter(|session| session.pem == pem);
        begun.explain(|| format!("the key of {id} is no longer accepted"))
    }

    /// Whether the session's key is accepted at this moment. A cluster ends a session with its key.
    pub(crate) fn accepts(&self, session: &Session) -> bool {
        match self.cluster {
            Some(_) => {
                self.sessions.get(&session.id).is_some_and(|current| current.pem == session.pem)
            }
            None => session.has_accepted_file(&self.keys),
        }
    }

    fn end_session(&self, id: &MinionId) {
        match &self.cluster {
            Some(membership) => membership.post.offer(Change::EndSession(id.clone())),
            None => self.sessions.end(id),
        }
    }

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
        if !self.accepts(&session) {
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
                self.end_session(&session.id);
                bail!("its session has had too many requests of the same age")
            }
            Freshness::TooOld => {
                // If the minion's clock stepped back, a new session lets it go on; a replay dies with the old one.
                self.end_session(&session.id);
                bail!("it is older than the minion's other requests")
            }
        }
    }
}
