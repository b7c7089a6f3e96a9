//! Plain HTTP through a proxy.
//!
//! ureq tunnels every request with `CONNECT`, which proxies such as Squid allow only towards port 443.
//! An `http` URL has to be asked for in full instead.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, TcpConnector, Transport,
};

/// Leaves HTTPS, and hosts that need no proxy, to ureq. Its connections serve one request each.
#[derive(Debug, Default)]
pub struct Forwarding(DefaultConnector);

impl Connector for Forwarding {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        chained: Option<()>,
    ) -> Result<Option<Self::Out>, Error> {
        let proxy = details
            .config
            .proxy()
            .filter(|proxy| !details.needs_tls() && !proxy.is_no_proxy(details.uri));
        let Some(proxy) = proxy else { return self.0.connect(details, chained) };
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), details.config, details.timeout)?,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let connection =
            TcpConnector::default().connect(&to_proxy, chained)?.ok_or(Error::ConnectionFailed)?;
        let port = details.uri.port().map(|port| format!(":{port}")).unwrap_or_default();
        let origin = format!("http://{}{port}", details.uri.host().unwrap_or_default());
        let login =
            proxy.username().map(|user| format!("{user}:{}", proxy.password().unwrap_or_default()));
        Ok(Some(Box::new(Forwarded {
            connection: Box::new(connection),
            origin: Some(origin),
            login,
        })))
    }
}

struct Forwarded {
    connection: Box<dyn Transport>,
    /// Taken when the request line has been sent.
    origin: Option<String>,
    login: Option<String>,
}

impl std::fmt::Debug for Forwarded {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Forwarded").finish_non_exhaustive()
    }
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.connection.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some(origin) = self.origin.take_if(|_| amount > 0) else {
            return self.connection.transmit_output(amount, timeout);
        };
        let output = self.connection.buffers().output();
        let capacity = output.len();
        let head = addressed(&output[..amount], &origin, self.login.as_deref())
            .ok_or(Error::ConnectionFailed)?;
        head.chunks(capacity).try_for_each(|chunk| {
            self.connection.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            self.connection.transmit_output(chunk.len(), timeout)
        })
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.connection.await_input(timeout)
    }

    /// Keeps a used connection out of the pool.
    fn is_open(&mut self) -> bool {
        self.origin.is_some() && self.connection.is_open()
    }
}

/// The start of a request, with the origin before its path and the proxy's login as its first header.
fn addressed(head: &[u8], origin: &str, login: Option<&str>) -> Option<Vec<u8>> {
    let (line, headers) = head.split_at(head.iter().position(|&byte| byte == b'\n')? + 1);
    let (method, path) = line.split_at(line.iter().position(|&byte| byte == b' ')? + 1);
    let login =
        login.map(|login| format!("proxy-authorization: Basic {}\r\n", STANDARD.encode(login)));
    Some([method, origin.as_bytes(), path, login.unwrap_or_default().as_bytes(), headers].concat())
}
