//! The `rest_cherrypy` setting. Each field is the key of the same name.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_value::{Map, OneOrMany};

/// These tune CherryPy itself, and change nothing that a client can rely on.
const NEEDLESS: [&str; 5] =
    ["collect_stats", "debug", "expire_responses", "queue_size", "socket_queue_size"];

#[derive(Args)]
pub struct Settings {
    /// The address to listen on.
    #[arg(default = "0.0.0.0")]
    pub host: String,
    /// The port.
    pub port: u16,
    /// Whether to serve plain HTTP.
    pub disable_ssl: bool,
    /// The certificate.
    pub ssl_crt: Option<PathBuf>,
    /// Its key.
    pub ssl_key: Option<PathBuf>,
    /// Intermediate certificates.
    pub ssl_chain: Option<PathBuf>,
    /// How many requests are worked on at once.
    #[arg(default = 100)]
    thread_pool: usize,
    /// The largest body, in bytes.
    #[arg(default = 1 << 20)]
    pub max_request_body_size: usize,
    /// The only addresses that are served.
    authorized_ips: OneOrMany<String>,
    /// Under `users`, the addresses that each may log in from.
    #[arg(default)]
    api_acl: BTreeMap<String, BTreeMap<String, OneOrMany<String>>>,
    /// A file that gets a line for each request.
    pub log_access_file: Option<PathBuf>,

    /// What every path starts with.
    #[arg(default = "/")]
    pub root_prefix: String,
    /// Whether /login, /logout, /minions and /jobs exist.
    #[arg(default = true)]
    pub enable_sessions: bool,
    /// Where hooks are posted.
    #[arg(default = "/hook")]
    pub webhook_url: String,
    /// Whether anyone may post one.
    pub webhook_disable_auth: bool,
    /// Whether anyone may read /stats.
    pub stats_disable_auth: bool,
    /// A page for browsers.
    pub app: Option<PathBuf>,
    /// Where it is served.
    #[arg(default = "/app")]
    pub app_path: String,
    /// A folder of files for browsers.
    #[arg(name = "static")]
    pub static_folder: Option<PathBuf>,
    /// Where they are served.
    #[arg(default = "/static")]
    pub static_path: String,
    /// The file for /favicon.ico.
    pub favicon: Option<PathBuf>,

    /// Keys that Brine does not know.
    #[arg(extra)]
    unknown: Map,
}

impl Settings {
    pub fn new(config: &Config) -> Result<Self> {
        let Some(mut given) = config.setting::<Map>("rest_cherrypy")? else {
            bail!(
                "salt-api needs the setting `rest_cherrypy`; Brine has no `rest_tornado` or `rest_wsgi`"
            );
        };
        given.retain(|_, value| *value != "");
        let settings = Self::from_map(&given).explain(|| "the setting `rest_cherrypy`")?;
        if settings.api_acl.keys().any(|key| key != "users") {
            bail!("the setting `rest_cherrypy`: `api_acl` takes only `users`");
        }
        Ok(settings)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let ignored = self.unknown.keys().filter(|key| !NEEDLESS.contains(&&*key.to_text()));
        ignored
            .map(|key| format!("`{key}` in `rest_cherrypy` is ignored: Brine does not support it"))
    }

    pub fn thread_pool(&self) -> usize {
        self.thread_pool.clamp(1, 1024)
    }

    pub fn serves(&self, address: IpAddr) -> bool {
        self.authorized_ips.is_empty() || lists(&self.authorized_ips, address)
    }

    pub fn lets_log_in(&self, user: &str, address: IpAddr) -> bool {
        self.api_acl.get("users").is_none_or(|users| {
            users.get(user).or(users.get("*")).is_some_and(|addresses| lists(addresses, address))
        })
    }
}

fn lists(addresses: &[String], address: IpAddr) -> bool {
    addresses.iter().any(|listed| listed == "*" || listed.parse() == Ok(address))
}
