//! This machine's interfaces and addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use brine_formats::glob;
use brine_formats::ip::{Class, IpNet};
use brine_function::prelude::*;
use brine_grains::network::names::Family;
use brine_grains::network::{self, Address, Interface};
use brine_value::BigInt;

use super::arithmetic::within;

pub fn all() -> Result<Vec<Interface>> {
    network::interfaces().explain(|| "cannot list the network interfaces")
}

/// Returns every interface with its addresses.
#[function]
pub fn interfaces() -> Result<Map> {
    Ok(all()?.iter().map(|interface| (&interface.name, describe(interface))).collect())
}

fn describe(interface: &Interface) -> Map {
    let mut described = map! { "up" => interface.up };
    described.extend(interface.parent.as_ref().map(|parent| ("parent", parent)));
    described.extend(interface.hardware_address.as_ref().map(|address| ("hwaddr", address)));
    for address in &interface.addresses {
        let key = match address.net {
            _ if address.secondary => "secondary",
            IpNet::V4(_) => "inet",
            IpNet::V6(_) => "inet6",
        };
        if let Value::List(addresses) = described.entry(key).or_insert_with(|| List::new().into()) {
            addresses.push(describe_address(address));
        }
    }
    described
}

fn describe_address(address: &Address) -> Map {
    let mut described: Map = address.secondary.then_some(("type", "inet")).into_iter().collect();
    described.insert("address", address.net.addr().to_string());
    described.extend(match address.net {
        IpNet::V4(net) => map! {
            "netmask" => net.netmask().to_string(),
            "broadcast" => address.broadcast.map(|broadcast| broadcast.to_string()),
            "label" => address.label.as_ref(),
        },
        IpNet::V6(net) => {
            map! { "prefixlen" => net.prefix_len().to_string(), "scope" => address.scope }
        }
    });
    described
}

/// Part of an interface's description. For an unknown one Salt returns a sentence, which trees test for.
fn detail(name: &str, path: &str) -> Result<Value> {
    let all = all()?;
    let Some(interface) = all.iter().find(|interface| interface.name == name) else {
        let names: Vec<_> = all.iter().map(|interface| interface.name.as_str()).collect();
        let problem = format!(
            "Interface \"{name}\" not in available interfaces: \"{}\"",
            names.join("\", \"")
        );
        tracing::error!("{problem}");
        return Ok(problem.into());
    };
    Ok(describe(interface).traverse(path, ":").cloned().unwrap_or_else(|| "".into()))
}

/// Returns an interface's hardware address.
#[function(alias = "hwaddr")]
pub fn hw_addr(
    /// The interface's name.
    iface: String,
) -> Result<Value> {
    detail(&iface, "hwaddr")
}

/// Returns an interface's IPv4 addresses with their netmasks.
#[function]
pub fn interface(
    /// The interface's name.
    iface: String,
) -> Result<Value> {
    detail(&iface, "inet")
}

/// Returns an interface's first IPv4 address.
#[function]
pub fn interface_ip(
    /// The interface's name.
    iface: String,
) -> Result<Value> {
    detail(&iface, "inet:0:address")
}

#[derive(Args, Default)]
pub struct Selection {
    /// The interfaces to look at: names or globs, as a list or separated by commas.
    interface: OneOrMany<String>,
    /// Include loopback addresses.
    include_loopback: bool,
}

impl Selection {
    /// Addresses with their prefix lengths.
    fn nets(&self, family: Family) -> Result<Vec<IpNet>> {
        let mut interfaces = all()?;
        let patterns =
            || self.interface.iter().flat_map(|patterns| patterns.split(',')).map(str::trim);
        interfaces.retain(|found| {
            self.interface.is_empty()
                || patterns().any(|pattern| glob::matches(pattern, &found.name))
        });
        let nets =
            interfaces.iter().flat_map(|interface| &interface.addresses).map(|address| address.net);
        Ok(nets
            .filter(|net| {
                Family::of(net.addr()) == family
                    && (self.include_loopback || !net.addr().is_loopback())
            })
            .collect())
    }

    fn addresses(&self, family: Family, cidr: Option<&str>) -> Result<BTreeSet<IpAddr>> {
        let is_inside = cidr.filter(|cidr| !cidr.is_empty()).map(within);
        let addresses = self.nets(family)?.into_iter().map(|net| net.addr());
        Ok(addresses
            .filter(|address| is_inside.as_ref().is_none_or(|is_inside| is_inside(address)))
            .collect())
    }

    fn networks(&self, family: Family, verbose: bool) -> Result<Value> {
        let networks: BTreeSet<IpNet> = self.nets(family)?.iter().map(IpNet::trunc).collect();
        let details = |network: &IpNet| {
            map! {
                "address" => network.network().to_string(),
                "netmask" => network.netmask().to_string(),
                "num_addresses" => BigInt::from(1) << (network.max_prefix_len() - network.prefix_len()),
                "prefixlen" => network.prefix_len(),
            }
        };
        Ok(match verbose {
            true => networks
                .iter()
                .map(|network| (network.to_string(), details(network)))
                .collect::<Map>()
                .into(),
            false => texts(networks).into(),
        })
    }
}

fn texts(items: impl IntoIterator<Item = impl ToString>) -> List {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// Returns this machine's IPv4 addresses, sorted.
#[function(alias = "ipaddrs")]
pub fn ip_addrs(
    #[arg(flatten)] selection: Selection,
    /// Only addresses in this network.
    cidr: Option<String>,
    /// Only `public` or only `private` addresses, unless `cidr` is given.
    #[arg(name = "type")]
    kind: Option<String>,
) -> Result<List> {
    let mut addresses = selection.addresses(Family::V4, cidr.as_deref())?;
    if let (None, Some(kind @ ("public" | "private"))) = (cidr, kind.as_deref()) {
        addresses.retain(|address| Class::Private.includes(*address) == (kind == "private"));
    }
    Ok(texts(addresses))
}

/// Returns this machine's IPv6 addresses, sorted.
#[function(alias = "ipaddrs6")]
pub fn ip_addrs6(
    #[arg(flatten)] selection: Selection,
    /// Only addresses in this network.
    cidr: Option<String>,
) -> Result<List> {
    selection.addresses(Family::V6, cidr.as_deref()).map(texts)
}

/// Returns the IPv4 networks that this machine is in.
#[function]
pub fn ip_networks(
    #[arg(flatten)] selection: Selection,
    /// Return each network's netmask, size and prefix length too.
    verbose: bool,
) -> Result<Value> {
    selection.networks(Family::V4, verbose)
}

/// Returns the IPv6 networks that this machine is in.
#[function]
pub fn ip_networks6(
    #[arg(flatten)] selection: Selection,
    /// Return each network's netmask, size and prefix length too.
    verbose: bool,
) -> Result<Value> {
    selection.networks(Family::V6, verbose)
}

/// Returns the IPv4 networks that this machine is in, loopback aside.
#[function]
pub fn subnets(
    /// The interfaces to look at.
    interfaces: OneOrMany<String>,
) -> Result<Value> {
    Selection { interface: interfaces, include_loopback: false }.networks(Family::V4, false)
}

/// Returns the IPv6 networks that this machine is in, loopback aside.
#[function]
pub fn subnets6() -> Result<Value> {
    Selection::default().networks(Family::V6, false)
}

/// Tells whether this machine has an address in a network, loopback aside.
#[function]
pub fn in_subnet(
    /// The network, such as `10.0.0.0/8`.
    cidr: String,
) -> Result<bool> {
    let family = if cidr.contains(':') { Family::V6 } else { Family::V4 };
    Ok(Selection::default().addresses(family, None)?.iter().any(within(&cidr)))
}

/// Returns the labels of the interfaces with an IPv4 address that starts with some text.
#[function]
pub fn ifacestartswith(
    /// The start of the address, such as `10.0`.
    cidr: String,
) -> Result<List> {
    let addresses = all()?.into_iter().flat_map(|interface| interface.addresses);
    let matching = addresses
        .filter(|address| !address.secondary && address.net.addr().to_string().starts_with(&cidr));
    Ok(matching.filter_map(|address| address.label).collect())
}
