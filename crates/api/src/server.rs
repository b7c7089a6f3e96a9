//! The port: TLS, HTTP/1, and the limits on what a stranger can tie up.

use std::convert::Infallible;
use std::fs::OpenOptions;
use std::io::Write;
use std::net::IpAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::StatusCode;
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::http::{Answer, Body, Failure, Format, Request};
use crate::settings::Settings;
use crate::{Api, routes};

/// Leaves descriptors for the work itself under the usual limit of 1,024.
const CONNECTIONS: usize = 512;
const HEAD_BYTES: usize = 64 << 10;
/// For a handshake, a request's head, and its body, each.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn serve(api: Arc<Api>, started: impl FnOnce()) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (host, port) = (api.settings.host.trim_matches(['[', ']']), api.settings.port);
    let listener =
        listen(host, port).await.explain(|| format!("cannot listen on {host}:{port}"))?;
    started();
    tokio::select! {
        ended = accept(api, listener) => ended,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

pub fn tls(settings: &Settings) -> Result<Option<TlsAcceptor>> {
    let (certificate, key) = match (&settings.ssl_crt, &settings.ssl_key) {
        _ if settings.disable_ssl => return Ok(None),
        (Some(certificate), Some(key)) => (certificate, key),
        _ => bail!("`rest_cherrypy` needs `ssl_crt` and `ssl_key`, or `disable_ssl: True`"),
    };
    let mut chain = Vec::new();
    for path in [certificate].into_iter().chain(&settings.ssl_chain) {
        let read =
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        chain.extend(read.explain(|| format!("cannot read certificates from {}", path.display()))?);
    }
    let key = PrivateKeyDer::from_pem_file(key)
        .explain(|| format!("cannot read a key from {}", key.display()))?;
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let identity = identity(&provider, chain, key)
        .explain(|| format!("cannot use the certificate {}", certificate.display()))?;
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    Ok(Some(Arc::new(config).into()))
}

/// rustls's own check of the pair refuses certificates of version 1, which `openssl x509 -req` long made.
fn identity(
    provider: &CryptoProvider,
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<CertifiedKey> {
    let key = provider.key_provider.load_private_key(key)?;
    let own = chain.first().explain(|| "the file holds no certificate")?;
    if let Some(public) = key.public_key()
        && !own.windows(public.len()).any(|part| part == public.as_ref())
    {
        bail!("it is not for the key in `ssl_key`");
    }
    Ok(CertifiedKey::new(chain, key))
}

async fn listen(host: &str, port: u16) -> Result<TcpListener> {
    let address =
        tokio::net::lookup_host((host, port)).await?.next().explain(|| "it has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_keepalive(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    Ok(socket.listen(1024)?)
}

async fn accept(api: Arc<Api>, listener: TcpListener) -> Result<()> {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    loop {
        let place = Arc::clone(&places).acquire_owned().await?;
        let (stream, address) = match listener.accept().await {
            Ok((stream, address)) => (stream, address.ip().to_canonical()),
            Err(problem) => {
                tracing::warn!("Cannot accept a connection: {problem}");
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let served = greet(Arc::clone(&api), stream, address);
        tokio::spawn(async move {
            let _place = place;
            if let Err(problem) = served.await {
                tracing::debug!("The connection from {address} ended: {problem}");
            }
        });
    }
}

async fn greet(api: Arc<Api>, stream: TcpStream, address: IpAddr) -> Result<()> {
    match api.tls.clone() {
        Some(tls) => converse(api, timeout(PATIENCE, tls.accept(stream)).await??, address).await,
        None => converse(api, stream, address).await,
    }
}

async fn converse(
    api: Arc<Api>,
    stream: impl AsyncRead + AsyncWrite + Unpin,
    address: IpAddr,
) -> Result<()> {
    let service = service_fn(move |request| exchange(Arc::clone(&api), request, address));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(HEAD_BYTES)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(stream), service);
    Ok(connection.await?)
}

async fn exchange(
    api: Arc<Api>,
    request: hyper::Request<Incoming>,
    address: IpAddr,
) -> Result<hyper::Response<Body>, Infallible> {
    api.requests.fetch_add(1, Ordering::Relaxed);
    let (head, body) = request.into_parts();
    let request = Request {
        method: head.method,
        path: head.uri.path().into(),
        has_query: head.uri.query().is_some_and(|query| !query.is_empty()),
        headers: head.headers,
        body: Bytes::new(),
        address,
    };
    let format = request.format().unwrap_or(Format::Json);
    let origin = request.header("origin").unwrap_or("*").to_owned();
    let summary = format!("{address} \"{} {}\"", request.method, request.path);
    let response = match answer(&api, request, body).await {
        Ok(response) => response,
        Err(failure) => {
            sleep(failure.delay).await;
            failure.into_response(format)
        }
    };
    log(
        api.settings.log_access_file.as_deref(),
        &format!("{summary} {}", response.0.status().as_u16()),
    );
    // Any page may call, since another site's page must bring a token of its own.
    let response = response
        .header("access-control-allow-origin", &origin)
        .header("access-control-allow-credentials", "true")
        .header("vary", "Origin, Accept")
        .header("x-content-type-options", "nosniff");
    Ok(response.0)
}

async fn answer(api: &Arc<Api>, mut request: Request, body: Incoming) -> Answer {
    if !api.settings.serves(request.address) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "this address is not in `authorized_ips`"));
    }
    request.body = read(body, api.settings.max_request_body_size).await?;
    let api = Arc::clone(api);
    let answered = tokio::task::spawn_blocking(move || routes::answer(&api, &request)).await;
    answered.map_err(Diagnostic::from)?
}

async fn read(body: Incoming, limit: usize) -> Answer<Bytes> {
    let too_large = || {
        Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is over the limit of {limit} bytes"),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match timeout(PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(problem)) if problem.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(problem)) => Err(Failure::bad_request(problem)),
        Err(_) => Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")),
    }
}

/// The file is opened for each line, so it can be rotated with no signal.
fn log(access_file: Option<&Path>, line: &str) {
    tracing::info!("{line}");
    let Some(path) = access_file else { return };
    let line = format!("{:.3} {line}\n", jiff::Timestamp::now());
    let file = OpenOptions::new().append(true).create(true).mode(0o640).open(path);
    if let Err(problem) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        tracing::warn!("Cannot write to {}: {problem}", path.display());
    }
}
