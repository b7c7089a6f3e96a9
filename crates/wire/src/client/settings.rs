//! The minion's settings that concern one master.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_host::digest::Algorithm;
use brine_names::MinionId;
use brine_value::Map;

use crate::PROTOCOL;
use crate::crypto::{Encryption, Signing};
use crate::framing::{Limits, Transport};
use crate::tls::Tls;

#[derive(Clone)]
pub struct Settings {
    pub host: String,
    /// The values of the grains that `autosign_grains` names. The caller fills this in.
    pub autosign_grains: Map,
    pub(super) tls: Option<Arc<rustls::ClientConfig>>,
    named: Named,
}

/// Each field is the setting of the same name.
#[derive(Args, Clone)]
pub struct Named {
    /// The minion's id.
    pub id: MinionId,
    /// The folder of its keys.
    pub pki_dir: PathBuf,
    /// The size of a new key.
    #[arg(default = 2048)]
    pub keysize: u16,
    /// Where the master answers requests.
    #[arg(default = 4506)]
    pub master_port: u16,
    /// Where it publishes, if not where it says.
    #[arg(default = 4505)]
    pub publish_port: u16,
    /// The framing.
    #[arg(default)]
    pub transport: Transport,
    /// Whether to prefer the master's IPv6 addresses.
    pub ipv6: bool,
    /// How keys are wrapped.
    #[arg(default)]
    pub encryption_algorithm: Encryption,
    /// How messages are signed.
    #[arg(default)]
    pub signing_algorithm: Signing,
    /// The fingerprint that the master's key must have.
    #[arg(default)]
    pub master_finger: String,
    /// The hash of that fingerprint.
    #[arg(default = Algorithm::Sha256)]
    pub hash_type: Algorithm,
    /// Whether a master's key is trusted for being signed by the signing key.
    pub verify_master_pubkey_sign: bool,
    /// Whether that is checked even for the key that is pinned.
    pub always_verify_signature: bool,
    /// The signing key's name in `pki_dir`.
    #[arg(default = "master_sign")]
    pub master_sign_key_name: String,
    /// Whether any master's key is trusted.
    pub open_mode: bool,
    /// Whether a publish without a signature is dropped. A wrong signature always is.
    pub sign_pub_messages: bool,
    /// Whether requests are signed.
    pub minion_sign_messages: bool,
    /// The oldest protocol that a master may speak.
    #[arg(default = PROTOCOL)]
    pub minimum_auth_version: u32,
    /// How long a connection or a sign-in may take.
    #[arg(default = Duration::from_secs(5))]
    pub auth_timeout: Duration,
    /// How long any other request may take.
    #[arg(default = Duration::from_secs(60))]
    pub request_channel_timeout: Duration,
    /// The largest message, in bytes.
    #[arg(default = Limits::DEFAULT_BYTES)]
    pub max_message_size: usize,
}

impl Settings {
    /// `master` is `HOST`, `HOST:PORT` or `[IPV6]:PORT`; `config` is the minion's configuration.
    pub fn new(master: &str, config: &Map) -> Result<Self> {
        let mut named = Named::from_map(config).explain(|| "the minion's configuration")?;
        let (host, port) = split_port(master)
            .explain(|| format!("the master `{master}` is not HOST or HOST:PORT"))?;
        named.master_port = port.unwrap_or(named.master_port);
        let tls = Tls::from_setting(config.get("ssl"))?.map(|tls| tls.client()).transpose()?;
        if tls.is_some() && named.transport != Transport::Tcp {
            bail!("the setting `ssl` needs `transport: tcp`");
        }
        Ok(Self { host: host.to_owned(), autosign_grains: Map::new(), tls, named })
    }
}

impl std::ops::Deref for Settings {
    type Target = Named;

    fn deref(&self) -> &Named {
        &self.named
    }
}

fn split_port(master: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match master.strip_prefix('[') {
        Some(bracketed) => {
            bracketed.split_once(']').map(|(host, rest)| (host, rest.strip_prefix(':')))?
        }
        None => master
            .split_once(':')
            .filter(|(_, port)| !port.contains(':'))
            .map_or((master, None), |(host, port)| (host, Some(port))),
    };
    Some((host, port.map(str::parse).transpose().ok()?)).filter(|_| !host.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_told_from_an_ipv6_address() {
        assert_eq!(split_port("salt:14506"), Some(("salt", Some(14506))));
        assert_eq!(split_port("fd00::1"), Some(("fd00::1", None)));
        assert_eq!(split_port("[fd00::1]:80"), Some(("fd00::1", Some(80))));
        assert_eq!(split_port("salt:http"), None);
    }
}
