//! One blocking connection to a master.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail, error};
use brine_value::Value;
use rustix::net::sockopt;
use rustls::{ClientConnection, StreamOwned};

use super::Settings;
use crate::framing::{Decoder, Incoming, Limits, Route, Socket, Transport};

/// Stock masters on the tcp transport send no heartbeat, so the kernel has to notice a dead peer.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(20);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEPALIVE_PROBES: u32 = 4;

pub struct Connection {
    stream: Stream,
    transport: Transport,
    decoder: Decoder,
    requests: u64,
}

enum Stream {
    Plain(TcpStream),
    Tls(Box<StreamOwned<ClientConnection, TcpStream>>),
}

impl Connection {
    pub fn open(settings: &Settings, port: u16, socket: Socket) -> Result<Self> {
        let open = || {
            let limits = Limits { bytes: settings.max_message_size, values: 4096 };
            let (transport, stream) = (settings.transport, Stream::open(settings, port)?);
            let mut connection = Self {
                stream,
                transport,
                decoder: Decoder::new(transport, socket, limits),
                requests: 0,
            };
            if transport == Transport::Zeromq {
                connection.send_bytes(&transport.opening(socket))?;
                connection
                    .receive(Some(settings.auth_timeout))?
                    .explain(|| "no greeting; do both sides have the same `transport`?")?;
            }
            Ok::<_, brine_diagnostic::Diagnostic>(connection)
        };
        open().explain(|| format!("cannot connect to the master {} on port {port}", settings.host))
    }

    /// `patience` is how long the master may be silent, so a large reply on a slow line still arrives.
    pub fn ask(&mut self, body: &Value, patience: Duration) -> Result<Value> {
        self.requests += 1;
        self.send(&self.transport.request_route(self.requests), body)?;
        let asked = std::time::Instant::now();
        loop {
            match self.receive(Some(patience))? {
                Some(Incoming::Message(_, reply)) => return Ok(reply),
                Some(_) if asked.elapsed() < patience => {}
                _ => bail!("the master did not answer within {} s", patience.as_secs_f64()),
            }
        }
    }

    pub fn send(&mut self, route: &Route, body: &Value) -> Result<()> {
        self.send_bytes(&route.frame(body)?)
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream
            .write_all(bytes)
            .and_then(|()| self.stream.flush())
            .explain(|| "cannot send to the master")
    }

    /// Answers pings. `None` if nothing at all arrived for as long as `patience`.
    pub fn receive(&mut self, patience: Option<Duration>) -> Result<Option<Incoming>> {
        self.stream.socket().set_read_timeout(patience.filter(|patience| !patience.is_zero()))?;
        let mut chunk = [0; 16 << 10];
        loop {
            if let Some(incoming) = self.decoder.decode()? {
                if let Incoming::Alive(answer) = &incoming {
                    self.send_bytes(answer)?;
                }
                return Ok(Some(incoming));
            }
            match self.stream.read(&mut chunk) {
                Ok(0) => bail!("the master closed the connection"),
                Ok(count) => self.decoder.feed(chunk.get(..count).unwrap_or_default()),
                Err(problem) if problem.kind() == ErrorKind::WouldBlock => return Ok(None),
                Err(problem) if problem.kind() == ErrorKind::Interrupted => {}
                Err(problem) => bail!("the connection to the master broke: {problem}"),
            }
        }
    }

    /// Whether an idle connection can still be used, as far as can be told without waiting.
    pub fn is_open(&mut self) -> bool {
        let mut drain = || {
            self.stream.socket().set_nonblocking(true)?;
            while self.receive(None)?.is_some() {}
            Ok::<_, brine_diagnostic::Diagnostic>(self.stream.socket().set_nonblocking(false)?)
        };
        drain().is_ok()
    }

    /// A handle whose `shutdown` wakes a thread that waits on this connection.
    pub fn socket(&self) -> &TcpStream {
        self.stream.socket()
    }
}

impl Stream {
    fn open(settings: &Settings, port: u16) -> Result<Self> {
        let socket = connect(settings, port)?;
        socket.set_nodelay(true)?;
        socket
            .set_read_timeout(Some(settings.auth_timeout).filter(|timeout| !timeout.is_zero()))?;
        socket.set_write_timeout(
            Some(settings.request_channel_timeout).filter(|timeout| !timeout.is_zero()),
        )?;
        sockopt::set_socket_keepalive(&socket, true)?;
        sockopt::set_tcp_keepidle(&socket, KEEPALIVE_IDLE)?;
        sockopt::set_tcp_keepintvl(&socket, KEEPALIVE_INTERVAL)?;
        sockopt::set_tcp_keepcnt(&socket, KEEPALIVE_PROBES)?;
        let Some(tls) = &settings.tls else { return Ok(Self::Plain(socket)) };
        let mut stream = StreamOwned::new(
            ClientConnection::new(Arc::clone(tls), settings.host.clone().try_into()?)?,
            socket,
        );
        stream.conn.complete_io(&mut stream.sock).explain(|| "TLS")?;
        Ok(Self::Tls(Box::new(stream)))
    }

    fn socket(&self) -> &TcpStream {
        match self {
            Self::Plain(socket) => socket,
            Self::Tls(stream) => &stream.sock,
        }
    }
}

/// The name is resolved each time, so a master that has moved is found again.
fn connect(settings: &Settings, port: u16) -> Result<TcpStream> {
    let mut addresses: Vec<SocketAddr> =
        (settings.host.as_str(), port).to_socket_addrs()?.collect();
    addresses.sort_by_key(|address| address.is_ipv6() != settings.ipv6);
    let mut failure = error!("its name has no address");
    for address in addresses {
        match TcpStream::connect_timeout(&address, settings.auth_timeout) {
            // With nothing listening on a local port in the ephemeral range, a socket can connect to itself.
            Ok(socket) if socket.local_addr().ok() != Some(address) => return Ok(socket),
            Ok(_) => failure = error!("nothing listens there"),
            Err(problem) => failure = problem.into(),
        }
    }
    Err(failure)
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.read(buffer),
            Self::Tls(stream) => stream.read(buffer),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.write(bytes),
            Self::Tls(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(socket) => socket.flush(),
            Self::Tls(stream) => stream.flush(),
        }
    }
}
