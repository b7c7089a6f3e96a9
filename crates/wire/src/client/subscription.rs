//! Receiving jobs: on a link from a Brine master, or from Salt's publish port.

use std::net::TcpStream;
use std::sync::Arc;

use brine_diagnostic::{Explain, Result, bail, error};
use brine_names::Jid;
use brine_value::{Map, Value, map};

use super::connection::Connection;
use super::{Channel, Credentials, Failure};
use crate::crypto::{PublicKey, SealKey, Signing};
use crate::framing::{self, Incoming, Socket, Transport};
use crate::link::{self, Cipher, ToMaster, ToMinion};
use crate::{PROTOCOL, binary, bytes_at, extras, unpack};

const DEFAULT_PUBLISH_PORT: u16 = 4505;

pub struct Subscription {
    channel: Arc<Channel>,
    connection: Connection,
    feed: Feed,
}

enum Feed {
    Link(Cipher),
    Broadcast(Broadcast),
}

struct Broadcast {
    credentials: Arc<Credentials>,
    master_key: PublicKey,
    last_serial: i64,
    /// Once a master has shown that it sends pings, their absence means that it is gone.
    has_pinged: bool,
    /// Once it has shown that it signs, an unsigned publish is someone else's.
    has_signed: bool,
}

impl Subscription {
    /// Subscribes on a channel that has just signed in. `owed` are the jobs whose returns are still to come.
    pub fn open(channel: Arc<Channel>, owed: Vec<Jid>) -> Result<Self, Failure> {
        let credentials = channel.credentials()?;
        if credentials.is_brine() {
            let exchange = channel.exchange(extras::OPEN_LINK, &Map::new())?;
            let cipher = Cipher::for_minion(SealKey::parse(bytes_at(&exchange.open()?, "key")?)?);
            let mut subscription =
                Self { channel, connection: exchange.connection, feed: Feed::Link(cipher) };
            subscription.tell(&ToMaster::Hello { owed })?;
            return Ok(subscription);
        }
        let connection = subscribe(&channel, &credentials).map_err(Failure::Unreachable)?;
        let master_key = credentials.master_key()?;
        let has_signed = channel.settings().sign_pub_messages;
        let feed = Feed::Broadcast(Broadcast {
            credentials,
            master_key,
            last_serial: 0,
            has_pinged: false,
            has_signed,
        });
        Ok(Self { channel, connection, feed })
    }

    /// Waits for the next publish load, whose target the minion has still to match. After a failure, open a new subscription.
    pub fn next_job(&mut self) -> Result<Map, Failure> {
        loop {
            let expects_heartbeats =
                !matches!(self.feed, Feed::Broadcast(Broadcast { has_pinged: false, .. }));
            let incoming = self
                .connection
                .receive(expects_heartbeats.then_some(link::SILENCE))
                .map_err(Failure::Unreachable)?;
            let incoming = incoming.ok_or_else(|| {
                Failure::Unreachable(error!("the master's heartbeats have stopped"))
            })?;
            match (&mut self.feed, incoming) {
                (Feed::Link(cipher), Incoming::Message(_, body)) => match cipher.open(&body)? {
                    Some(ToMinion::Job(load)) => return Ok(load),
                    Some(ToMinion::Heartbeat) => self.tell(&ToMaster::Heartbeat)?,
                    None => {}
                },
                (Feed::Broadcast(broadcast), Incoming::Message(_, body)) => match broadcast
                    .open(&self.channel, body)
                {
                    Ok(load) => return Ok(load),
                    Err(Failure::Failed(problem)) => tracing::warn!("Dropped a publish: {problem}"),
                    Err(failure) => return Err(failure),
                },
                (Feed::Broadcast(broadcast), Incoming::Alive(_)) => broadcast.has_pinged = true,
                _ => {}
            }
        }
    }

    /// Tells a Brine master whether a job was taken on. Its return may be sent first.
    pub fn confirm(&mut self, jid: Jid, accepted: bool) -> Result<(), Failure> {
        self.tell(&ToMaster::Receipt { jid, accepted })
    }

    /// A handle whose `shutdown` ends a wait for the next job.
    pub fn socket(&self) -> Result<TcpStream> {
        Ok(self.connection.socket().try_clone()?)
    }

    fn tell(&mut self, message: &ToMaster) -> Result<(), Failure> {
        let Feed::Link(cipher) = &mut self.feed else { return Ok(()) };
        self.connection
            .send(&self.channel.settings().transport.plain_route(), &cipher.seal(message)?)
            .map_err(Failure::Unreachable)
    }
}

fn subscribe(channel: &Channel, credentials: &Credentials) -> Result<Connection> {
    let settings = channel.settings();
    let port = if settings.publish_port == DEFAULT_PUBLISH_PORT {
        credentials.publish_port
    } else {
        settings.publish_port
    };
    let mut connection = Connection::open(settings, port, Socket::Subscriber)?;
    match settings.transport {
        Transport::Zeromq => connection.send_bytes(&framing::subscription())?,
        Transport::Tcp => {
            let identity = credentials
                .shared
                .seal("", &map! { "id" => &settings.id, "tok" => &credentials.token }.into())?;
            let body = map! { "enc" => "aes", "version" => PROTOCOL, "load" => binary(identity) };
            connection.send(&settings.transport.plain_route(), &body.into())?;
        }
    }
    Ok(connection)
}

impl Broadcast {
    fn open(&mut self, channel: &Channel, body: Value) -> Result<Map, Failure> {
        // On tcp, 3008 sends the envelope packed and 3006 as it is.
        let envelope = body.as_bytes().map(unpack).transpose()?.unwrap_or(body);
        let sealed = bytes_at(&envelope, "load")?;
        self.check_signature(&envelope, sealed)?;
        let load = match self.credentials.shared.open("", sealed) {
            Ok(load) => load,
            Err(_) => {
                // A new publish key is not announced: this is how it shows.
                let renewed = channel.sign_in()?;
                if renewed.shared.text() != self.credentials.shared.text() {
                    self.last_serial = 0;
                }
                self.credentials = renewed;
                self.credentials.shared.open("", sealed)?
            }
        };
        if let Some(serial) = load.get("serial").and_then(Value::as_i64) {
            if serial <= self.last_serial {
                return Err(error!("it repeats an earlier one").into());
            }
            self.last_serial = serial;
        }
        Ok(load.parse().explain(|| "its load")?)
    }

    fn check_signature(&mut self, envelope: &Value, sealed: &[u8]) -> Result<()> {
        match envelope.get("sig").and_then(Value::as_bytes) {
            Some(signature) => {
                let algorithm: Option<Signing> =
                    envelope.get("sig_algo").unwrap_or(&Value::Null).parse()?;
                if !self.master_key.verifies(algorithm.unwrap_or_default(), sealed, signature) {
                    bail!("it is not signed by the master");
                }
                self.has_signed = true;
            }
            None if self.has_signed => bail!("it has no signature"),
            None => {}
        }
        Ok(())
    }
}
