//! The settings that name a cluster's database.

use std::fmt;
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_value::Value;
use brine_wire::tls::Tls;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

const SETTING: &str = "cluster_database";
const TLS_SETTING: &str = "cluster_database_ssl";

/// Shown without its password.
#[derive(Clone)]
pub struct Address {
    pub(super) options: tokio_postgres::Config,
    tls: Option<Value>,
}

impl Address {
    pub fn configured(config: &Config) -> Result<Option<Self>> {
        let tls = config.raw.get(TLS_SETTING).filter(|tls| tls.is_truthy()).cloned();
        let Some(url) = config.private.get(SETTING).filter(|url| url.is_truthy()) else {
            return match tls {
                Some(_) => bail!("the setting `{TLS_SETTING}` needs `{SETTING}`"),
                None => Ok(None),
            };
        };
        let mut options = parse(url).explain(|| format!("the setting `{SETTING}`"))?;
        if tls.is_some() {
            if options.get_ssl_mode() == SslMode::Disable {
                bail!("the setting `{SETTING}` turns off the TLS that `{TLS_SETTING}` asks for");
            }
            options.ssl_mode(SslMode::Require);
        }
        // A database that is cut off must be noticed in seconds, whatever the kernel's defaults.
        let connect_timeout = options.get_connect_timeout().copied();
        options
            .connect_timeout(connect_timeout.unwrap_or(Duration::from_secs(3)))
            .tcp_user_timeout(Duration::from_secs(8))
            .keepalives_idle(Duration::from_secs(4))
            .keepalives_interval(Duration::from_secs(2))
            .target_session_attrs(TargetSessionAttrs::ReadWrite);
        if options.get_application_name().is_none() {
            options.application_name(format!("brine {}", config.id));
        }
        Ok(Some(Self { options, tls }))
    }

    /// Without the setting, TLS is used if the server offers it, and its certificate is not checked.
    pub(super) fn tls(&self) -> Result<MakeRustlsConnect> {
        let make = || {
            let tls = Tls::from_setting(Some(self.tls.as_ref().unwrap_or(&Value::Bool(true))))?;
            Ok::<_, brine_diagnostic::Diagnostic>(
                (*tls.explain(|| "it is empty")?.client()?).clone(),
            )
        };
        make().map(MakeRustlsConnect::new).explain(|| format!("the setting `{TLS_SETTING}`"))
    }
}

fn parse(url: &Value) -> Result<tokio_postgres::Config> {
    const FORM: &str = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE";
    let is_url = |text: &&str| text.starts_with("postgresql://") || text.starts_with("postgres://");
    let url = url.as_str().filter(is_url).explain(|| format!("it must have the form {FORM}"))?;
    let options: tokio_postgres::Config =
        url.parse().map_err(|problem| super::link::failure(problem).problem)?;
    if options.get_hosts().is_empty() && options.get_hostaddrs().is_empty() {
        bail!("it names no host; the form is {FORM}");
    }
    Ok(options)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = &self.options;
        let host = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let hosts: Vec<_> = options.get_hosts().iter().map(host).collect();
        let name = options.get_dbname().or(options.get_user()).unwrap_or_default();
        write!(f, "`{name}` on {}", hosts.join(" or "))
    }
}
