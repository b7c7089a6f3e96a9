//! Credentials: from the provider, the environment, AWS's files, or the role of this instance.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use brine_config::HttpSettings;
use brine_diagnostic::{Explain, Result, bail};
use brine_files::Url;
use brine_files::http::Request;
use brine_formats::{json, text};
use brine_host::fs::{expanduser, read_if_exists};

use crate::Settings;

const USE_ROLE: &str = "use-instance-role-credentials";
const METADATA_SERVICE: &str = "http://169.254.169.254";
const METADATA_TIMEOUT: Duration = Duration::from_secs(3);
/// AWS hands out a role's new credentials at least five minutes before the old ones expire.
const ROLE_LIFETIME: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Credentials {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
}

pub enum Source {
    Fixed(Credentials),
    Role { service: String, fetched: Mutex<Option<(Instant, Credentials)>> },
}

impl Source {
    pub fn find(settings: &Settings) -> Result<Self> {
        let found = match (settings.text("id")?, settings.text("key")?) {
            (id, key) if [&id, &key].iter().any(|given| given.as_deref() == Some(USE_ROLE)) => None,
            (Some(id), Some(secret)) => {
                Some(Credentials { id, secret, token: settings.text("token")? })
            }
            (None, None) => match from_names(|name| variable(&name.to_uppercase())) {
                None => from_files()?,
                found => found,
            },
            _ => bail!("the provider must have both `id` and `key`, or neither"),
        };
        let service =
            settings.text("metadata_endpoint")?.or(variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"));
        let is_disabled = variable("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|word| word.eq_ignore_ascii_case("true"));
        match found {
            Some(credentials) => Ok(Self::Fixed(credentials)),
            None if is_disabled => bail!(
                "there are no AWS credentials, and AWS_EC2_METADATA_DISABLED rules out a role"
            ),
            None => Ok(Self::Role {
                service: service.unwrap_or(METADATA_SERVICE.into()),
                fetched: Mutex::default(),
            }),
        }
    }

    pub fn current(&self) -> Result<Credentials> {
        match self {
            Self::Fixed(credentials) => Ok(credentials.clone()),
            Self::Role { service, fetched } => {
                let mut fetched = fetched.lock().unwrap_or_else(PoisonError::into_inner);
                if let Some((_, fresh)) =
                    fetched.as_ref().filter(|(when, _)| when.elapsed() < ROLE_LIFETIME)
                {
                    return Ok(fresh.clone());
                }
                let credentials = from_role(service).explain(|| {
                    format!("there are no other AWS credentials, and {service} gives none for an instance role")
                })?;
                *fetched = Some((Instant::now(), credentials.clone()));
                Ok(credentials)
            }
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The environment and the files use the same names.
fn from_names(get: impl Fn(&str) -> Option<String>) -> Option<Credentials> {
    Some(Credentials {
        id: get("aws_access_key_id")?,
        secret: get("aws_secret_access_key")?,
        token: get("aws_session_token"),
    })
}

fn from_files() -> Result<Option<Credentials>> {
    let chosen = variable("AWS_PROFILE");
    let profile = chosen.as_deref().unwrap_or("default");
    let mut entries = BTreeMap::new();
    for (name, usual) in [
        ("AWS_CONFIG_FILE", "~/.aws/config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
    ] {
        let content = read_if_exists(expanduser(variable(name).unwrap_or(usual.into())))?;
        entries.extend(section(&text::decode_lossy(&content.unwrap_or_default()), profile));
    }
    // Going on to other credentials could mean another account.
    let indirect = ["role_arn", "credential_process", "sso_session", "sso_start_url"];
    if let Some(name) = indirect.iter().find(|name| entries.contains_key(**name)) {
        bail!("Brine does not support `{name}`, which the AWS profile `{profile}` uses");
    }
    match from_names(|name| entries.get(name).cloned()) {
        None if chosen.is_some() => bail!("AWS_PROFILE names `{profile}`, which has no keys"),
        found => Ok(found),
    }
}

fn section(text: &str, profile: &str) -> Vec<(String, String)> {
    let mut is_inside = false;
    let mut entries = Vec::new();
    for line in text.lines().map(str::trim) {
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = heading.strip_prefix("profile ").unwrap_or(heading).trim() == profile;
        } else if let Some((name, value)) = line.split_once('=').filter(|_| is_inside) {
            entries.push((name.trim().to_lowercase(), value.trim().to_owned()));
        }
    }
    entries
}

fn from_role(service: &str) -> Result<Credentials> {
    let ask = |method: &str, path: &str, header: Option<(&str, &str)>| -> Result<Option<String>> {
        let url = Url::parse(&format!("{}/latest/{path}", service.trim_end_matches('/')))?;
        let mut request = Request::new(method, url);
        request.headers.extend(header.map(|(name, value)| (name.into(), value.into())));
        request.body = (method == "PUT").then(Vec::new);
        request.timeout = Some(METADATA_TIMEOUT);
        // Never through the proxy, which would answer for its own machine.
        let mut response = request.send(&HttpSettings::default())?;
        let mut text = String::new();
        response.body.read_to_string(&mut text)?;
        Ok(response.is_success().then_some(text))
    };
    // The first version of the service has no sessions.
    let session = ask("PUT", "api/token", Some(("x-aws-ec2-metadata-token-ttl-seconds", "60")))?;
    let session = session.as_deref().map(|token| ("x-aws-ec2-metadata-token", token.trim()));
    let roles = "meta-data/iam/security-credentials/";
    let role = ask("GET", roles, session)?.explain(|| "this machine has no role")?;
    let document = ask("GET", &format!("{roles}{}", role.trim()), session)?;
    let fields = Settings(json::load(&document.explain(|| "it refused")?)?.parse()?);
    Ok(Credentials {
        id: fields.required("AccessKeyId")?,
        secret: fields.required("SecretAccessKey")?,
        token: fields.text("Token")?,
    })
}
