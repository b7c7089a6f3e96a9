//! The part of ZeroMQ's protocol, ZMTP 3.1, that Salt uses.

use brine_diagnostic::{Explain, Result, bail};

use super::scanner::Scanner;
use super::{Incoming, Limits, Route};
use crate::unpack;

const GREETING_BYTES: usize = 64;
const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;
/// Commands, and the frames before a message's body, are names and routes.
const SMALL_FRAME_BYTES: usize = 4096;
const MAX_LEADING_FRAMES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Socket {
    Request,
    Router,
    Subscriber,
    Publisher,
}

pub fn opening(socket: Socket) -> Vec<u8> {
    let kind: &[u8] = match socket {
        Socket::Request => b"\x03REQ",
        Socket::Router => b"\x06ROUTER",
        Socket::Subscriber => b"\x03SUB",
        Socket::Publisher => b"\x03PUB",
    };
    let mut bytes = b"\xff\0\0\0\0\0\0\0\x01\x7f\x03\x01NULL".to_vec();
    bytes.resize(GREETING_BYTES, 0);
    push_frame(&mut bytes, COMMAND, &[b"\x05READY\x0bSocket-Type\0\0\0", kind].concat());
    bytes
}

pub fn ping() -> Vec<u8> {
    command(b"\x04PING\0\0")
}

pub fn message(leading: &[Vec<u8>], body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(body.len() + 16);
    leading.iter().for_each(|frame| push_frame(&mut bytes, MORE, frame));
    push_frame(&mut bytes, 0, body);
    bytes
}

fn command(body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    push_frame(&mut bytes, COMMAND, body);
    bytes
}

fn push_frame(out: &mut Vec<u8>, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(length) => out.extend([flags, length]),
        Err(_) => {
            out.push(flags | LONG);
            out.extend((body.len() as u64).to_be_bytes());
        }
    }
    out.extend_from_slice(body);
}

pub struct Reader {
    socket: Socket,
    is_ready: bool,
}

impl Reader {
    pub fn new(socket: Socket) -> Self {
        Self { socket, is_ready: false }
    }

    /// The first whole thing in `buffer`, and its length.
    pub fn read(&mut self, buffer: &[u8], limits: Limits) -> Result<Option<(Incoming, usize)>> {
        let mut rest = buffer;
        let incoming = if self.is_ready {
            self.read_message(&mut rest, limits)?
        } else {
            self.read_handshake(&mut rest)?
        };
        Ok(incoming.map(|incoming| (incoming, buffer.len() - rest.len())))
    }

    fn read_handshake(&mut self, rest: &mut &[u8]) -> Result<Option<Incoming>> {
        if rest.first().is_some_and(|byte| *byte != 0xff) {
            bail!("the peer does not speak ZeroMQ; do both sides have the same `transport`?");
        }
        let Some(greeting) = rest.split_off(..GREETING_BYTES) else { return Ok(None) };
        if !matches!(
            greeting,
            [_, _, _, _, _, _, _, _, _, 0x7f, 3..=255, _, b'N', b'U', b'L', b'L', 0, ..]
        ) {
            bail!("the peer does not speak ZMTP 3 without a security mechanism");
        }
        let Some((flags, body)) = take_frame(rest, SMALL_FRAME_BYTES)? else { return Ok(None) };
        if flags & COMMAND == 0 || !body.starts_with(b"\x05READY") {
            bail!("the peer did not finish ZeroMQ's handshake");
        }
        self.is_ready = true;
        Ok(Some(Incoming::Ready))
    }

    fn read_message(&self, rest: &mut &[u8], limits: Limits) -> Result<Option<Incoming>> {
        let mut leading = Vec::new();
        while let Some((flags, body)) = take_frame(rest, limits.bytes)? {
            if flags & COMMAND != 0 {
                let context = body
                    .strip_prefix(b"\x04PING")
                    .and_then(|ping| ping.get(2..))
                    .filter(|context| context.len() <= 16);
                return Ok(Some(Incoming::Alive(
                    context
                        .map(|context| command(&[b"\x04PONG", context].concat()))
                        .unwrap_or_default(),
                )));
            }
            if flags & MORE != 0 {
                if leading.len() == MAX_LEADING_FRAMES {
                    bail!("a message is over the limit of {MAX_LEADING_FRAMES} frames");
                }
                leading.push(body.to_vec());
            } else if self.socket == Socket::Publisher {
                // A subscription. Minions pick their own jobs, so the topic does not matter.
                return Ok(Some(Incoming::Alive(Vec::new())));
            } else {
                Scanner::default()
                    .scan(body, limits)?
                    .explain(|| "a frame ends in the middle of its msgpack")?;
                return Ok(Some(Incoming::Message(Route::Frames(leading), unpack(body)?)));
            }
        }
        Ok(None)
    }
}

fn take_frame<'a>(rest: &mut &'a [u8], limit: usize) -> Result<Option<(u8, &'a [u8])>> {
    let Some(&flags) = rest.split_off_first() else { return Ok(None) };
    if flags & !(MORE | LONG | COMMAND) != 0 {
        bail!("a ZeroMQ frame has unknown flags");
    }
    let Some(length) = rest.split_off(..if flags & LONG == 0 { 1 } else { 8 }) else {
        return Ok(None);
    };
    let length = length.iter().fold(0u64, |length, &byte| length << 8 | u64::from(byte));
    let limit = if flags & (MORE | COMMAND) == 0 { limit } else { limit.min(SMALL_FRAME_BYTES) };
    match usize::try_from(length) {
        Ok(length) if length <= limit => Ok(rest.split_off(..length).map(|body| (flags, body))),
        _ => bail!("a frame of {length} bytes is over the limit of {limit}"),
    }
}
