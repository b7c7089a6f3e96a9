//! Salt's event bus: one Unix socket to listen on, and one to fire into.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail};
use brine_value::{Map, Value, choice};
use jiff::Timestamp;

use crate::framing::{Decoder, Incoming, Limits, Socket, Transport};
use crate::{binary, pack, unpack};

choice! {
    /// Each release's Python listeners understand only their own release's form.
    #[derive(Default)]
    pub enum Framing {
        #[default]
        Bare = "3008",
        LengthFirst = "3006",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub tag: String,
    pub data: Map,
}

impl Event {
    /// Stamps the data with the time.
    pub fn new(tag: impl Into<String>, mut data: Map) -> Self {
        data.insert("_stamp", Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.%6f+00:00").to_string());
        Self { tag: tag.into(), data }
    }

    pub fn frame(&self, framing: Framing) -> Result<Vec<u8>> {
        let body = [self.tag.as_bytes(), b"\n\n", &pack(&(&self.data).into())?].concat();
        let message = Transport::Tcp.plain_route().frame(&binary(body))?;
        Ok(match framing {
            Framing::Bare => message,
            Framing::LengthFirst => {
                [u32::try_from(message.len())?.to_be_bytes().as_slice(), &message].concat()
            }
        })
    }

    fn from_body(body: &Value) -> Result<Self> {
        let body = body.as_bytes().explain(|| "an event is not bytes")?;
        let split = body
            .array_windows()
            .position(|pair| pair == b"\n\n")
            .explain(|| "an event has no tag")?;
        let (tag, data) = body.split_at(split);
        Ok(Self {
            tag: String::from_utf8_lossy(tag).into(),
            data: unpack(data.get(2..).unwrap_or_default())?.parse()?,
        })
    }
}

/// The two sockets of one daemon.
#[derive(Clone, Debug)]
pub struct Sockets {
    pub listen: PathBuf,
    pub fire: PathBuf,
}

impl Sockets {
    pub fn of_master(sock_dir: &Path) -> Self {
        Self {
            listen: sock_dir.join("master_event_pub.ipc"),
            fire: sock_dir.join("master_event_pull.ipc"),
        }
    }

    pub fn of_minion(sock_dir: &Path, id: &str) -> Self {
        let mut hash = brine_host::digest::Algorithm::Sha256.hex(id);
        hash.truncate(10);
        let socket = |role| sock_dir.join(format!("minion_event_{hash}_{role}.ipc"));
        Self { listen: socket("pub"), fire: socket("pull") }
    }

    pub fn fire(&self, event: &Event) -> Result<()> {
        let mut stream = connect(&self.fire)?;
        stream.set_write_timeout(Some(Duration::from_secs(10)))?;
        Ok(stream.write_all(&event.frame(Framing::LengthFirst)?)?)
    }

    pub fn listen(&self) -> Result<Listener> {
        Ok(Listener { stream: connect(&self.listen)?, reader: Reader::default() })
    }
}

fn connect(path: &Path) -> Result<UnixStream> {
    UnixStream::connect(path)
        .explain(|| format!("cannot reach the event bus at {}", path.display()))
}

/// Cuts a stream into events, in either framing.
pub struct Reader {
    decoder: Decoder,
    unread: Vec<u8>,
}

impl Default for Reader {
    fn default() -> Self {
        let limits = Limits { bytes: 1 << 30, values: 64 };
        Self {
            decoder: Decoder::new(Transport::Tcp, Socket::Subscriber, limits),
            unread: Vec::new(),
        }
    }
}

impl Reader {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    pub fn decode(&mut self) -> Result<Option<Event>> {
        if self.decoder.pending_bytes() == 0 {
            // A bare message starts with a map's marker, which no length within the limit does.
            match self.unread.as_slice() {
                [0x80..=0x8f, ..] => {}
                [_, _, _, _, _, ..] => drop(self.unread.drain(..4)),
                _ => return Ok(None),
            }
        }
        self.decoder.feed(&std::mem::take(&mut self.unread));
        let Some(Incoming::Message(_, body)) = self.decoder.decode()? else { return Ok(None) };
        self.unread = self.decoder.take_pending();
        Event::from_body(&body).map(Some)
    }
}

pub struct Listener {
    stream: UnixStream,
    reader: Reader,
}

impl Listener {
    /// `None` once the deadline has passed.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<Option<Event>> {
        let mut chunk = vec![0; 64 << 10];
        loop {
            if let Some(event) = self.reader.decode()? {
                return Ok(Some(event));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Ok(None);
            }
            self.stream.set_read_timeout(left)?;
            match self.stream.read(&mut chunk) {
                Ok(0) => bail!("the event bus closed"),
                Ok(count) => self.reader.feed(chunk.get(..count).unwrap_or_default()),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    #[test]
    fn both_framings_are_read_from_one_stream_in_any_pieces() {
        let event = Event::new("salt/a", map! { "text" => "one\n\ntwo" });
        let stream = [Framing::LengthFirst, Framing::Bare, Framing::LengthFirst]
            .map(|framing| event.frame(framing).unwrap())
            .concat();
        for size in 1..stream.len() {
            let (mut reader, mut events) = (Reader::default(), Vec::new());
            for piece in stream.chunks(size) {
                reader.feed(piece);
                events.extend(std::iter::from_fn(|| reader.decode().unwrap()));
            }
            assert_eq!(events, [event.clone(), event.clone(), event.clone()]);
        }
    }
}
