//! A minion whose messages are put together by hand, so that each part can be wrong.

use std::io::{Read, Write};
use std::net::TcpStream;

use brine_value::{Map, Value, map};
use brine_wire::crypto::{self, Encryption, PrivateKey, SealKey};
use brine_wire::framing::{Decoder, Incoming, Limits, Socket, Transport};
use brine_wire::{binary, unpack};

use crate::master::{Master, key_of};

pub struct Stock {
    id: String,
    key: PrivateKey,
    session: Option<SealKey>,
    stream: TcpStream,
}

impl Stock {
    pub fn connect(master: &Master, id: &str) -> Self {
        Self {
            id: id.into(),
            key: key_of(id),
            session: None,
            stream: TcpStream::connect(("127.0.0.1", master.port)).unwrap(),
        }
    }

    pub fn sign_in(master: &Master, id: &str) -> Self {
        let mut minion = Self::connect(master, id);
        let reply = minion.send(minion.sign_in_request(id)).unwrap();
        let load = unpack(reply.get("load").unwrap().as_bytes().unwrap()).unwrap();
        let session = minion
            .key
            .decrypt(Encryption::OaepSha1, load.get("session").unwrap().as_bytes().unwrap())
            .unwrap();
        minion.session = Some(SealKey::parse(&session).unwrap());
        minion
    }

    pub fn sign_in_request(&self, id: &str) -> Map {
        let load = map! { "cmd" => "_auth", "id" => id, "nonce" => crypto::nonce().unwrap(), "pub" => self.key.public_pem().unwrap() };
        map! { "enc" => "clear", "version" => 3, "load" => load }
    }

    pub fn token(&self) -> Value {
        binary(self.key.sign_x931(b"salt").unwrap())
    }

    /// A sound request, with `changes` laid over its sealed part.
    pub fn envelope(&self, changes: Map) -> Map {
        let (nonce, now) = (crypto::nonce().unwrap(), jiff::Timestamp::now().as_second());
        let mut load = map! { "cmd" => "_file_envs", "id" => &self.id, "nonce" => nonce, "ts" => now, "tok" => self.token() };
        load.extend(changes);
        let sealed = self.session.as_ref().unwrap().seal("", &load.into()).unwrap();
        map! { "enc" => "aes", "version" => 3, "id" => &self.id, "load" => binary(sealed) }
    }

    /// `None` if the master hangs up instead of answering.
    pub fn send(&mut self, envelope: Map) -> Option<Value> {
        self.stream
            .write_all(&Transport::Tcp.request_route(1).frame(&envelope.into()).unwrap())
            .ok()?;
        let mut decoder =
            Decoder::new(Transport::Tcp, Socket::Request, Limits { bytes: 1 << 20, values: 1000 });
        let mut chunk = [0; 4096];
        loop {
            let count = self.stream.read(&mut chunk).ok().filter(|count| *count > 0)?;
            decoder.feed(&chunk[..count]);
            if let Some(Incoming::Message(_, reply)) = decoder.decode().unwrap() {
                return Some(reply);
            }
        }
    }
}
