//! Calculating with addresses.

use std::net::IpAddr;

use brine_formats::ip::{self, Class, IpNet};
use brine_function::prelude::*;

pub fn address(text: &str) -> Result<IpAddr> {
    ip::address(text).explain(|| format!("`{text}` is not an IP address"))
}

pub fn network_of(text: &str) -> Result<IpNet> {
    Ok(ip::interface(text)
        .explain(|| format!("`{text}` is not an address with a prefix length or netmask"))?
        .trunc())
}

/// A test for being in `cidr`. As in Salt, nothing is in one that is malformed or has host bits set.
pub fn within(cidr: &str) -> impl Fn(&IpAddr) -> bool + use<> {
    let network = ip::network(cidr);
    if network.is_none() {
        tracing::error!("`{cidr}` is not a network in CIDR notation");
    }
    move |address| network.is_some_and(|network| network.contains(address))
}

/// Tells whether an address, or any of several, is in a network.
#[function]
pub fn ip_in_subnet(
    /// The address or addresses; null is this machine's.
    ip_addr: Value,
    /// The network, such as `10.0.0.0/8`.
    cidr: String,
) -> Result<bool> {
    if ip_addr.is_null() {
        return super::interfaces::in_subnet(cidr);
    }
    let addresses: Result<Vec<_>> =
        ip_addr.parse::<OneOrMany<String>>()?.iter().map(|text| address(text)).collect();
    Ok(addresses?.iter().any(within(&cidr)))
}

/// Returns the network that an address is in, in CIDR notation.
#[function]
pub fn calc_net(
    /// The address, which may have a prefix length.
    ip_addr: String,
    /// The netmask or prefix length.
    netmask: Option<String>,
) -> Result<String> {
    Ok(network_of(&netmask.map_or_else(|| ip_addr.clone(), |mask| format!("{ip_addr}/{mask}")))?
        .to_string())
}

/// Returns a network's `network`, `netmask` and `broadcast` addresses.
#[function]
pub fn convert_cidr(
    /// The network, or an address in it with a prefix length.
    cidr: String,
) -> Result<Map> {
    let network = network_of(&cidr)?;
    let addresses = [network.network(), network.netmask(), network.broadcast()];
    Ok(crate::record("network netmask broadcast", addresses.map(|address| address.to_string())))
}

/// Tells whether an address is not globally reachable.
#[function]
pub fn is_private(
    /// The address.
    ip_addr: String,
) -> Result<bool> {
    Ok(Class::Private.includes(address(&ip_addr)?))
}

/// Tells whether an address is a loopback address.
#[function]
pub fn is_loopback(
    /// The address.
    ip_addr: String,
) -> Result<bool> {
    Ok(Class::Loopback.includes(address(&ip_addr)?))
}

/// Returns the name under which DNS holds an address's PTR record.
#[function]
pub fn reverse_ip(
    /// The address.
    ip_addr: String,
) -> Result<String> {
    Ok(match address(&ip_addr)? {
        IpAddr::V4(address) => {
            address.octets().iter().rev().map(|octet| format!("{octet}.")).collect::<String>()
                + "in-addr.arpa"
        }
        IpAddr::V6(address) => {
            hex::encode(address.octets())
                .chars()
                .rev()
                .flat_map(|digit| [digit, '.'])
                .collect::<String>()
                + "ip6.arpa"
        }
    })
}

/// Returns an IPv4 address in hexadecimal.
#[function]
pub fn iphexval(
    /// The address.
    ip: String,
) -> Result<String> {
    let octets: Result<Vec<u8>, _> = ip.split('.').map(str::parse).collect();
    Ok(hex::encode_upper(octets.ok().explain(|| format!("`{ip}` is not an IPv4 address"))?))
}
