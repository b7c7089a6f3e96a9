//! The addresses of a network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use brine_formats::ip::IpNet;
use brine_function::Module;
use brine_function::prelude::*;

use super::arithmetic::network_of;

pub const MODULE: Module = Module {
    name: "netaddress",
    doc: "The addresses of a network.",
    functions: &[CIDR_BROADCAST, CIDR_NETMASK, LIST_CIDR_IPS, LIST_CIDR_IPS_IPV6],
    states: &[],
};

/// A list has at most two to this power of addresses.
const MAX_HOST_BITS: u8 = 20;

/// Returns every address of a network, the first and the last included.
#[function]
fn list_cidr_ips(
    /// The network, such as `10.0.0.0/28`.
    cidr: String,
) -> Result<Vec<String>> {
    Ok(addresses(&cidr)?.iter().map(IpAddr::to_string).collect())
}

/// Returns every address of a network, with IPv4 addresses mapped to IPv6.
#[function]
fn list_cidr_ips_ipv6(
    /// The network.
    cidr: String,
) -> Result<Vec<String>> {
    let mapped = |address| match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_string(),
        IpAddr::V6(address) => address.to_string(),
    };
    Ok(addresses(&cidr)?.into_iter().map(mapped).collect())
}

/// Returns a network's netmask.
#[function]
fn cidr_netmask(
    /// The network.
    cidr: String,
) -> Result<String> {
    Ok(network_of(&cidr)?.netmask().to_string())
}

/// Returns a network's last address.
#[function]
fn cidr_broadcast(
    /// The network.
    cidr: String,
) -> Result<String> {
    Ok(network_of(&cidr)?.broadcast().to_string())
}

fn addresses(cidr: &str) -> Result<Vec<IpAddr>> {
    let network = network_of(cidr)?;
    if network.max_prefix_len() - network.prefix_len() > MAX_HOST_BITS {
        bail!("{network} has more than {} addresses", 1 << MAX_HOST_BITS);
    }
    Ok(match network {
        IpNet::V4(network) => (network.network().to_bits()..=network.broadcast().to_bits())
            .map(|bits| Ipv4Addr::from_bits(bits).into())
            .collect(),
        IpNet::V6(network) => (network.network().to_bits()..=network.broadcast().to_bits())
            .map(|bits| Ipv6Addr::from_bits(bits).into())
            .collect(),
    })
}
