//! One ZeroMQ connection to the master.

use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;

use brine_value::Value;
use brine_wire::framing::{Decoder, Incoming, Limits, Route, Socket, Transport};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::Failure;

const TRANSPORT: Transport = Transport::Zeromq;
const LIMITS: Limits = Limits { bytes: Limits::DEFAULT_BYTES, values: 4096 };
const READ_BYTES: usize = 4096;

pub struct Connection {
    stream: TcpStream,
    decoder: Decoder,
    chunk: Vec<u8>,
}

impl Connection {
    pub async fn open(from: Ipv4Addr, port: u16, socket: Socket) -> Result<Self, Failure> {
        let connect = async {
            let unconnected = TcpSocket::new_v4()?;
            unconnected.bind((from, 0).into())?;
            unconnected.set_nodelay(true)?;
            unconnected.connect((Ipv4Addr::LOCALHOST, port).into()).await
        };
        let mut connection = Self {
            stream: connect.await.map_err(broken)?,
            decoder: Decoder::new(TRANSPORT, socket, LIMITS),
            chunk: Vec::with_capacity(READ_BYTES),
        };
        connection.send_bytes(&TRANSPORT.opening(socket)).await?;
        connection.receive().await?;
        Ok(connection)
    }

    pub async fn ask(&mut self, body: &Value) -> Result<Value, Failure> {
        self.send(&TRANSPORT.request_route(0), body).await?;
        self.message().await
    }

    pub async fn tell(&mut self, body: &Value) -> Result<(), Failure> {
        self.send(&TRANSPORT.plain_route(), body).await
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.stream.write_all(bytes).await.map_err(broken)
    }

    /// Answers pings on the way.
    pub async fn message(&mut self) -> Result<Value, Failure> {
        loop {
            match self.receive().await? {
                Incoming::Message(_, body) => return Ok(body),
                Incoming::Alive(answer) => self.send_bytes(&answer).await?,
                Incoming::Ready => {}
            }
        }
    }

    /// Whether an idle connection is still there.
    pub fn is_open(&self) -> bool {
        self.stream.try_read(&mut [0]).is_err_and(|problem| problem.kind() == ErrorKind::WouldBlock)
    }

    async fn send(&mut self, route: &Route, body: &Value) -> Result<(), Failure> {
        self.send_bytes(&route.frame(body)?).await
    }

    async fn receive(&mut self) -> Result<Incoming, Failure> {
        loop {
            if let Some(incoming) = self.decoder.decode()? {
                return Ok(incoming);
            }
            self.chunk.clear();
            if self.stream.read_buf(&mut self.chunk).await.map_err(broken)? == 0 {
                return Err(Failure::NoAnswer);
            }
            self.decoder.feed(&self.chunk);
        }
    }
}

fn broken(_: io::Error) -> Failure {
    Failure::NoAnswer
}
