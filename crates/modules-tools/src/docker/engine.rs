//! Requests to the Docker Engine API.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use brine_formats::json::{self, DumpOptions};
use brine_function::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::socket;

const PATIENCE: Duration = Duration::from_secs(60);
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'@').remove(b'.').remove(b'-').remove(b'_');

#[derive(Args)]
pub struct Client {
    /// How many seconds the engine may stay silent. By default 60.
    #[arg(keyword)]
    client_timeout: Option<Duration>,
}

impl Client {
    pub fn engine(&self, cx: &Context) -> Result<Engine> {
        let patience = self.client_timeout.filter(|limit| !limit.is_zero()).unwrap_or(PATIENCE);
        Ok(Engine { patience: Some(patience), ..Engine::new(cx)? })
    }
}

#[derive(Clone)]
pub struct Engine {
    socket: PathBuf,
    /// Such as `/v1.43`. Without one, the engine speaks its newest version.
    version: String,
    patience: Option<Duration>,
}

impl Engine {
    pub fn new(cx: &Context) -> Result<Self> {
        let option = |name: &str| -> Result<Option<String>> {
            let value = cx.call("config.option", &Arguments::new().arg(name))?;
            Ok(value.is_truthy().then(|| value.to_string()))
        };
        if option("docker.machine")?.is_some() {
            bail!("Brine does not support the option `docker.machine`");
        }
        let environment = cx.surroundings().environment;
        let url = (option("docker.url")?)
            .or_else(|| environment.get(OsStr::new("DOCKER_HOST"))?.to_str().map(String::from))
            .filter(|url| !url.is_empty())
            .unwrap_or_else(|| "unix:///var/run/docker.sock".to_owned());
        let Some(path) = url.trim_start_matches("http+").strip_prefix("unix:") else {
            bail!(
                "Brine reaches Docker only by a unix:// address, not {}",
                brine_files::redact(&url)
            );
        };
        let version = option("docker.version")?.filter(|version| version != "auto");
        Ok(Self {
            socket: format!("/{}", path.trim_start_matches('/')).into(),
            version: version.map(|version| format!("/v{version}")).unwrap_or_default(),
            patience: Some(PATIENCE),
        })
    }

    pub fn get(&self, path: &str) -> Request<'_> {
        self.request("GET", path)
    }

    pub fn post(&self, path: &str) -> Request<'_> {
        self.request("POST", path)
    }

    pub fn delete(&self, path: &str) -> Request<'_> {
        self.request("DELETE", path)
    }

    fn request(&self, method: &'static str, path: &str) -> Request<'_> {
        Request {
            engine: self,
            method,
            path: path.to_owned(),
            query: Vec::new(),
            header: None,
            body: Body::Json(String::new()),
            patience: self.patience,
        }
    }
}

#[must_use]
pub struct Request<'a> {
    engine: &'a Engine,
    method: &'static str,
    path: String,
    query: Vec<(&'static str, String)>,
    header: Option<(&'static str, String)>,
    body: Body,
    patience: Option<Duration>,
}

enum Body {
    Json(String),
    Tar(File),
}

impl Request<'_> {
    /// Null is left out, and a mapping goes as JSON.
    pub fn query(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        let text = match value.into() {
            Value::Null => return self,
            Value::Str(text) => text.into(),
            other => to_json(&other),
        };
        self.query.push((name, text));
        self
    }

    pub fn header(self, name: &'static str, value: Option<String>) -> Self {
        Self { header: value.map(|value| (name, value)), ..self }
    }

    pub fn json(self, body: Map) -> Self {
        Self { body: Body::Json(to_json(&body.into())), ..self }
    }

    pub fn tar(self, archive: File) -> Self {
        Self { body: Body::Tar(archive), ..self }
    }

    /// For requests that last as long as a container chooses.
    pub fn patiently(self) -> Self {
        Self { patience: None, ..self }
    }

    /// The answer, or null if it is empty.
    pub fn send(self) -> Result<Value> {
        decoded(&self.bytes()?)
    }

    /// `None` if there is no such thing.
    pub fn find(self) -> Result<Option<Value>> {
        match self.exchange()? {
            (404, _) => Ok(None),
            answer => decoded(&accepted(answer)?).map(Some),
        }
    }

    /// The progress of a pull, a load or a build, which reports failure as its last event.
    pub fn events(self) -> Result<Vec<Value>> {
        let bytes = self.bytes()?;
        let lines = bytes.split(|&byte| byte == b'\n');
        let events: Vec<_> = lines.map(decoded).collect::<Result<_>>()?;
        let messages = events
            .iter()
            .flat_map(|event| [event.text("errorDetail.message"), event.text("error")]);
        let failure = messages.rev().find(|message| !message.is_empty());
        match failure {
            Some(message) => bail!("Docker failed: {message}"),
            None => Ok(events),
        }
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        accepted(self.exchange()?)
    }

    fn exchange(self) -> Result<(u16, Vec<u8>)> {
        if self.path.split('/').skip(1).any(|part| matches!(part, "" | "." | "..")) {
            bail!("`{}` holds a name that is not valid", self.path);
        }
        let Engine { socket, version, .. } = self.engine;
        let path = utf8_percent_encode(&self.path, ESCAPED);
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        let mut request = (ureq::http::Request::builder().method(self.method))
            .uri(format!("http://docker{version}{path}?{query}").trim_end_matches('?'));
        if let Some((name, value)) = self.header {
            request = request.header(name, value);
        }
        let agent = socket::agent(socket.clone(), self.patience);
        let response = match self.body {
            Body::Json(_) if self.method != "POST" => agent.run(request.body(())?),
            Body::Json(text) => {
                agent.run(request.header("Content-Type", "application/json").body(text)?)
            }
            Body::Tar(file) => {
                agent.run(request.header("Content-Type", "application/x-tar").body(file)?)
            }
        };
        let silence = || format!("no answer from Docker at {}", socket.display());
        let mut response = response.explain(silence)?;
        let mut body = Vec::new();
        response.body_mut().as_reader().read_to_end(&mut body).explain(silence)?;
        Ok((response.status().as_u16(), body))
    }
}

fn accepted((status, body): (u16, Vec<u8>)) -> Result<Vec<u8>> {
    // 304 says that a container is started or stopped already.
    if matches!(status, 200..300 | 304) {
        return Ok(body);
    }
    match decoded(&body) {
        Ok(answer) => bail!("Docker answered {status}: {}", answer.text("message")),
        Err(_) => bail!("Docker answered {status}: {}", String::from_utf8_lossy(&body).trim()),
    }
}

fn decoded(body: &[u8]) -> Result<Value> {
    match String::from_utf8_lossy(body).trim() {
        "" => Ok(Value::Null),
        text => json::load(text).explain(|| "cannot read Docker's answer"),
    }
}

pub fn to_json(value: &Value) -> String {
    json::dump(value, &DumpOptions::compact())
}

/// Reading the engine's answers, in which a missing field, null and an empty one mean the same.
pub trait Fields {
    /// Follows a dotted path.
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_list().map_or(&[], |list| list)
    }

    fn mapping(&self, path: &str) -> Map {
        self.at(path).as_map().cloned().unwrap_or_default()
    }
}

impl Fields for Value {
    fn at(&self, path: &str) -> &Value {
        static NULL: Value = Value::Null;
        path.split_terminator('.').try_fold(self, |value, key| value.get(key)).unwrap_or(&NULL)
    }
}
