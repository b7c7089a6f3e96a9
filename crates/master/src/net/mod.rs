//! The two TCP ports.

mod complaints;
mod outbox;
mod peer;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_wire::framing::Socket;
use brine_wire::tls::Tls;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;

use crate::settings::Settings;
use crate::{Master, jobs, requests};
pub use complaints::complain;
pub use outbox::Outbox;
pub use peer::Peer;

/// How long a peer may take to accept, or to go on with, one piece of a message.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Ports {
    requests: TcpListener,
    publishes: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Ports {
    pub fn bind(settings: &Settings) -> Result<Self> {
        // Each minion holds two connections, and the usual soft limit is 1,024.
        let limit = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: limit, maximum: limit }).unwrap_or_else(
            |problem| {
                tracing::warn!("Cannot raise the limit of open files: {problem}");
            },
        );
        let tls = Tls::from_setting(settings.ssl.as_ref())?
            .map(|tls| tls.server())
            .transpose()?
            .map(TlsAcceptor::from);
        let listen = |port| {
            let address = SocketAddr::new(settings.address()?, port);
            listen(address)
                .explain(|| format!("cannot listen on {address}; is another master running?"))
        };
        Ok(Self {
            requests: listen(settings.ret_port)?,
            publishes: listen(settings.publish_port)?,
            tls,
        })
    }

    pub fn serve(self, master: &Arc<Master>) {
        tokio::spawn(accept(Arc::clone(master), self.requests, self.tls.clone(), Socket::Router));
        tokio::spawn(accept(Arc::clone(master), self.publishes, self.tls, Socket::Publisher));
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    socket.listen(16_384)
}

async fn accept(
    master: Arc<Master>,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    socket: Socket,
) {
    loop {
        let (stream, address) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(problem) => {
                pause_accepting(&problem).await;
                continue;
            }
        };
        let (master, tls, address) =
            (Arc::clone(&master), tls.clone(), address.ip().to_canonical());
        tokio::spawn(async move {
            let served = async {
                let Some(peer) =
                    Peer::greet(stream, address, tls, socket, &master.settings).await?
                else {
                    return Ok(());
                };
                match socket {
                    Socket::Publisher => Box::pin(jobs::serve_subscriber(&master, peer)).await,
                    _ => requests::serve(&master, peer).await,
                }
            };
            if let Err(problem) = served.await {
                complain(format_args!("Dropped the connection from {address}: {problem}"));
            }
        });
    }
}

/// Out of descriptors, most likely; trying again at once would spin.
pub async fn pause_accepting(problem: &io::Error) {
    complain(format_args!("Cannot accept a connection: {problem}"));
    tokio::time::sleep(Duration::from_millis(100)).await;
}

pub async fn patiently<T>(transfer: impl Future<Output = io::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(PATIENCE, transfer).await.ok().explain(|| "it is too slow")??)
}
