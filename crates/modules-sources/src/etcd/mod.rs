//! Reading and writing etcd. A missing key is None; an outage or a refusal is an error.

mod functions;
mod states;

use std::sync::Arc;

use brine_etcd::{Profile, Store};
use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "etcd",
    doc: "Keys in an etcd cluster.",
    functions: &[
        functions::GET,
        functions::LS,
        functions::RM,
        functions::SET,
        functions::TREE,
        functions::UPDATE,
        functions::WATCH,
    ],
    states: &[states::DIRECTORY, states::RM, states::SET, states::WAIT_RM, states::WAIT_SET],
};

/// Settings that go over those of the profile.
#[derive(Args)]
pub struct Connection {
    /// One member, or several.
    #[arg(keyword)]
    host: Option<Value>,
    /// Their port.
    #[arg(keyword)]
    port: Option<Value>,
    /// The user to log in as.
    #[arg(keyword)]
    username: Option<Value>,
    /// That user's password.
    #[arg(keyword)]
    password: Option<Value>,
    /// The file of certificates to trust. It turns TLS on.
    #[arg(keyword)]
    ca: Option<Value>,
    /// The file of the client's key.
    #[arg(keyword)]
    client_key: Option<Value>,
    /// The file of the client's certificate.
    #[arg(keyword)]
    client_cert: Option<Value>,
    /// Whether values are msgpack (v3).
    #[arg(keyword)]
    encode_values: Option<Value>,
    /// Whether values are read as bytes (v3).
    #[arg(keyword)]
    raw_values: Option<Value>,
    /// Not supported.
    #[arg(keyword)]
    encode_keys: Option<Value>,
    /// Not supported.
    #[arg(keyword)]
    raw_keys: Option<Value>,
}

impl Connection {
    fn open(&self, cx: &Context, profile: Option<&str>) -> Result<Arc<dyn Store>> {
        let mut settings = match profile {
            Some(name) => named_profile(cx, name)?,
            None => top_level_settings(cx),
        };
        if self.host.is_some() {
            settings.remove("etcd.endpoints");
        }
        let given = [
            ("etcd.host", &self.host),
            ("etcd.port", &self.port),
            ("etcd.username", &self.username),
            ("etcd.password", &self.password),
            ("etcd.ca", &self.ca),
            ("etcd.client_key", &self.client_key),
            ("etcd.client_cert", &self.client_cert),
            ("etcd.encode_values", &self.encode_values),
            ("etcd.raw_values", &self.raw_values),
            ("etcd.encode_keys", &self.encode_keys),
            ("etcd.raw_keys", &self.raw_keys),
        ];
        settings
            .extend(given.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
        brine_etcd::connect(&Profile::from_settings(&settings)?)
    }
}

fn named_profile(cx: &Context, name: &str) -> Result<Map> {
    let in_pillar = || {
        let pillar = &cx.pillar().data;
        pillar.get(name).or_else(|| pillar.get("master")?.get(name)).cloned()
    };
    match cx.config().raw.get(name).cloned().or_else(in_pillar) {
        Some(Value::Map(settings)) => Ok(settings),
        _ => bail!("neither the configuration nor the pillar has an etcd profile `{name}`"),
    }
}

fn top_level_settings(cx: &Context) -> Map {
    let pillar = &cx.pillar().data;
    let of_master = pillar.get("master").and_then(Value::as_map);
    let all = of_master.into_iter().chain([pillar, &cx.config().raw]).flatten();
    all.filter(|(name, _)| name.as_str().is_some_and(|name| name.starts_with("etcd."))).collect()
}
