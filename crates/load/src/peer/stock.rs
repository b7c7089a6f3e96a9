//! The life of a minion of Salt 3008 on ZeroMQ, with its default settings.
//!
//! Salt opens further connections for a moment, to sign in and for each job. Here those requests use the one
//! request connection, so that twice as many minions fit under the limit of open files.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_diagnostic::{Diagnostic, error};
use brine_value::{Map, Value};
use brine_wire::framing::{self, Socket};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::channel::bytes_at;
use super::connection::Connection;
use super::{Failure, Peer};

/// Salt's `acceptance_wait_time`, after which a minion whose start failed begins again.
const START_PAUSE: Duration = Duration::from_secs(10);
/// Salt's `recon_default` and `recon_max`, in milliseconds.
const RECONNECT: (u64, u64) = (1000, 10_000);

pub async fn live(peer: Arc<Peer>) {
    while peer.noting(Box::pin(start(&peer)).await).is_none() {
        sleep(START_PAUSE).await;
    }
    // ZeroMQ's own thread goes on reading, and answering pings, while the minion signs in.
    let (sender, mut publishes) = mpsc::unbounded_channel();
    let work = async {
        while let Some(publish) = publishes.recv().await {
            peer.noting(take(&peer, &publish).await);
        }
    };
    tokio::join!(stay_subscribed(&peer, &sender), work);
}

async fn start(peer: &Arc<Peer>) -> Result<(), Failure> {
    peer.sign_in(&mut *peer.line.lock().await).await?;
    peer.fetch_pillar().await
}

async fn stay_subscribed(peer: &Arc<Peer>, publishes: &mpsc::UnboundedSender<Value>) {
    let first_pause = fastrand::u64(RECONNECT.0..=RECONNECT.0 + RECONNECT.1);
    let mut pause = first_pause;
    loop {
        let opened = Connection::open(peer.address, peer.common.publish_port, Socket::Subscriber);
        if let Some(connection) = peer.noting(opened.await) {
            peer.noting(listen(peer, connection, publishes).await);
            pause = first_pause;
        }
        sleep(Duration::from_millis(pause.min(RECONNECT.1))).await;
        pause = pause.saturating_mul(2);
    }
}

async fn listen(
    peer: &Arc<Peer>,
    mut connection: Connection,
    publishes: &mpsc::UnboundedSender<Value>,
) -> Result<Infallible, Failure> {
    connection.send_bytes(&framing::subscription()).await?;
    // After a restart of the master, this is the request that makes the minion sign in again.
    peer.announce();
    loop {
        publishes.send(connection.message().await?).map_err(|_| Failure::NoAnswer)?;
    }
}

/// As Salt does by default, it leaves the publish's signature unchecked.
async fn take(peer: &Arc<Peer>, publish: &Value) -> Result<(), Failure> {
    let (sealed, held) = (bytes_at(publish, "load")?, peer.credentials()?);
    let load = match held.shared.open("", sealed) {
        Ok(load) => load,
        Err(_) => {
            let mut line = peer.line.lock().await;
            // A request may have signed in meanwhile.
            if Arc::ptr_eq(&held, &peer.credentials()?) {
                Box::pin(peer.sign_in(&mut line)).await?;
            }
            let load = peer.credentials()?.shared.open("", sealed)?;
            peer.mark_ready();
            load
        }
    };
    let job: Map = load.parse().map_err(Diagnostic::from)?;
    let serial = job.get("serial").and_then(Value::as_i64).unwrap_or(0);
    if serial <= peer.credentials()?.last_serial.swap(serial, Ordering::Relaxed) {
        return Err(error!("the serial of a publish does not rise").into());
    }
    Ok(peer.start(job).map(drop)?)
}
