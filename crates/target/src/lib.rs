//! Matchers that decide whether a target names a minion.

mod compound;
mod inspect;
mod query;

use std::net::IpAddr;

use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_value::{Map, Str, Value, choice};
use ipnet::IpNet;

pub use compound::without_nodegroups;
pub use query::{Comparison, Query};

/// A minion as matchers see it. Each part is asked for only if the target needs it.
pub trait Candidate {
    fn id(&self) -> &str;

    /// One top-level grain.
    fn grain(&self, name: &str) -> Option<Value>;

    fn grains(&self) -> Map;

    fn pillar(&self) -> Map;

    /// An entry of the store that the `data` functions keep.
    fn stored(&self, _key: &str) -> Option<Value> {
        None
    }
}

choice! {
    /// Salt's `tgt_type`.
    pub enum Kind {
        Glob = "glob",
        Pcre = "pcre",
        List = "list",
        Grain = "grain",
        GrainPcre = "grain_pcre",
        Pillar = "pillar",
        PillarPcre = "pillar_pcre",
        PillarExact = "pillar_exact",
        Ipcidr = "ipcidr",
        Nodegroup = "nodegroup",
        Compound = "compound",
        Data = "data",
    }
}

/// A parsed target, to try on any number of minions.
pub enum Target {
    Glob(Str),
    Pcre(Regex),
    List(Vec<Str>),
    Grain(Query),
    Pillar(Query),
    Network(IpNet),
    Stored { key: Str, pattern: Str },
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("`{pattern}` is not a regular expression: {reason}")]
    Regex { pattern: String, reason: String },
    #[error("`{expression}` needs a key and a value, as in `key{delimiter}value`")]
    NoValue { expression: String, delimiter: String },
    #[error("`{0}` is not an IP address or a network")]
    Network(String),
    #[error("no nodegroup is called `{0}`")]
    UnknownNodegroup(String),
    #[error("Brine does not support the matcher in `{0}`")]
    UnsupportedEngine(String),
    #[error("expected {expected}, found {found}")]
    Syntax { expected: &'static str, found: String },
    #[error("the target or its nodegroups nest too deeply, or contain themselves")]
    TooDeep,
}

impl Target {
    /// `delimiter` separates the keys of grain and pillar targets; Salt's default is `:`.
    pub fn parse(
        kind: Kind,
        expression: &Value,
        delimiter: &str,
        nodegroups: &Map,
    ) -> Result<Self, TargetError> {
        let text = expression.to_text();
        let query = |comparison| Query::parse(&text, delimiter, comparison);
        Ok(match kind {
            Kind::Glob => Self::Glob(text.into()),
            Kind::Pcre => Self::Pcre(Regex::new(&text, Flags::NONE).map_err(|problem| {
                TargetError::Regex { pattern: text.to_string(), reason: problem.to_string() }
            })?),
            Kind::List => Self::List(match expression {
                Value::List(ids) => ids.iter().map(|id| id.to_text().into()).collect(),
                _ => text.split(',').map(Str::from).collect(),
            }),
            Kind::Grain => Self::Grain(query(Comparison::Glob)?),
            Kind::GrainPcre => Self::Grain(query(Comparison::Regex)?),
            Kind::Pillar => Self::Pillar(query(Comparison::Glob)?),
            Kind::PillarPcre => Self::Pillar(query(Comparison::Regex)?),
            Kind::PillarExact => Self::Pillar(query(Comparison::Exact)?),
            Kind::Ipcidr => {
                Self::Network(network(&text).ok_or_else(|| TargetError::Network(text.to_string()))?)
            }
            Kind::Nodegroup => compound::parse(vec![format!("N@{text}")], nodegroups)?,
            Kind::Compound => compound::parse(compound::words(expression), nodegroups)?,
            Kind::Data => {
                let (key, pattern) = text.split_once(':').ok_or_else(|| TargetError::NoValue {
                    expression: text.to_string(),
                    delimiter: ":".into(),
                })?;
                Self::Stored { key: key.into(), pattern: pattern.into() }
            }
        })
    }

    pub fn matches(&self, minion: &dyn Candidate) -> bool {
        match self {
            Self::Glob(pattern) => glob::matches(pattern, minion.id()),
            Self::Pcre(regex) => query::starts_with_match(regex, minion.id()),
            Self::List(ids) => ids.iter().any(|id| id == minion.id()),
            Self::Grain(query) => query.matches(&match query.first_key() {
                Some(name) => minion.grain(name).map(|grain| (name, grain)).into_iter().collect(),
                None => minion.grains(),
            }),
            Self::Pillar(query) => query.matches(&minion.pillar()),
            Self::Network(network) => has_address_in(minion, network),
            Self::Stored { key, pattern } => {
                minion.stored(key).is_some_and(|value| stored_matches(&value, pattern))
            }
            Self::Not(target) => !target.matches(minion),
            Self::All(targets) => targets.iter().all(|target| target.matches(minion)),
            Self::Any(targets) => targets.iter().any(|target| target.matches(minion)),
        }
    }
}

/// Like Python, refuses a network that has host bits set.
fn network(text: &str) -> Option<IpNet> {
    let Some((address, size)) = text.split_once('/') else {
        return text.parse::<IpAddr>().ok().map(IpNet::from);
    };
    let address = address.parse().ok()?;
    let network = match size.parse() {
        Ok(prefix) => IpNet::new(address, prefix),
        Err(_) => IpNet::with_netmask(address, size.parse().ok()?),
    };
    network.ok().filter(|network| network.network() == address)
}

fn has_address_in(minion: &dyn Candidate, network: &IpNet) -> bool {
    let grain = minion.grain(if network.addr().is_ipv4() { "ipv4" } else { "ipv6" });
    let is_inside = |address: &Value| {
        address.to_text().parse::<IpAddr>().is_ok_and(|address| network.contains(&address))
    };
    match grain {
        Some(Value::List(addresses)) => addresses.iter().any(is_inside),
        other => other.as_ref().is_some_and(is_inside),
    }
}

fn stored_matches(value: &Value, pattern: &str) -> bool {
    match value {
        Value::Null => false,
        Value::List(items) => items
            .iter()
            .any(|item| glob::matches(&pattern.to_lowercase(), &item.to_text().to_lowercase())),
        Value::Map(entries) => entries.contains_key(pattern),
        _ => glob::matches(pattern, &value.to_text()),
    }
}

#[cfg(test)]
mod tests;
