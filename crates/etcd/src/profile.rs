//! The `etcd.*` settings that say how to reach a cluster.

use std::net::Ipv6Addr;
use std::path::PathBuf;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail, did_you_mean};
use brine_value::{FromValue, Map, OneOrMany, Value};

use crate::codec::Codec;

const SETTINGS: [&str; 16] = [
    "etcd.ca",
    "etcd.client_cert",
    "etcd.client_key",
    "etcd.encode_keys",
    "etcd.encode_values",
    "etcd.endpoints",
    "etcd.host",
    "etcd.password",
    "etcd.port",
    "etcd.raw_keys",
    "etcd.raw_values",
    "etcd.require_v2",
    "etcd.timeout",
    "etcd.unicode_errors",
    "etcd.username",
    "etcd.watch",
];

#[derive(Clone, PartialEq, Eq)]
pub struct Profile {
    /// Whether a master should follow changes.
    pub watch: bool,
    /// Each member's `scheme://host:port`.
    pub(crate) endpoints: Vec<String>,
    /// `None` is to be detected.
    pub(crate) api: Option<Api>,
    pub(crate) login: Option<(String, String)>,
    pub(crate) ca: Option<PathBuf>,
    /// The client's certificate and its key.
    pub(crate) identity: Option<(PathBuf, PathBuf)>,
    /// How long one member may stay silent.
    pub(crate) timeout: Duration,
    pub(crate) codec: Codec,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Api {
    V2,
    V3,
}

impl Profile {
    /// Reads the `etcd.*` keys of `settings`, and leaves the others alone.
    pub fn from_settings(settings: &Map) -> Result<Self> {
        refuse_unsupported(settings)?;
        let ca: Option<PathBuf> = setting(settings, "etcd.ca")?;
        let identity = both(settings, "etcd.client_cert", "etcd.client_key")?
            .map(|(certificate, key)| (certificate.into(), key.into()));
        let api = setting(settings, "etcd.require_v2")?
            .map(|v2: bool| if v2 { Api::V2 } else { Api::V3 });
        let seconds = setting(settings, "etcd.timeout")?.unwrap_or(3.0);
        if !(0.001..=3600.0).contains(&seconds) {
            bail!("`etcd.timeout` must be above 0 and at most 3600 seconds");
        }
        let is_raw = setting(settings, "etcd.raw_values")?.unwrap_or(false);
        Ok(Self {
            watch: setting(settings, "etcd.watch")?.unwrap_or(false),
            endpoints: endpoints(settings, ca.is_some() || identity.is_some())?,
            api,
            login: both(settings, "etcd.username", "etcd.password")?,
            ca,
            identity,
            timeout: Duration::from_secs_f64(seconds),
            codec: Codec::choose(setting(settings, "etcd.encode_values")?, is_raw, api)?,
        })
    }
}

fn setting<T: FromValue>(settings: &Map, name: &str) -> Result<Option<T>> {
    let written = settings.get(name).filter(|value| !value.is_null() && **value != "");
    written.map(Value::parse).transpose().explain(|| format!("`{name}`"))
}

fn both(settings: &Map, first: &str, second: &str) -> Result<Option<(String, String)>> {
    let read = |name| setting::<Value>(settings, name);
    match (read(first)?, read(second)?) {
        (Some(first), Some(second)) => Ok(Some((first.to_string(), second.to_string()))),
        (None, None) => Ok(None),
        _ => bail!("`{first}` and `{second}` go together"),
    }
}

fn refuse_unsupported(settings: &Map) -> Result<()> {
    let mut names = settings.keys().filter_map(Value::as_str);
    if let Some(name) = names.find(|name| name.starts_with("etcd.") && !SETTINGS.contains(name)) {
        bail!("unknown setting `{name}`{}", did_you_mean(name, SETTINGS));
    }
    for name in ["etcd.encode_keys", "etcd.raw_keys"] {
        if settings.get(name).is_some_and(Value::is_truthy) {
            bail!("Brine does not support `{name}`");
        }
    }
    if settings.get_str("etcd.unicode_errors").is_some_and(|mode| mode != "surrogateescape") {
        bail!(
            "Brine does not support `etcd.unicode_errors`: a value that is not UTF-8 stays bytes"
        );
    }
    Ok(())
}

fn endpoints(settings: &Map, needs_tls: bool) -> Result<Vec<String>> {
    let port = setting::<Value>(settings, "etcd.port")?.map(|port| port.to_text().parse());
    let port = port.transpose().explain(|| "`etcd.port`")?.unwrap_or(2379);
    let written = match (setting(settings, "etcd.endpoints")?, setting(settings, "etcd.host")?) {
        (Some(_), Some(_)) => bail!("set either `etcd.endpoints` or `etcd.host`"),
        (Some(OneOrMany::<String>(hosts)), None) | (None, Some(OneOrMany(hosts))) => hosts,
        (None, None) => vec!["127.0.0.1".into()],
    };
    if written.is_empty() {
        bail!("the list of etcd's members is empty");
    }
    let hosts = written.iter().flat_map(|hosts| hosts.split(','));
    hosts.map(|host| endpoint(host.trim(), port, needs_tls)).collect()
}

/// Reads `HOST`, `HOST:PORT` or a URL.
fn endpoint(written: &str, port: u16, needs_tls: bool) -> Result<String> {
    if written.contains('@') {
        bail!("a login belongs in `etcd.username` and `etcd.password`, not in an address");
    }
    let usual = if needs_tls { "https" } else { "http" };
    let (scheme, address) = written.split_once("://").unwrap_or((usual, written));
    if scheme != "https" && scheme != usual {
        bail!("`{written}` must start with {usual}://");
    }
    let address = address.trim_end_matches('/');
    if address.parse::<Ipv6Addr>().is_ok() {
        return Ok(format!("{scheme}://[{address}]:{port}"));
    }
    let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
        Some((host, own)) => (host, own.parse().ok()),
        None => (address, Some(port)),
    };
    match port.filter(|_| !host.is_empty() && !host.contains(['/', ' ', '?', '#'])) {
        Some(port) => Ok(format!("{scheme}://{host}:{port}")),
        None => bail!("`{written}` is not HOST, HOST:PORT or a URL without a path"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(yaml: &str) -> Result<Vec<String>> {
        let settings = brine_formats::yaml::load(yaml).unwrap().parse().unwrap();
        Profile::from_settings(&settings).map(|profile| profile.endpoints)
    }

    #[test]
    fn members_are_written_in_several_ways() {
        assert_eq!(read("{}").unwrap(), ["http://127.0.0.1:2379"]);
        assert_eq!(
            read("{etcd.host: ['a, b:1', '::1', 'https://[::1]:2/'], etcd.port: '9'}").unwrap(),
            ["http://a:9", "http://b:1", "http://[::1]:9", "https://[::1]:2"]
        );
    }

    #[test]
    fn half_a_setting_never_means_less_security() {
        for yaml in [
            "{etcd.ca: c, etcd.client_cert: x}",
            "{etcd.ca: c, etcd.host: 'http://a'}",
            "etcd.username: ann",
            "etcd.hots: a",
        ] {
            assert!(read(yaml).is_err(), "{yaml}");
        }
    }
}
