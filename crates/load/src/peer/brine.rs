//! The life of a Brine minion, with its default settings.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_value::Map;
use brine_wire::crypto::SealKey;
use brine_wire::extras;
use brine_wire::link::{Cipher, SILENCE, ToMaster, ToMinion};
use tokio::time::{sleep, timeout};

use super::channel::bytes_at;
use super::connection::Connection;
use super::{Failure, Peer, locked};

/// The first pause between attempts, and the longest.
const PAUSES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(10));
/// After a connection that lasted this long, the pauses start afresh.
const STEADY: Duration = Duration::from_secs(10);

pub async fn live(peer: Arc<Peer>) {
    let (mut pause, mut has_pillar) = (PAUSES.0, false);
    loop {
        let started = Instant::now();
        if let Some(link) = peer.noting(Box::pin(open_link(&peer, &mut has_pillar)).await) {
            peer.noting(attend(&peer, link).await);
            if started.elapsed() > STEADY {
                pause = PAUSES.0;
            }
        }
        sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        pause = pause.mul_f64(1.5).min(PAUSES.1);
    }
}

/// The request connection becomes the link, and the next request opens another.
async fn open_link(
    peer: &Arc<Peer>,
    has_pillar: &mut bool,
) -> Result<(Connection, Cipher), Failure> {
    {
        let mut line = peer.line.lock().await;
        *line = None;
        peer.sign_in(&mut line).await?;
    }
    if !*has_pillar {
        peer.fetch_pillar().await?;
        *has_pillar = true;
    }
    let mut line = peer.line.lock().await;
    let reply = peer.request_on(&mut line, extras::OPEN_LINK, &Map::new()).await?;
    let cipher = Cipher::for_minion(SealKey::parse(bytes_at(&reply, "key")?)?);
    Ok((line.take().ok_or(Failure::NoAnswer)?, cipher))
}

async fn attend(
    peer: &Arc<Peer>,
    (mut link, mut cipher): (Connection, Cipher),
) -> Result<Infallible, Failure> {
    let owed = locked(&peer.unfinished).clone();
    link.tell(&cipher.seal(&ToMaster::Hello { owed })?).await?;
    peer.announce();
    loop {
        let message = timeout(SILENCE, link.message()).await.map_err(|_| Failure::NoAnswer)??;
        let answer = match cipher.open(&message)? {
            Some(ToMinion::Job(job)) => {
                let (jid, accepted) = peer.start(job)?;
                ToMaster::Receipt { jid, accepted }
            }
            Some(ToMinion::Heartbeat) => ToMaster::Heartbeat,
            None => continue,
        };
        link.tell(&cipher.seal(&answer)?).await?;
    }
}
