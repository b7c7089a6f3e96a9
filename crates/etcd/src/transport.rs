//! HTTP to whichever member of a cluster answers.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use brine_diagnostic::{Diagnostic, Explain, Result, bail, error};
use brine_formats::json;
use brine_value::Value;
use ureq::Agent;
use ureq::tls::{self, Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};

use crate::{Profile, text};

const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(200);

pub struct Transport {
    agent: Agent,
    endpoints: Vec<String>,
    timeout: Duration,
    /// The member that answered last is asked first.
    preferred: AtomicUsize,
}

pub struct Request<'a> {
    pub method: &'static str,
    /// With its query, escaped.
    pub path: &'a str,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a str,
}

pub struct Answer {
    pub status: u16,
    /// The `X-Etcd-Index` of v2.
    pub index: Option<u64>,
    /// Null if it is not JSON.
    pub body: Value,
}

/// An answer that arrives as one JSON document a line.
pub struct Stream {
    pub status: u16,
    pub index: Option<u64>,
    lines: BufReader<Box<dyn Read>>,
    ends: Instant,
}

enum Miss {
    /// The member is gone, or will have nothing to do with this client.
    Down(String),
    /// It may answer once the cluster has a leader again.
    Busy(String),
}

impl Transport {
    pub fn new(profile: &Profile) -> Result<Self> {
        let timeout = Some(profile.timeout);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_write(timeout)
            .timeout_recv_response(timeout)
            .tls_config(tls_config(profile)?);
        Ok(Self {
            agent: config.build().new_agent(),
            endpoints: profile.endpoints.clone(),
            timeout: profile.timeout,
            preferred: AtomicUsize::new(0),
        })
    }

    pub fn send(&self, request: &Request<'_>) -> Result<Answer> {
        self.on_any_member(|endpoint| {
            let mut stream = self.open_at(endpoint, request, None)?;
            let body = stream.rest()?;
            Ok(Answer { status: stream.status, index: stream.index, body })
        })
    }

    /// The stream ends after `patience`.
    pub fn open(&self, request: &Request<'_>, patience: Duration) -> Result<Stream> {
        self.on_any_member(|endpoint| self.open_at(endpoint, request, Some(patience)))
    }

    fn on_any_member<T>(&self, attempt: impl Fn(&str) -> Result<T, Miss>) -> Result<T> {
        let started = Instant::now();
        loop {
            let (mut reasons, mut may_recover) = (Vec::new(), false);
            let members = self.endpoints.iter().enumerate().cycle();
            let members = members.skip(self.preferred.load(Ordering::Relaxed));
            for (place, endpoint) in members.take(self.endpoints.len()) {
                let miss = match attempt(endpoint) {
                    Err(miss) => miss,
                    Ok(answer) => {
                        self.preferred.store(place, Ordering::Relaxed);
                        reasons.iter().for_each(|why| tracing::info!("Passed over etcd at {why}"));
                        return Ok(answer);
                    }
                };
                may_recover |= matches!(miss, Miss::Busy(_));
                let (Miss::Down(reason) | Miss::Busy(reason)) = miss;
                reasons.push(format!("{endpoint}: {reason}"));
            }
            // A request that was sent during an election can be lost, so a cluster gets time for another.
            let rounds = if self.endpoints.len() > 1 { 1.5 } else { 1.0 };
            if !may_recover || started.elapsed() >= self.timeout.mul_f32(rounds) {
                bail!("etcd does not answer ({})", reasons.join("; "));
            }
            std::thread::sleep(PAUSE_BETWEEN_ROUNDS);
        }
    }

    fn open_at(
        &self,
        endpoint: &str,
        request: &Request<'_>,
        patience: Option<Duration>,
    ) -> Result<Stream, Miss> {
        let mut builder = ureq::http::Request::builder()
            .method(request.method)
            .uri(format!("{endpoint}{}", request.path));
        for (name, value) in request.headers {
            builder = builder.header(*name, *value);
        }
        let built = builder.body(request.body).map_err(ureq::Error::from)?;
        let timed = self
            .agent
            .configure_request(built)
            .timeout_per_read(patience.is_none().then_some(self.timeout))
            .timeout_recv_body(patience);
        let ends = Instant::now() + patience.unwrap_or_default();
        let (head, body) = self.agent.run(timed.build())?.into_parts();
        let index = head.headers.get("x-etcd-index");
        let mut stream = Stream {
            status: head.status.as_u16(),
            index: index.and_then(|index| index.to_str().ok()?.parse().ok()),
            lines: BufReader::new(Box::new(body.into_with_config().limit(u64::MAX).reader())),
            ends,
        };
        if head.status.is_server_error() {
            return Err(Miss::Busy(complaint(stream.status, &stream.rest()?)));
        }
        Ok(stream)
    }
}

impl Answer {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status) && self.body.as_map().is_some()
    }

    pub fn refusal(&self) -> Diagnostic {
        error!("etcd refuses: {}", complaint(self.status, &self.body))
    }
}

impl Stream {
    /// `None` once the time is up.
    pub fn next_document(&mut self) -> Result<Option<Value>> {
        let mut line = String::new();
        match self.lines.read_line(&mut line) {
            Err(_) if Instant::now() >= self.ends => Ok(None),
            Err(problem) => bail!("the connection to etcd broke: {problem}"),
            Ok(0) => bail!("etcd closed the connection"),
            Ok(_) => Ok(Some(json::load(&line).unwrap_or_default())),
        }
    }

    fn rest(&mut self) -> Result<Value, Miss> {
        let mut body = Vec::new();
        self.lines.read_to_end(&mut body).map_err(|problem| Miss::Busy(problem.to_string()))?;
        Ok(json::load(&String::from_utf8_lossy(&body)).unwrap_or_default())
    }
}

impl From<ureq::Error> for Miss {
    fn from(problem: ureq::Error) -> Self {
        match problem {
            ureq::Error::Timeout(_) => Self::Busy("timed out".into()),
            ureq::Error::Io(problem) => Self::Down(problem.to_string()),
            other => Self::Down(other.to_string()),
        }
    }
}

fn complaint(status: u16, body: &Value) -> String {
    match text(body, "message") {
        "" if status == 404 => "it does not serve this API; see `etcd.require_v2`".into(),
        "" => format!("HTTP status {status}, without an answer in etcd's format"),
        message => message.trim_start_matches("etcdserver: ").into(),
    }
}

fn tls_config(profile: &Profile) -> Result<TlsConfig> {
    let roots = match &profile.ca {
        Some(ca) => RootCerts::new_with_certs(&certificates(ca).explain(|| "`etcd.ca`")?),
        None => RootCerts::PlatformVerifier,
    };
    let mut client = None;
    if let Some((certificate, key)) = &profile.identity {
        let chain = certificates(certificate).explain(|| "`etcd.client_cert`")?;
        let key = PrivateKey::from_pem(&read(key)?).explain(|| "`etcd.client_key`")?;
        client = Some(ClientCert::new_with_certs(&chain, key));
    }
    Ok(TlsConfig::builder().root_certs(roots).client_cert(client).build())
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>> {
    let mut found = Vec::new();
    for item in tls::parse_pem(&read(path)?) {
        if let PemItem::Certificate(certificate) = item.explain(|| path.display())? {
            found.push(certificate);
        }
    }
    if found.is_empty() {
        bail!("{} holds no certificate", path.display());
    }
    Ok(found)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).explain(|| format!("cannot read {}", path.display()))
}
