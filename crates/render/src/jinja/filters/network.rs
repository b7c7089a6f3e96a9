//! Filters on IP and MAC addresses.

use std::net::{IpAddr, Ipv4Addr};

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::ip::{self, Class, IpNet};
use brine_jinja::{Args, Dict, Object};
use brine_value::{BigInt, Value};

use super::{given, text_or};

const MAX_HOSTS: usize = 1 << 20;

/// Which addresses a filter lets through.
struct Selection {
    version: Option<i64>,
    classes: Vec<Class>,
}

/// An address, and its usual spelling, which has a prefix length only if one was written.
struct Address {
    network: IpNet,
    spelling: String,
}

impl Selection {
    fn new(options: &Option<Object>, version: Option<i64>) -> Result<Self> {
        let names = text_or(options, "")?.split(',').map(str::trim).filter(|name| !name.is_empty());
        let classes = names.filter_map(|name| {
            Value::from(name)
                .parse()
                .inspect_err(|_| tracing::warn!("Ignoring the unknown kind of address `{name}`"))
                .ok()
        });
        Ok(Self { version, classes: classes.collect() })
    }

    fn accept(&self, value: &Object) -> Option<Address> {
        let numeric = value
            .as_i64()
            .and_then(|number| u32::try_from(number).ok())
            .map(|bits| Ipv4Addr::from(bits).to_string());
        let text = value.as_str().or(numeric.as_deref())?;
        let network = ip::interface(text)?;
        let version = if network.addr().is_ipv4() { 4 } else { 6 };
        let zone = text.split('/').next()?.trim_start_matches(|c| c != '%');
        let prefix =
            if text.contains('/') { format!("/{}", network.prefix_len()) } else { String::new() };
        let wanted = self.version.is_none_or(|wanted| wanted == version)
            && self.classes.iter().all(|class| class.includes(network.addr()));
        wanted.then(|| Address {
            network,
            spelling: format!("{}{zone}{prefix}", spelled(network.addr())),
        })
    }

    /// Converts one address, or each in a list, where IPv4 comes first. Anything else gives `None`.
    fn convert(
        &self,
        value: &Object,
        convert: impl Fn(Address) -> Result<Object>,
    ) -> Result<Object> {
        match value {
            Object::List(_) | Object::Tuple(_) | Object::Generator(_) => {
                let mut accepted: Vec<_> =
                    value.to_vec()?.iter().filter_map(|item| self.accept(item)).collect();
                accepted.sort_by_key(|address| address.network.addr().is_ipv6());
                accepted.into_iter().map(convert).collect()
            }
            _ => value.as_str().and_then(|_| self.accept(value)).map_or(Ok(Object::None), convert),
        }
    }
}

/// Salt's Python writes an IPv4-mapped address in hexadecimal throughout.
fn spelled(address: IpAddr) -> String {
    match address {
        IpAddr::V6(mapped) if mapped.to_ipv4_mapped().is_some() => {
            let [.., high, low] = mapped.segments();
            format!("::ffff:{high:x}:{low:x}")
        }
        _ => address.to_string(),
    }
}

pub fn is_address(value: &Object, args: Args, version: Option<i64>) -> Result<Object> {
    let [options] = args.optional(["options"])?;
    Ok(Selection::new(&options, version)?.accept(value.defined()?).is_some().into())
}

pub fn addresses(value: &Object, args: Args, version: Option<i64>) -> Result<Object> {
    let [options] = args.optional(["options"])?;
    Selection::new(&options, version)?.convert(value, |address| Ok(address.spelling.into()))
}

/// For these filters a list with no address gives `None`.
fn each_network(
    value: &Object,
    args: Args,
    convert: impl Fn(IpNet) -> Result<Object>,
) -> Result<Object> {
    let [options, version] = args.optional(["options", "version"])?;
    let version = given(version).as_ref().map(Object::expect_int).transpose()?;
    let converted =
        Selection::new(&options, version)?.convert(value, |address| convert(address.network))?;
    Ok(if converted.is_truthy()? { converted } else { Object::None })
}

pub fn ip_host(value: Object, args: Args) -> Result<Object> {
    each_network(&value, args, |network| {
        Ok(format!("{}/{}", spelled(network.addr()), network.prefix_len()).into())
    })
}

pub fn hosts(value: Object, args: Args) -> Result<Object> {
    each_network(&value, args, |network| {
        if ip::hosts(network).nth(MAX_HOSTS).is_some() {
            bail!("the network has more than {MAX_HOSTS} hosts");
        }
        Ok(ip::hosts(network).map(spelled).collect())
    })
}

pub fn size(value: Object, args: Args) -> Result<Object> {
    each_network(&value, args, |network| {
        Ok((BigInt::from(1) << (network.max_prefix_len() - network.prefix_len())).into())
    })
}

pub fn filter_by_networks(value: Object, args: Args) -> Result<Object> {
    let Some(networks) = given(Some(args.one("networks")?)) else { return Ok(value) };
    let parse = |item: &Object| {
        ip::network(item.expect_str()?).explain(|| "expected networks such as 10.0.0.0/8")
    };
    let networks = networks.to_vec()?.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let inside = |addresses: &Object| -> Result<Object> {
        let mut kept = Vec::new();
        for item in addresses.to_vec()? {
            let address = ip::address(item.expect_str()?).explain(|| "expected IP addresses")?;
            kept.extend(
                networks.iter().filter(|network| network.contains(&address)).map(|_| item.clone()),
            );
        }
        Ok(kept.into())
    };
    let Some(interfaces) = value.as_dict() else { return inside(&value) };
    let filtered = interfaces.values().iter().map(inside).collect::<Result<Vec<_>>>()?;
    Dict::from_pairs(interfaces.keys().into_iter().zip(filtered)).map(Object::from)
}

/// Puts IPv6 addresses in brackets.
pub fn ipwrap(value: &Object) -> Result<Object> {
    let wrap =
        |item: &Object| match (Selection { version: Some(6), classes: Vec::new() }).accept(item) {
            Some(Address { spelling, .. }) => match spelling.split_once('/') {
                Some((address, prefix)) => format!("[{address}]/{prefix}").into(),
                None => format!("[{spelling}]").into(),
            },
            None => item.clone(),
        };
    match value {
        Object::List(items) | Object::Tuple(items) => Ok(items.to_vec().iter().map(wrap).collect()),
        _ => Ok(wrap(value)),
    }
}

pub fn mac_to_bytes(value: &Object) -> Result<Object> {
    let digits = value.expect_str()?.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let bytes = hex::decode(digits).ok().filter(|bytes| bytes.len() == 6);
    bytes.map(|bytes| Object::Bytes(bytes.into())).explain(|| "expected a MAC address")
}
