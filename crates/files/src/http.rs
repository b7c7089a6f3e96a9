//! A small blocking HTTP client that follows the minion's settings.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_config::HttpSettings;
use brine_function::{Explain, Result, bail};
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{self, Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::{Agent, Proxy, ProxyProtocol};

use crate::Url;
use crate::proxy::Forwarding;

pub struct Request {
    pub method: String,
    /// Its credentials are sent as basic authentication, and never follow a redirect to another host.
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub verify_ssl: bool,
    /// Certificates to trust instead of the configured ones, or the system's.
    pub ca_bundle: Option<PathBuf>,
    /// PEM files that together hold the client's certificate and key.
    pub client_certificate: Vec<PathBuf>,
    /// For the whole exchange, instead of the configured one.
    pub timeout: Option<Duration>,
    /// Whether the server may compress. Off for downloads, which must arrive as they are stored.
    pub compressed: bool,
}

/// An answer of any status, whose body is still to be read.
pub struct Response {
    pub status: u16,
    pub reason: &'static str,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Box<dyn Read>,
}

impl Request {
    pub fn new(method: &str, url: Url) -> Self {
        Self {
            method: method.to_uppercase(),
            url,
            headers: Vec::new(),
            body: None,
            verify_ssl: true,
            ca_bundle: None,
            client_certificate: Vec::new(),
            timeout: None,
            compressed: false,
        }
    }

    pub fn send(&self, settings: &HttpSettings) -> Result<Response> {
        let agent = self.agent(settings)?;
        let mut request =
            ureq::http::Request::builder().method(self.method.as_str()).uri(self.url.for_request());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some((user, password)) = &self.url.credentials {
            let login = STANDARD.encode(format!("{user}:{password}"));
            request = request.header("authorization", format!("Basic {login}"));
        }
        let response = match &self.body {
            Some(body) => agent.run(request.body(body.as_slice())?),
            None => agent.run(request.body(())?),
        };
        let (head, body) = response?.into_parts();
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        Ok(Response {
            status: head.status.as_u16(),
            reason: head.status.canonical_reason().unwrap_or("Unknown"),
            headers: headers.collect(),
            body: Box::new(
                body.into_with_config().limit(settings.max_body.unwrap_or(u64::MAX)).reader(),
            ),
        })
    }

    fn agent(&self, settings: &HttpSettings) -> Result<Agent> {
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .user_agent(concat!("Salt/3008.4 (brine ", env!("CARGO_PKG_VERSION"), ")"))
            .timeout_resolve(settings.connect_timeout)
            .timeout_connect(settings.connect_timeout)
            .timeout_global(self.timeout.or(settings.request_timeout))
            .proxy(proxy(settings)?)
            .tls_config(self.tls(settings)?);
        if !self.compressed {
            config = config.accept_encoding("identity");
        }
        Ok(Agent::with_parts(config.build(), Forwarding::default(), DefaultResolver::default()))
    }

    fn tls(&self, settings: &HttpSettings) -> Result<TlsConfig> {
        let roots = match self.ca_bundle.as_ref().or(settings.ca_bundle.as_ref()) {
            Some(bundle) => RootCerts::new_with_certs(&read_pem(&[bundle])?.0),
            None => RootCerts::PlatformVerifier,
        };
        let client = match read_pem(&self.client_certificate)? {
            _ if self.client_certificate.is_empty() => None,
            (chain, Some(key)) => Some(ClientCert::new_with_certs(&chain, key)),
            (_, None) => bail!("the client certificate comes without a private key"),
        };
        let config = TlsConfig::builder().root_certs(roots).client_cert(client);
        Ok(config.disable_verification(!self.verify_ssl).build())
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// Only the configured one: Salt's client pays no heed to `http_proxy` either.
fn proxy(settings: &HttpSettings) -> Result<Option<Proxy>> {
    let Some(wanted) = &settings.proxy else { return Ok(None) };
    let host = wanted.host.trim_start_matches("http://");
    let mut proxy = Proxy::builder(ProxyProtocol::Http).host(host).port(wanted.port);
    if let Some(username) = &wanted.username {
        proxy = proxy.username(username).password(wanted.password.as_deref().unwrap_or_default());
    }
    let proxy = settings.no_proxy.iter().fold(proxy, |proxy, host| proxy.no_proxy(host));
    proxy.build().map(Some).explain(|| "setting `proxy_host`")
}

fn read_pem(
    paths: &[impl AsRef<Path>],
) -> Result<(Vec<Certificate<'static>>, Option<PrivateKey<'static>>)> {
    let (mut certificates, mut key) = (Vec::new(), None);
    for path in paths {
        let unreadable = || format!("cannot read {}", path.as_ref().display());
        for item in tls::parse_pem(&std::fs::read(path).explain(unreadable)?) {
            match item.explain(unreadable)? {
                PemItem::Certificate(certificate) => certificates.push(certificate),
                PemItem::PrivateKey(found) => key = Some(found),
                _ => {}
            }
        }
    }
    Ok((certificates, key))
}
