//! Requests, with the timeouts and retries of the minion that is imitated.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, error};
use brine_value::{Map, Value, map};
use brine_wire::crypto::{self, Encryption, SealKey, Signing};
use brine_wire::framing::Socket;
use brine_wire::{BAD_LOAD, PROTOCOL, binary, extras, unpack};
use tokio::time::{sleep, timeout};

use super::connection::Connection;
use super::sign_in::Credentials;
use super::{Failure, Kind, Peer};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// Salt's `request_channel_tries`.
const STOCK_TRIES: usize = 3;
/// ZeroMQ connects again by itself, with pauses that double from the first to the second.
const RECONNECT: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));
/// Salt notices only this often that a request has timed out, and until then its connection stays open.
const STOCK_POLL: Duration = Duration::from_millis(300);

pub type Line = Option<Connection>;

struct Exchange {
    reply: Value,
    nonce: String,
    credentials: Arc<Credentials>,
}

impl Peer {
    pub async fn request(self: &Arc<Self>, command: &str, fields: Map) -> Result<Value, Failure> {
        let tries = if self.common.kind == Kind::Stock { STOCK_TRIES } else { 1 };
        for _ in 0..tries {
            match self.request_on(&mut *self.line.lock().await, command, &fields).await {
                Err(Failure::NoAnswer) => self.common.lost_requests.fetch_add(1, Ordering::Relaxed),
                answered => return answered,
            };
        }
        Err(Failure::NoAnswer)
    }

    /// Signs in again if the master asks for that.
    pub async fn request_on(
        self: &Arc<Self>,
        line: &mut Line,
        command: &str,
        fields: &Map,
    ) -> Result<Value, Failure> {
        let mut exchange = self.exchange(line, command, fields).await?;
        if exchange.reply == BAD_LOAD {
            Box::pin(self.sign_in(line)).await?;
            exchange = self.exchange(line, command, fields).await?;
        }
        if command == "_pillar" && self.common.kind == Kind::Stock {
            return self.compute(move |peer| peer.unwrap_pillar(&exchange)).await;
        }
        let Value::Bytes(sealed) = &exchange.reply else {
            return Err(error!("`{command}` is answered with {}", exchange.reply.repr()).into());
        };
        let reply = exchange.credentials.session.open(&exchange.nonce, sealed)?;
        match reply.get(extras::ERROR) {
            Some(reason) => Err(error!("`{command}` failed: {reason}").into()),
            None => Ok(reply),
        }
    }

    /// One try. After a failure the connection is closed.
    pub async fn ask(
        &self,
        line: &mut Line,
        body: &Value,
        patience: Duration,
    ) -> Result<Value, Failure> {
        let mut open = line.take().filter(Connection::is_open);
        let asking = async {
            let connection = match &mut open {
                Some(connection) => connection,
                none => none.insert(Box::pin(self.connect()).await?),
            };
            connection.ask(body).await
        };
        let Ok(answered) = timeout(patience, asking).await else {
            sleep(STOCK_POLL.mul_f64(fastrand::f64())).await;
            return Err(Failure::NoAnswer);
        };
        *line = open.filter(|_| answered.is_ok());
        answered
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let mut pause = RECONNECT.0;
        loop {
            match Connection::open(self.address, self.common.request_port, Socket::Request).await {
                Err(Failure::NoAnswer) if self.common.kind == Kind::Stock => sleep(pause).await,
                opened => return opened,
            }
            pause = (pause * 2).min(RECONNECT.1);
        }
    }

    async fn exchange(
        &self,
        line: &mut Line,
        command: &str,
        fields: &Map,
    ) -> Result<Exchange, Failure> {
        let (credentials, nonce, mut load) =
            (self.credentials()?, crypto::nonce()?, fields.clone());
        let time = jiff::Timestamp::now().as_second();
        load.extend(map! { "cmd" => command, "id" => &self.id, "nonce" => &nonce, "ts" => time, "tok" => self.token.get() });
        if self.common.kind == Kind::Brine {
            load.insert(extras::MARK, extras::VERSION);
        }
        let envelope = map! {
            "enc" => "aes",
            "version" => PROTOCOL,
            "id" => &self.id,
            "enc_algo" => Encryption::default().as_str(),
            "sig_algo" => Signing::default().as_str(),
            "load" => binary(credentials.session.seal("", &load.into())?),
        };
        let reply = self.ask(line, &envelope.into(), REQUEST_TIMEOUT).await?;
        Ok(Exchange { reply, nonce, credentials })
    }

    fn unwrap_pillar(&self, Exchange { reply, nonce, .. }: &Exchange) -> Result<Value> {
        let key = self.key.private.decrypt(Encryption::default(), bytes_at(reply, "key")?)?;
        let signed = SealKey::parse(&key)?.open("", bytes_at(reply, "pillar")?)?;
        let data = self.verified(bytes_at(&signed, "data")?, bytes_at(&signed, "sig")?, nonce)?;
        data.get("pillar").cloned().explain(|| "the reply has no pillar")
    }

    /// What the master has signed, if that is an answer to the request with this nonce.
    pub fn verified(&self, packed: &[u8], signature: &[u8], nonce: &str) -> Result<Value> {
        let is_signed = self.common.master_key.verifies(Signing::default(), packed, signature);
        Some(unpack(packed)?)
            .filter(|load| is_signed && load.get("nonce").is_some_and(|echoed| echoed == nonce))
            .explain(|| "a reply is not signed by the master for this request")
    }
}

pub fn bytes_at<'a>(message: &'a Value, key: &str) -> Result<&'a [u8]> {
    let bytes = message.get(key).and_then(Value::as_bytes);
    bytes.explain(|| format!("there is no `{key}` in {}", message.repr()))
}
