//! Salt's publish port, on which stock minions hear jobs under the key that they all share.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail};
use brine_names::MinionId;
use brine_store::{RotationMarker, Standing};
use brine_value::{Map, Value};
use brine_wire::crypto::{PublicKey, SealKey, same_secret};
use brine_wire::framing::{Incoming, Route, Transport};
use brine_wire::server::{Envelope, Load, PublishKey};
use brine_wire::{binary, link, pack};
use tokio::sync::mpsc;

use crate::net::{Outbox, Peer, complain};
use crate::{Master, locked};

const WAITING_PUBLISHES: usize = 64;

type Subscribers = Mutex<HashMap<u64, Subscriber>>;

pub struct Broadcaster {
    /// Locked from numbering a publish until it is queued: minions drop one whose serial does not rise.
    serial: Mutex<u64>,
    key: Mutex<(Arc<PublishKey>, Instant)>,
    subscribers: Arc<Subscribers>,
    publishes: mpsc::Sender<Publish>,
    connections: AtomicU64,
}

struct Publish {
    frame: Arc<[u8]>,
    audience: HashSet<MinionId>,
}

struct Subscriber {
    address: IpAddr,
    /// Only the tcp transport tells.
    id: Option<MinionId>,
    outbox: Outbox,
}

impl Broadcaster {
    pub fn new(key: PublishKey) -> Self {
        let (subscribers, (publishes, waiting)) =
            (Arc::default(), mpsc::channel(WAITING_PUBLISHES));
        tokio::spawn(fan_out(waiting, Arc::clone(&subscribers)));
        Self {
            serial: Mutex::new(0),
            key: Mutex::new((Arc::new(key), Instant::now())),
            subscribers,
            publishes,
            connections: AtomicU64::new(0),
        }
    }

    pub fn key(&self) -> Arc<PublishKey> {
        Arc::clone(&locked(&self.key).0)
    }

    pub fn has_subscribers(&self) -> bool {
        !locked(&self.subscribers).is_empty()
    }

    pub fn drop_subscribers(&self) {
        locked(&self.subscribers).clear();
    }

    pub fn addresses(&self) -> HashSet<IpAddr> {
        locked(&self.subscribers).values().map(|subscriber| subscriber.address).collect()
    }
}

impl Master {
    /// Reaches every subscriber that is, or could be, one of `audience`.
    pub(super) fn broadcast(&self, load: Map, audience: &[MinionId]) -> Result<()> {
        self.rotate_publish_key_if_due()?;
        let mut serial = locked(&self.broadcaster.serial);
        *serial += 1;
        self.broadcast_numbered(load, audience, *serial)
    }

    /// In a cluster the log gives the serial, so it rises for a minion that moves between masters.
    pub(crate) fn broadcast_numbered(
        &self,
        mut load: Map,
        audience: &[MinionId],
        serial: u64,
    ) -> Result<()> {
        if audience.is_empty() || !self.broadcaster.has_subscribers() {
            return Ok(());
        }
        let (broadcaster, audience) = (&self.broadcaster, audience.iter().cloned().collect());
        load.insert("serial", serial);
        let envelope = self.identity.broadcast(
            &broadcaster.key(),
            load,
            self.settings.publish_signing_algorithm,
        )?;
        let frame: Arc<[u8]> = match self.settings.transport {
            Transport::Zeromq if self.settings.zmq_filtering => {
                Route::Frames(vec![b"broadcast".to_vec()]).frame(&envelope)?
            }
            Transport::Zeromq => Transport::Zeromq.plain_route().frame(&envelope)?,
            Transport::Tcp => Transport::Tcp.plain_route().frame(&binary(pack(&envelope)?))?,
        }
        .into();
        let queued = broadcaster.publishes.blocking_send(Publish { frame, audience });
        queued.ok().explain(|| "the master is stopping")
    }

    /// Asked before each broadcast, so a minion that was shut out cannot read even the next one.
    pub(crate) fn rotate_publish_key_if_due(&self) -> Result<()> {
        let lifetime = self.settings.publish_session;
        let marker = RotationMarker::in_cache(&self.config.cachedir);
        if let Some(membership) = &self.cluster {
            let database = &membership.database;
            let has_expired = !lifetime.is_zero()
                && database.leads()?
                && database.has_publish_key_outlived(lifetime)?;
            return if marker.take()? || has_expired {
                database.replace_publish_key()
            } else {
                Ok(())
            };
        }
        let _no_broadcast_meanwhile = locked(&self.broadcaster.serial);
        let has_expired =
            lifetime != Duration::ZERO && locked(&self.broadcaster.key).1.elapsed() > lifetime;
        if marker.take()? || has_expired {
            self.adopt_publish_key(SealKey::generate()?)?;
            tracing::info!("The publish key is replaced");
        }
        Ok(())
    }

    pub(crate) fn adopt_publish_key(&self, key: SealKey) -> Result<()> {
        if !same_secret(self.broadcaster.key().key.text().as_bytes(), key.text().as_bytes()) {
            *locked(&self.broadcaster.key) =
                (Arc::new(self.identity.endorse(key)?), Instant::now());
        }
        Ok(())
    }

    /// `None` if the claim is under an earlier key, as it is from a minion that has yet to notice a restart.
    fn identify_subscriber(&self, claim: &Value) -> Result<Option<MinionId>> {
        let envelope = Envelope::parse(claim)?;
        let Load::Sealed(sealed) = envelope.load()? else { bail!("it is not sealed") };
        let Ok(load) = self.broadcaster.key().key.open("", sealed) else { return Ok(None) };
        let id: MinionId = load.get("id").explain(|| "it has no id")?.parse()?;
        let key = PublicKey::parse(
            &self
                .keys
                .read(Standing::Accepted, &id)?
                .explain(|| format!("{id} is not accepted"))?,
        )?;
        if !load
            .get("tok")
            .and_then(Value::as_bytes)
            .is_some_and(|token| key.verifies_x931(b"salt", token))
        {
            bail!("its token is not {id}'s");
        }
        Ok(Some(id))
    }
}

/// Runs on the sockets' thread. Waking each subscriber from another would cost a system call apiece.
async fn fan_out(mut publishes: mpsc::Receiver<Publish>, subscribers: Arc<Subscribers>) {
    while let Some(Publish { frame, audience }) = publishes.recv().await {
        locked(&subscribers).retain(|_, subscriber| {
            subscriber.id.as_ref().is_some_and(|id| !audience.contains(id))
                || subscriber.outbox.offer(&frame, "A subscriber")
        });
    }
}

pub async fn serve_subscriber(master: &Arc<Master>, mut peer: Peer) -> Result<()> {
    master.require_cluster_contact()?;
    let number = master.broadcaster.connections.fetch_add(1, Ordering::Relaxed);
    let ended = feed(master, &mut peer, number).await;
    locked(&master.broadcaster.subscribers).remove(&number);
    ended
}

async fn feed(master: &Arc<Master>, peer: &mut Peer, number: u64) -> Result<()> {
    let (outbox, mut frames) = Outbox::new();
    locked(&master.broadcaster.subscribers)
        .insert(number, Subscriber { address: peer.address, id: None, outbox });
    let (mut heartbeat, mut last_heard) = (tokio::time::interval(link::HEARTBEAT), Instant::now());
    heartbeat.reset();
    loop {
        tokio::select! {
            frame = frames.next() => match frame {
                Some(frame) => peer.send_bytes(&frame).await?,
                None => return Ok(()),
            },
            incoming = peer.receive() => {
                last_heard = Instant::now();
                match incoming? {
                    Some(Incoming::Alive(answer)) => peer.send_bytes(&answer).await?,
                    Some(Incoming::Message(_, claim)) => note_claim(master, number, claim).await,
                    Some(Incoming::Ready) => {}
                    None => return Ok(()),
                }
            }
            _ = heartbeat.tick() => if let Some(ping) = peer.transport.ping() {
                if last_heard.elapsed() > link::SILENCE {
                    bail!("it stopped answering heartbeats");
                }
                peer.send_bytes(&ping).await?;
            },
        }
    }
}

async fn note_claim(master: &Arc<Master>, number: u64, claim: Value) {
    match master.offload(move |master| master.identify_subscriber(&claim)).await {
        Ok(id) => drop(
            locked(&master.broadcaster.subscribers)
                .entry(number)
                .and_modify(|subscriber| subscriber.id = id),
        ),
        Err(problem) => {
            complain(format_args!("A subscriber's introduction is not believed: {problem}"))
        }
    }
}
