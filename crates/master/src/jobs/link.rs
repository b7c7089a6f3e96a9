//! The master's end of a Brine minion's link.

use std::sync::Arc;

use brine_diagnostic::{Explain, Result, bail};
use brine_store::cluster::Message;
use brine_wire::crypto::SealKey;
use brine_wire::framing::Incoming;
use brine_wire::link::{Cipher, HEARTBEAT, SILENCE, ToMaster, ToMinion};

use super::Signal;
use crate::cluster::Change;
use crate::net::Peer;
use crate::roster::Link;
use crate::sessions::Session;
use crate::{Master, now};

/// The minion counts as present only once it has used the key, which a replayed request could not.
pub async fn serve_link(
    master: &Arc<Master>,
    mut peer: Peer,
    session: Arc<Session>,
    key: SealKey,
) -> Result<()> {
    let (id, mut cipher) = (&session.id, Cipher::for_master(key));
    let first = tokio::time::timeout(SILENCE, peer.message())
        .await
        .ok()
        .explain(|| format!("{id} did not finish opening its link"))??;
    let Some((_, hello)) = first else { return Ok(()) };
    let Some(ToMaster::Hello { owed }) = cipher.open(&hello)? else {
        bail!("{id} did not start its link with a greeting")
    };

    master.require_cluster_contact()?;
    let (mut link, record) = master.roster.connect(id, peer.address);
    master.remember(id, record);
    match &master.cluster {
        Some(membership) => membership.post.send(Change::Linked(id.clone(), owed)).await,
        None => master.followers.tell_all(&Signal::Connected(id.clone(), owed.into())),
    }
    tracing::info!("{id} is connected from {}", peer.address);

    let mut last_heard = now();
    let ended = relay(master, &mut peer, &session, &mut cipher, &mut link, &mut last_heard).await;
    if let Some(record) = master.roster.disconnect(id, &link, last_heard) {
        match &master.cluster {
            Some(membership) => {
                membership.post.send(Change::Unlinked(id.clone(), last_heard)).await
            }
            None => master.followers.tell_all(&Signal::Disconnected(id.clone(), last_heard)),
        }
        if master.accepts(&session) {
            master.remember(id, record);
        }
        tracing::info!("{id} is gone");
    }
    ended.explain(|| id)
}

async fn relay(
    master: &Master,
    peer: &mut Peer,
    session: &Session,
    cipher: &mut Cipher,
    link: &mut Link,
    last_heard: &mut i64,
) -> Result<()> {
    let (route, mut heartbeat) = (peer.transport.plain_route(), tokio::time::interval(HEARTBEAT));
    heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    heartbeat.reset();
    let mut unanswered = 0;
    loop {
        let message = tokio::select! {
            job = link.jobs.recv() => match job {
                Some(job) => ToMinion::Job(job),
                None => return Ok(()),
            },
            _ = heartbeat.tick() => {
                if HEARTBEAT * (unanswered + 1) > SILENCE {
                    bail!("it stopped answering heartbeats");
                }
                unanswered += 1;
                ToMinion::Heartbeat
            }
            incoming = peer.receive() => {
                (unanswered, *last_heard) = (0, now());
                match incoming? {
                    Some(Incoming::Message(_, body)) => if let Some(ToMaster::Receipt { jid, accepted }) = cipher.open(&body)? {
                        // A job and its receipt have shown each side that the other is there.
                        heartbeat.reset();
                        master.relay(Message::Receipt { jid, minion: session.id.clone(), accepted }).await;
                    },
                    Some(_) => {}
                    None => return Ok(()),
                }
                continue;
            }
        };
        // The id may have been given to another key since this link was opened.
        if !master.accepts(session) {
            bail!("its key is no longer accepted");
        }
        peer.send(&route, &cipher.seal(&message)?).await?;
    }
}
