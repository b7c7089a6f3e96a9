//! Requests, responses and failures, as the routes see them.

use std::convert::Infallible;
use std::fmt::Display;
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use brine_diagnostic::Diagnostic;
use brine_formats::{json, yaml};
use brine_value::{Value, map};
use hyper::body::{Bytes, Frame, SizeHint};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, StatusCode};
use tokio::sync::mpsc;

pub type Answer<T = Response> = Result<T, Failure>;

pub struct Request {
    pub method: Method,
    /// Still percent-encoded.
    pub path: String,
    pub has_query: bool,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub address: IpAddr,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A browser adds the cookie by itself, so it counts only when the page is this server's own.
    pub fn token(&self) -> Option<&str> {
        let is_own_page = self.header("origin").is_none_or(|origin| {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == self.header("host"))
        });
        let cookie = || {
            let cookies = self.header("cookie").filter(|_| is_own_page)?;
            cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix("session_id="))
        };
        self.header("x-auth-token").filter(|token| !token.is_empty()).or_else(cookie)
    }

    /// The media types of `Accept`, the most wanted first.
    pub fn accepted(&self) -> Vec<&str> {
        let entries = self.header("accept").filter(|list| !list.is_empty()).unwrap_or("*/*");
        let mut ranked: Vec<_> = entries.split(',').map(with_quality).collect();
        ranked.retain(|(_, quality)| *quality > 0.0);
        ranked.sort_by(|(left, of_left), (right, of_right)| {
            of_right.total_cmp(of_left).then(left.contains('*').cmp(&right.contains('*')))
        });
        ranked.into_iter().map(|(media, _)| media).collect()
    }

    pub fn format(&self) -> Answer<Format> {
        let format = self.accepted().into_iter().find_map(|media| match media {
            "application/json" | "application/*" | "*/*" => Some(Format::Json),
            "application/x-yaml" => Some(Format::Yaml),
            _ => None,
        });
        format.ok_or_else(|| {
            Failure::new(
                StatusCode::NOT_ACCEPTABLE,
                "answers are application/json or application/x-yaml",
            )
        })
    }
}

fn with_quality(entry: &str) -> (&str, f32) {
    let mut parts = entry.split(';').map(str::trim);
    let media = parts.next().unwrap_or_default();
    (media, parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0))
}

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn respond(self, value: impl Into<Value>) -> Response {
        let value = value.into();
        let (media, text) = match self {
            Self::Json => ("application/json", json::dump(&value, &json::DumpOptions::default())),
            Self::Yaml => ("application/x-yaml", yaml::dump(&value, &yaml::DumpOptions::block())),
        };
        Response::whole(media, text).header("cache-control", "private, no-store")
    }
}

pub struct Response(pub hyper::Response<Body>);

impl Response {
    pub fn whole(media: &str, content: impl Into<Bytes>) -> Self {
        Self(hyper::Response::new(Body::Whole(content.into()))).header("content-type", media)
    }

    pub fn streamed(media: &str, pieces: mpsc::Receiver<Bytes>) -> Self {
        Self(hyper::Response::new(Body::Streamed(pieces))).header("content-type", media)
    }

    #[must_use]
    pub fn status(mut self, status: StatusCode) -> Self {
        *self.0.status_mut() = status;
        self
    }

    /// A value that no header can hold is left out.
    #[must_use]
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.0.headers_mut().insert(header::HeaderName::from_static(name), value);
        }
        self
    }
}

pub enum Body {
    Whole(Bytes),
    Streamed(mpsc::Receiver<Bytes>),
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = match self.get_mut() {
            Self::Whole(bytes) => {
                Poll::Ready(Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty()))
            }
            Self::Streamed(pieces) => pieces.poll_recv(task),
        };
        piece.map(|piece| piece.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Streamed(_) => SizeHint::default(),
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
    /// How long the answer is held back. No thread waits for it.
    pub delay: Duration,
    pub header: Option<(&'static str, String)>,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), delay: Duration::ZERO, header: None }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unauthorized(message: impl Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is nothing at this path")
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn into_response(self, format: Format) -> Response {
        let body = map! { "status" => i64::from(self.status.as_u16()), "return" => self.message };
        let response = format.respond(body).status(self.status);
        match self.header {
            Some((name, value)) => response.header(name, &value),
            None => response,
        }
    }
}

/// The cause may name this machine's files, so it goes to the log alone.
impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        tracing::error!("A request failed: {problem}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the request failed; salt-api's log says why")
    }
}
