//! One TCP connection, held to limits of size and time from its first byte.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_value::Value;
use brine_wire::framing::{Decoder, Incoming, Limits, Route, Socket, Transport};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::{PATIENCE, patiently};
use crate::settings::Settings;

const HANDSHAKE: Duration = Duration::from_secs(30);
/// Python's clients list their targets in the clear.
const MAX_CLEAR_VALUES: usize = 100_000;
/// Messages up to this size are always let in. Larger ones share a budget, since no one is known until one ends.
const SMALL_MESSAGE_BYTES: usize = 64 << 10;
const LARGE_MESSAGES_AT_ONCE: usize = 4;

static LARGE_MESSAGE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// What every connection reads into, so that an idle one holds no buffer.
    static ROOM: RefCell<Box<[u8]>> = RefCell::new(vec![0; SMALL_MESSAGE_BYTES].into());
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub struct Peer {
    pub address: IpAddr,
    pub transport: Transport,
    stream: Box<dyn Stream>,
    decoder: Decoder,
    budget: usize,
    /// This connection's share of `LARGE_MESSAGE_BYTES`.
    charged: usize,
}

impl Peer {
    /// `None` if it left without a word, as health checks do.
    pub async fn greet(
        stream: TcpStream,
        address: IpAddr,
        tls: Option<TlsAcceptor>,
        socket: Socket,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let (transport, limits) = (
            settings.transport,
            Limits { bytes: settings.max_message_size, values: MAX_CLEAR_VALUES },
        );
        let handshake = async {
            stream.set_nodelay(true)?;
            let stream: Box<dyn Stream> = match tls {
                Some(tls) => Box::new(Box::pin(tls.accept(stream)).await.explain(|| "TLS")?),
                None => Box::new(stream),
            };
            let budget = limits.bytes.saturating_mul(LARGE_MESSAGES_AT_ONCE);
            let mut peer = Self {
                address,
                transport,
                stream,
                decoder: Decoder::new(transport, socket, limits),
                budget,
                charged: 0,
            };
            if transport == Transport::Zeromq {
                peer.send_bytes(&transport.opening(socket)).await?;
                return Ok(peer.receive().await?.map(|_ready| peer));
            }
            Ok(Some(peer))
        };
        timeout(HANDSHAKE, handshake)
            .await
            .ok()
            .explain(|| "it did not finish its handshake in time")?
    }

    /// The next message, answering pings on the way. `None` once the peer has closed.
    pub async fn message(&mut self) -> Result<Option<(Route, Value)>> {
        loop {
            match self.receive().await? {
                Some(Incoming::Message(route, body)) => return Ok(Some((route, body))),
                Some(Incoming::Alive(answer)) => self.send_bytes(&answer).await?,
                Some(Incoming::Ready) => {}
                None => return Ok(None),
            }
        }
    }

    /// Nothing is lost if this is cancelled.
    pub async fn receive(&mut self) -> Result<Option<Incoming>> {
        loop {
            let decoded = self.decoder.decode()?;
            self.charge()?;
            if decoded.is_some() {
                return Ok(decoded);
            }
            let is_open = if self.decoder.pending_bytes() == 0 {
                self.read().await?
            } else {
                timeout(PATIENCE, self.read())
                    .await
                    .ok()
                    .explain(|| "it stopped in the middle of a message")??
            };
            if !is_open {
                return Ok(None);
            }
        }
    }

    /// Ends when the peer hangs up while it should be waiting for a reply. What it sends meanwhile is kept.
    pub async fn hung_up(&mut self) {
        while self.decoder.pending_bytes() < SMALL_MESSAGE_BYTES {
            if !self.read().await.unwrap_or(false) {
                return;
            }
        }
        std::future::pending().await
    }

    pub async fn send(&mut self, route: &Route, body: &Value) -> Result<()> {
        self.send_bytes(&route.frame(body)?).await
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(SMALL_MESSAGE_BYTES) {
            patiently(self.stream.write_all(piece)).await?;
        }
        patiently(self.stream.flush()).await
    }

    /// False at the end of the stream.
    async fn read(&mut self) -> Result<bool> {
        poll_fn(|cx| ROOM.with_borrow_mut(|room| self.poll_read(cx, ReadBuf::new(room)))).await
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, mut buffer: ReadBuf<'_>) -> Poll<Result<bool>> {
        Poll::Ready(match ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer)) {
            Ok(()) => {
                self.decoder.feed(buffer.filled());
                Ok(!buffer.filled().is_empty())
            }
            Err(problem)
                if matches!(
                    problem.kind(),
                    ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof
                ) =>
            {
                Ok(false)
            }
            Err(problem) => Err(problem.into()),
        })
    }

    fn charge(&mut self) -> Result<()> {
        let due = self.decoder.pending_bytes().saturating_sub(SMALL_MESSAGE_BYTES);
        let paid = std::mem::replace(&mut self.charged, due);
        if due < paid {
            LARGE_MESSAGE_BYTES.fetch_sub(paid - due, Ordering::Relaxed);
        } else if due > paid
            && LARGE_MESSAGE_BYTES.fetch_add(due - paid, Ordering::Relaxed) > self.budget
        {
            bail!("too many large messages are arriving at once");
        }
        Ok(())
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        LARGE_MESSAGE_BYTES.fetch_sub(self.charged, Ordering::Relaxed);
    }
}
