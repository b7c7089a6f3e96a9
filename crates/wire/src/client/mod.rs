//! A minion's side of the protocol. Everything here blocks, and needs no runtime.

mod connection;
mod settings;
mod sign_in;
mod subscription;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_diagnostic::{Diagnostic, Explain, Result, error};
use brine_value::{Map, Value, map};

use crate::crypto::{self, PrivateKey, SealKey};
use crate::framing::Socket;
use crate::{BAD_LOAD, PROTOCOL, SHARED_KEY_PROTOCOL, binary, bytes_at, extras, pack, unpack};
use connection::Connection;
pub use settings::Settings;
pub use sign_in::Credentials;
pub use subscription::Subscription;

const MAX_IDLE_CONNECTIONS: usize = 2;

/// One master, as one minion sees it. Threads may share it.
pub struct Channel {
    settings: Settings,
    key: Mutex<Option<Arc<PrivateKey>>>,
    credentials: Mutex<Option<Arc<Credentials>>>,
    idle: Mutex<Vec<Connection>>,
}

#[derive(Debug)]
pub enum Failure {
    /// No connection, or no answer in time. The master may or may not have acted.
    Unreachable(Diagnostic),
    /// The key waits for `salt-key -a`.
    Pending,
    /// The key is rejected, or the id belongs to another key. A Brine master says which.
    Rejected(Option<String>),
    /// The master has as many minions as it takes.
    Full,
    /// The master is not the one that this minion trusts.
    Untrusted(Diagnostic),
    /// The master answered that the request failed, or something failed on this side.
    Failed(Diagnostic),
}

/// A request that was answered, with what is needed to open the answer.
struct Exchange {
    reply: Value,
    nonce: String,
    credentials: Arc<Credentials>,
    connection: Connection,
}

impl Channel {
    /// Connects to nothing yet. With another process's `credentials`, no sign-in is needed while they last.
    pub fn new(settings: Settings, credentials: Option<Credentials>) -> Self {
        Self {
            settings,
            key: Mutex::default(),
            credentials: Mutex::new(credentials.map(Arc::new)),
            idle: Mutex::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Signs in if that has not been done.
    pub fn credentials(&self) -> Result<Arc<Credentials>, Failure> {
        let known = locked(&self.credentials).clone();
        known.map_or_else(|| self.sign_in(), Ok)
    }

    /// The most bytes that both this minion and its master allow in a message.
    pub fn max_message_size(&self) -> Result<usize, Failure> {
        let own = self.settings.max_message_size;
        Ok(self.credentials()?.max_message_size.map_or(own, |masters| masters.min(own)))
    }

    /// Those of the last sign-in, for another process to use.
    pub fn known_credentials(&self) -> Option<Credentials> {
        locked(&self.credentials).as_deref().cloned()
    }

    /// Whether anything that speaks the transport listens on the master's port.
    pub fn is_reachable(&self) -> bool {
        self.connection().is_ok()
    }

    /// Signs in afresh with the key pair that is on disk, making one if there is none.
    pub fn sign_in(&self) -> Result<Arc<Credentials>, Failure> {
        locked(&self.key).take();
        let key = self.key()?;
        let mut connection = self.connection()?;
        let credentials = Arc::new(sign_in::sign_in(&self.settings, &key, &mut connection)?);
        self.release(connection);
        *locked(&self.credentials) = Some(Arc::clone(&credentials));
        Ok(credentials)
    }

    /// Sends a sealed command and opens the reply. It is sent again only if the master asks for a new sign-in.
    pub fn request(&self, command: &str, fields: Map) -> Result<Value, Failure> {
        let exchange = self.exchange(command, &fields)?;
        let reply = exchange.open();
        self.release(exchange.connection);
        reply
    }

    /// The `_pillar` command, whose reply a stock master wraps for this minion's own key.
    pub fn pillar(&self, mut fields: Map) -> Result<Value, Failure> {
        fields.insert("ver", "2");
        let exchange = self.exchange("_pillar", &fields)?;
        let pillar = if exchange.reply.as_map().is_some() {
            Ok(self.unwrap_pillar(&exchange)?)
        } else {
            exchange.open()
        };
        self.release(exchange.connection);
        pillar
    }

    fn unwrap_pillar(
        &self,
        Exchange { reply, nonce, credentials, .. }: &Exchange,
    ) -> Result<Value> {
        let wrapped_key = bytes_at(reply, "key")?;
        let key =
            SealKey::parse(&self.key()?.decrypt(self.settings.encryption_algorithm, wrapped_key)?)?;
        let signed = key.open("", bytes_at(reply, "pillar")?)?;
        let packed = bytes_at(&signed, "data")?;
        let data = unpack(packed)?;
        let is_authentic = credentials.master_key()?.verifies(
            self.settings.signing_algorithm,
            packed,
            bytes_at(&signed, "sig")?,
        ) && bytes_at(&data, "key")? == wrapped_key
            && bytes_at(&data, "nonce")? == nonce.as_bytes();
        data.get("pillar")
            .filter(|_| is_authentic)
            .cloned()
            .explain(|| "the pillar is not signed by the master for this request")
    }

    fn exchange(&self, command: &str, fields: &Map) -> Result<Exchange, Failure> {
        let first = self.exchange_as(self.credentials()?, command, fields)?;
        if first.reply != BAD_LOAD {
            return Ok(first);
        }
        self.release(first.connection);
        let second = self.exchange_as(self.sign_in()?, command, fields)?;
        if second.reply == BAD_LOAD {
            return Err(error!(
                "the master refuses `{command}` even after a new sign-in; its log says why"
            )
            .into());
        }
        Ok(second)
    }

    fn exchange_as(
        &self,
        credentials: Arc<Credentials>,
        command: &str,
        fields: &Map,
    ) -> Result<Exchange, Failure> {
        let (settings, nonce) = (&self.settings, crypto::nonce()?);
        let mut load = fields.clone();
        load.extend(
            map! { "cmd" => command, "id" => &settings.id, "ts" => credentials.master_time() },
        );
        if credentials.is_brine() {
            load.insert(extras::MARK, extras::VERSION);
        }
        if settings.minion_sign_messages {
            load.insert(
                "sig",
                binary(self.key()?.sign(settings.signing_algorithm, &pack(&(&load).into())?)?),
            );
        }
        load.extend(map! { "nonce" => &nonce, "tok" => &credentials.token });
        let envelope = map! {
            "enc" => "aes",
            "version" => if credentials.session.is_some() { PROTOCOL } else { SHARED_KEY_PROTOCOL },
            "id" => &settings.id,
            "enc_algo" => settings.encryption_algorithm.as_str(),
            "sig_algo" => settings.signing_algorithm.as_str(),
            "load" => binary(credentials.request_key().seal("", &load.into())?),
        };
        let mut connection = self.connection()?;
        let reply = connection
            .ask(&envelope.into(), settings.request_channel_timeout)
            .map_err(Failure::Unreachable)?;
        Ok(Exchange { reply, nonce, credentials, connection })
    }

    fn key(&self) -> Result<Arc<PrivateKey>> {
        let mut key = locked(&self.key);
        if let Some(key) = &*key {
            return Ok(Arc::clone(key));
        }
        let read =
            PrivateKey::read_or_create(&self.settings.pki_dir, "minion", self.settings.keysize)?;
        Ok(Arc::clone(key.insert(Arc::new(read))))
    }

    fn connection(&self) -> Result<Connection, Failure> {
        while let Some(mut connection) = self.take_idle() {
            if connection.is_open() {
                return Ok(connection);
            }
        }
        Connection::open(&self.settings, self.settings.master_port, Socket::Request)
            .map_err(Failure::Unreachable)
    }

    fn take_idle(&self) -> Option<Connection> {
        locked(&self.idle).pop()
    }

    fn release(&self, connection: Connection) {
        let mut idle = locked(&self.idle);
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
    }

    /// Drops idle connections, which may have died without a word when the subscription did.
    pub fn disconnect(&self) {
        locked(&self.idle).clear();
    }
}

impl Exchange {
    fn open(&self) -> Result<Value, Failure> {
        // Stock masters answer their own faults with a sentence in the clear.
        if let Some(complaint) = self.reply.as_str() {
            return Err(error!("the master failed: {}", complaint.escape_debug()).into());
        }
        let sealed = self.reply.as_bytes().explain(|| "the master's reply is not sealed")?;
        let reply = self.credentials.request_key().open(&self.nonce, sealed)?;
        match reply.get(extras::ERROR).filter(|_| self.credentials.is_brine()) {
            Some(reason) => Err(error!("the master says: {reason}").into()),
            None => Ok(reply),
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::Failed(problem)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(problem) | Self::Untrusted(problem) | Self::Failed(problem) => {
                problem.fmt(f)
            }
            Self::Pending => f.write_str(
                "the master has not accepted this minion's key yet; run `salt-key -a` there",
            ),
            Self::Rejected(Some(reason)) => write!(f, "the master refuses this minion: {reason}"),
            Self::Rejected(None) => f.write_str(
                "the master has rejected this minion's key, or holds another key for its id",
            ),
            Self::Full => f.write_str("the master has reached its limit of minions"),
        }
    }
}

impl std::error::Error for Failure {}
