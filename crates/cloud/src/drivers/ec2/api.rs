//! EC2's Query API: signed calls that are retried, and listings that are paged.

use std::collections::BTreeSet;
use std::io::Read;
use std::thread;
use std::time::{Duration, Instant};

use brine_config::HttpSettings;
use brine_diagnostic::{Diagnostic, Explain, Result, bail, error};
use brine_files::Url;
use brine_files::http::Request;
use brine_value::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::credentials::Source;
use super::{signing, xml};
use crate::Settings;

const VERSION: &str = "2016-11-15";
const PAGE_SIZE: u32 = 1000;
const MAX_ATTEMPTS: u32 = 8;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long EC2 may deny knowing an id that it has just given out.
const CONSISTENCY_LIMIT: Duration = Duration::from_secs(300);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Api {
    url: Url,
    region: String,
    credentials: Source,
    http: HttpSettings,
}

/// An action and its parameters.
#[derive(Clone)]
pub struct Call {
    action: &'static str,
    parameters: Vec<(String, String)>,
    names_new_id: bool,
}

/// Why a call failed.
pub struct Failure {
    /// EC2's own code, if it answered.
    pub code: Option<String>,
    pub problem: Diagnostic,
    is_passing: bool,
}

impl Call {
    pub fn new(action: &'static str) -> Self {
        Self { action, parameters: Vec::new(), names_new_id: false }
    }

    /// Spells out lists and maps as `Name.1.Field`, and leaves out what is null.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            Value::List(items) => {
                return (1..).zip(items).fold(self, |call, (n, item): (u32, _)| {
                    call.with(&format!("{name}.{n}"), item)
                });
            }
            Value::Map(fields) => {
                return fields
                    .into_iter()
                    .fold(self, |call, (field, item)| call.with(&format!("{name}.{field}"), item));
            }
            Value::Bool(flag) => self.parameters.push((name.into(), flag.to_string())),
            other => self.parameters.push((name.into(), other.to_text().into())),
        }
        self
    }

    /// Waits for EC2 to know the instance that the call names.
    #[must_use]
    pub fn about_new_instance(self) -> Self {
        Self { names_new_id: true, ..self }
    }

    pub fn body(&self) -> String {
        let escape = |text| utf8_percent_encode(text, ESCAPED);
        let rest = self
            .parameters
            .iter()
            .map(|(name, value)| format!("&{}={}", escape(name), escape(value)));
        format!("Action={}&Version={VERSION}{}", self.action, rest.collect::<String>())
    }
}

impl Api {
    pub fn new(settings: &Settings, http: &HttpSettings) -> Result<Self> {
        let region = settings.text("location")?.unwrap_or("us-east-1".into());
        if !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            bail!("`location` must be the name of a region, such as eu-west-1");
        }
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let domain = settings.text("service_url")?.unwrap_or(domain.into());
        let endpoint = settings.text("endpoint")?.unwrap_or(format!("ec2.{region}.{domain}"));
        let scheme = if endpoint.contains("://") { "" } else { "https://" };
        let mut url =
            Url::parse(&format!("{scheme}{endpoint}")).explain(|| "setting `endpoint`")?;
        if url.path.is_empty() {
            url.path = "/".into();
        }
        Ok(Self { url, region, credentials: Source::find(settings)?, http: http.clone() })
    }

    pub fn call(&self, call: &Call) -> Result<Value> {
        self.try_call(call).map_err(|failure| failure.problem)
    }

    /// Repeating a call never makes a second machine or volume.
    pub fn try_call(&self, call: &Call) -> Result<Value, Failure> {
        let (start, mut attempts) = (Instant::now(), 0);
        loop {
            let failure = match self.attempt(call) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            attempts += 1;
            let is_too_early =
                call.names_new_id && failure.code.as_deref() == Some("InvalidInstanceID.NotFound");
            let retries = if is_too_early {
                start.elapsed() < CONSISTENCY_LIMIT
            } else {
                failure.is_passing && attempts < MAX_ATTEMPTS
            };
            if !retries {
                let tries =
                    if attempts > 1 { format!(", tried {attempts} times") } else { String::new() };
                let problem =
                    failure.problem.context(format!("{} at {}{tries}", call.action, self.url));
                return Err(Failure { problem, ..failure });
            }
            tracing::info!("{} will be tried again: {}", call.action, failure.problem);
            back_off(attempts);
        }
    }

    /// The items of a set, from every page.
    pub fn list(&self, call: &Call, set: &str) -> Result<Vec<Value>> {
        let page_size = if call.action == "DescribeInstanceTypes" { 100 } else { PAGE_SIZE };
        let (mut items, mut seen, mut token) = (Vec::new(), BTreeSet::new(), None);
        loop {
            let page =
                self.call(&call.clone().with("MaxResults", page_size).with("NextToken", token))?;
            if page.get(set).is_none() {
                bail!("{} at {}: the answer has no `{set}`", call.action, self.url);
            }
            items.extend_from_slice(xml::items(&page, set));
            token = xml::text(&page, "nextToken").map(String::from);
            match &token {
                None => return Ok(items),
                Some(token) if !seen.insert(token.clone()) => {
                    bail!("{}: the pages go round in a circle", call.action)
                }
                Some(_) => {}
            }
        }
    }

    fn attempt(&self, call: &Call) -> Result<Value, Failure> {
        let lasting = |problem| Failure { code: None, problem, is_passing: false };
        let passing = |problem| Failure { code: None, problem, is_passing: true };
        let (status, text) =
            self.exchange(&self.request(call).map_err(lasting)?).map_err(passing)?;
        let answer = xml::parse(&text);
        if status == 200 {
            return answer.explain(|| "the answer is not XML").map_err(passing);
        }
        let answer = answer.unwrap_or_default();
        let field = |name| {
            xml::text(&answer, &format!("Errors:Error:{name}"))
                .or(xml::text(&answer, &format!("Error:{name}")))
        };
        let problem = match field("Code") {
            Some(code) => error!("{code}: {}", field("Message").unwrap_or_default()),
            None => error!("the server answered {status}"),
        };
        let is_throttled = matches!(field("Code"), Some("RequestLimitExceeded" | "Throttling"));
        let is_passing = is_throttled || status == 429 || status >= 500;
        Err(Failure { code: field("Code").map(String::from), problem, is_passing })
    }

    fn request(&self, call: &Call) -> Result<Request> {
        let (body, time) =
            (call.body(), jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string());
        Ok(Request {
            headers: signing::headers(
                &self.credentials.current()?,
                &self.region,
                &self.url,
                &body,
                &time,
            )?,
            body: Some(body.into()),
            timeout: Some(REQUEST_TIMEOUT),
            ..Request::new("POST", self.url.clone())
        })
    }

    fn exchange(&self, request: &Request) -> Result<(u16, String)> {
        let mut response = request.send(&self.http)?;
        let mut text = String::new();
        response.body.read_to_string(&mut text)?;
        Ok((response.status, text))
    }
}

/// Longer each time, and at random, so that machines that are made together do not ask together.
pub fn back_off(attempts: u32) {
    let longest = Duration::from_millis(125 << attempts.min(7));
    thread::sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0));
}
