//! Cutting a byte stream into messages, for both of Salt's transports. No I/O happens here.

mod scanner;
mod zmtp;

use brine_diagnostic::{Explain, Result, bail};
use brine_value::{Map, Value, choice, map};
use serde::{Deserialize, Serialize};

use crate::{pack, unpack};
use scanner::Scanner;
pub use zmtp::Socket;

choice! {
    #[derive(Default, Serialize, Deserialize)]
    pub enum Transport {
        #[default]
        Zeromq = "zeromq",
        Tcp = "tcp",
    }
}

/// What one message may cost its receiver.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
    /// How many msgpack values it may hold outside its seal. Each takes far more memory than its byte.
    pub values: usize,
}

impl Limits {
    pub const DEFAULT_BYTES: usize = 256 << 20;
}

/// What a reply must carry to find its request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    Frames(Vec<Vec<u8>>),
    Head(Value),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    /// The ZMTP handshake is over.
    Ready,
    /// A sign of life, with the bytes to send back, if any.
    Alive(Vec<u8>),
    Message(Route, Value),
}

/// One connection's receiving side.
pub struct Decoder {
    buffer: Vec<u8>,
    limits: Limits,
    state: State,
}

enum State {
    Zmtp(zmtp::Reader),
    Stream(Scanner),
}

impl Transport {
    /// What to send on connecting.
    pub fn opening(self, socket: Socket) -> Vec<u8> {
        if self == Self::Zeromq { zmtp::opening(socket) } else { Vec::new() }
    }

    pub fn ping(self) -> Option<Vec<u8>> {
        (self == Self::Zeromq).then(zmtp::ping)
    }

    pub fn request_route(self, number: u64) -> Route {
        match self {
            Self::Zeromq => Route::Frames(vec![Vec::new()]),
            Self::Tcp => Route::Head(map! { "mid" => number }.into()),
        }
    }

    /// A message that answers nothing.
    pub fn plain_route(self) -> Route {
        match self {
            Self::Zeromq => Route::Frames(Vec::new()),
            Self::Tcp => Route::Head(Map::new().into()),
        }
    }
}

impl Route {
    pub fn frame(&self, body: &Value) -> Result<Vec<u8>> {
        match self {
            Self::Frames(leading) => Ok(zmtp::message(leading, &pack(body)?)),
            Self::Head(head) => pack(&map! { "head" => head, "body" => body }.into()),
        }
    }
}

/// Asks a ZeroMQ publisher for every topic.
pub fn subscription() -> Vec<u8> {
    zmtp::message(&[], &[1])
}

impl Decoder {
    pub fn new(transport: Transport, socket: Socket, limits: Limits) -> Self {
        let state = match transport {
            Transport::Zeromq => State::Zmtp(zmtp::Reader::new(socket)),
            Transport::Tcp => State::Stream(Scanner::default()),
        };
        Self { buffer: Vec::new(), limits, state }
    }

    /// Memory grows with what has arrived, never with what a peer announces.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// How much of an unfinished message is held.
    pub fn pending_bytes(&self) -> usize {
        self.buffer.len()
    }

    /// Hands back what follows the last message.
    pub(crate) fn take_pending(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.buffer)
    }

    /// `None` asks for more bytes. After an error the connection must be closed.
    pub fn decode(&mut self) -> Result<Option<Incoming>> {
        let decoded = match &mut self.state {
            State::Zmtp(reader) => reader.read(&self.buffer, self.limits)?,
            State::Stream(scanner) => match scanner.scan(&self.buffer, self.limits)? {
                Some(packed) => Some((stream_message(packed)?, packed.len())),
                None => None,
            },
        };
        Ok(decoded.map(|(incoming, used)| {
            // A fresh buffer, so that an idle connection does not keep the room of its largest message.
            self.buffer = self.buffer.split_off(used);
            incoming
        }))
    }
}

fn stream_message(packed: &[u8]) -> Result<Incoming> {
    let mut message: Map =
        unpack(packed)?.parse().explain(|| "not a message of Salt's tcp transport")?;
    match (message.remove("head"), message.remove("body")) {
        (Some(head), Some(body)) => Ok(Incoming::Message(Route::Head(head), body)),
        _ => bail!("not a message of Salt's tcp transport"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LIMITS: Limits = Limits { bytes: 4096, values: 64 };

    fn decode_all(transport: Transport, bytes: &[u8], chunk: usize) -> Result<Vec<Incoming>> {
        let (mut decoder, mut all) = (Decoder::new(transport, Socket::Router, LIMITS), Vec::new());
        for piece in bytes.chunks(chunk) {
            decoder.feed(piece);
            while let Some(incoming) = decoder.decode()? {
                all.push(incoming);
            }
            assert!(decoder.pending_bytes() <= LIMITS.bytes + 64);
        }
        Ok(all)
    }

    fn transports() -> impl Strategy<Value = Transport> {
        prop_oneof![Just(Transport::Zeromq), Just(Transport::Tcp)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4505), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn messages_survive_any_chunking(transport in transports(), texts in prop::collection::vec(".{0,300}", 1..4), chunk in 1usize..400) {
            let (route, mut bytes) = (transport.request_route(7), transport.opening(Socket::Request));
            let bodies: Vec<Value> = texts.iter().map(|text| map! { "load" => vec![Value::from(text), 1.5.into(), 300.into()] }.into()).collect();
            bodies.iter().for_each(|body| bytes.extend(route.frame(body).unwrap()));
            let mut received = decode_all(transport, &bytes, chunk).unwrap();
            received.retain(|incoming| *incoming != Incoming::Ready);
            prop_assert_eq!(received, bodies.into_iter().map(|body| Incoming::Message(route.clone(), body)).collect::<Vec<_>>());
        }

        #[test]
        fn noise_is_refused_or_held_within_the_limit(transport in transports(), noise in prop::collection::vec(any::<u8>(), 0..9000)) {
            let received = decode_all(transport, &[transport.opening(Socket::Request), noise].concat(), 64);
            prop_assert!(received.unwrap_or_default().len() < 9000);
        }
    }

    #[test]
    fn oversized_messages_are_refused_from_their_header() {
        let terabyte = [
            Transport::Zeromq.opening(Socket::Request),
            vec![2],
            (1u64 << 40).to_be_bytes().to_vec(),
        ]
        .concat();
        assert!(
            decode_all(Transport::Zeromq, &terabyte, 1).unwrap_err().to_string().contains("limit")
        );
        for header in [[0xc6, 0x7f, 0, 0, 0], [0xdd, 0, 1, 0, 0]] {
            assert!(
                decode_all(Transport::Tcp, &header, 1).unwrap_err().to_string().contains("limit")
            );
        }
    }
}
