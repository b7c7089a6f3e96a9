//! Sessions in a cluster, where a minion may sign in at one master and ask another.

use std::sync::Arc;

use brine_diagnostic::{Result, error};
use brine_names::MinionId;
use brine_store::cluster;
use brine_value::Value;
use brine_wire::crypto;
use brine_wire::server::Envelope;

use super::{Request, Session, Sessions, Unproven, recent};
use crate::{Master, locked};

/// Requests that do something, so that a copy sent to another master would do it again.
const UNREPEATABLE: [&str; 9] = [
    "_file_recv",
    "_mine",
    "_mine_delete",
    "_mine_flush",
    "_minion_event",
    "minion_pub",
    "minion_publish",
    "minion_runner",
    "revoke_auth",
];

impl Sessions {
    /// Makes a minion's session here what `read` finds in the database.
    pub fn adopt(
        &self,
        id: &MinionId,
        read: impl FnOnce() -> Result<Option<cluster::Session>>,
    ) -> Result<()> {
        let _alone = locked(&self.adopting);
        match read()? {
            Some(shared) => self.put(shared),
            None => self.end(id),
        }
        Ok(())
    }

    pub fn adopt_all(&self, read: impl FnOnce() -> Result<Vec<cluster::Session>>) -> Result<()> {
        let _alone = locked(&self.adopting);
        let mut all = read()?;
        all.sort_by(|left, right| left.id.cmp(&right.id));
        locked(&self.by_id)
            .retain(|id, _| all.binary_search_by(|shared| shared.id.cmp(id)).is_ok());
        all.into_iter().for_each(|shared| self.put(shared));
        Ok(())
    }

    /// One that is here already keeps its nonces.
    fn put(&self, cluster::Session { id, pem, key, started_at }: cluster::Session) {
        let mut sessions = locked(&self.by_id);
        let is_same = |held: &Arc<Session>| {
            crypto::same_secret(held.key.text().as_bytes(), key.text().as_bytes())
        };
        if !sessions.get(&id).is_some_and(is_same) {
            sessions.insert(id.clone(), Arc::new(Session::new(id, pem, key, started_at)));
        }
    }
}

impl Master {
    /// May use RSA and the database: a request can arrive before the log has told of its session.
    pub(crate) fn prove_patiently(&self, envelope: &Envelope) -> Result<Result<Request, Unproven>> {
        let prove = || self.prove(envelope, envelope.sealed().unwrap_or_default());
        match (prove(), &self.cluster, &envelope.id) {
            (Err(Unproven::StaleKey), Some(membership), Some(id)) => {
                self.require_cluster_contact()?;
                self.sessions.adopt(id, || membership.database.session(id))?;
                Ok(prove())
            }
            (proven, ..) => Ok(proven),
        }
    }

    /// An error drops the connection, so that a balancer can give the minion another master.
    pub(crate) async fn admit_in_cluster(
        &self,
        request: Request,
    ) -> Result<Result<Request, Unproven>> {
        if self.cluster.is_none() {
            return Ok(Ok(request));
        }
        // A stock minion's return is taken whatever happens, since it would not come again.
        let is_return = request.command == "_return";
        let must_be_taken = is_return && !request.is_from_brine;
        let gets_new_job = is_return && request.load.get_str("jid") == Some("req");
        let time = request.load.get("ts").and_then(Value::as_i64);
        let time =
            time.filter(|_| gets_new_job || UNREPEATABLE.contains(&request.command.as_str()));
        let admitted = match (self.require_cluster_contact(), time) {
            (Ok(()), Some(time)) => {
                let (id, nonce) =
                    (request.session.id.clone(), format!("{:x}", recent::number(&request.nonce)));
                self.journal.write(move |batch| batch.admit_request(&id, &nonce, time)).await
            }
            (contact, _) => contact.map(|()| true),
        };
        if admitted.or_else(|problem| if must_be_taken { Ok(true) } else { Err(problem) })? {
            return Ok(Ok(request));
        }
        // If the minion's clock stepped back, a new session lets it go on.
        let id = &request.session.id;
        self.end_session(id);
        Ok(Err(Unproven::Suspect(error!(
            "a request from {id}: another master has had it, or newer ones"
        ))))
    }
}
