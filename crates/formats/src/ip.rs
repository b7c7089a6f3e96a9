//! IP addresses and networks, read and classified as Python's `ipaddress` does.

use std::net::IpAddr;

use brine_value::choice;
pub use ipnet::IpNet;

/// `ip_address`. The zone of `fe80::1%eth0` is dropped.
pub fn address(text: &str) -> Option<IpAddr> {
    match text.split_once('%') {
        Some((address, zone)) if !zone.is_empty() && !zone.contains(['%', '/']) => {
            address.parse().ok().map(IpAddr::V6)
        }
        _ => text.parse().ok(),
    }
}

/// `ip_interface`: an address, with a prefix length, a netmask or a host mask if it has one.
pub fn interface(text: &str) -> Option<IpNet> {
    let Some((host, mask)) = text.split_once('/') else { return address(text).map(IpNet::from) };
    let host = address(host)?;
    if mask.bytes().all(|byte| byte.is_ascii_digit()) {
        return IpNet::new(host, mask.parse().ok()?).ok();
    }
    let mask: std::net::Ipv4Addr = mask.parse().ok().filter(|_| host.is_ipv4())?;
    [mask, !mask].into_iter().find_map(|mask| IpNet::with_netmask(host, mask.into()).ok())
}

/// `ip_network`, which refuses host bits.
pub fn network(text: &str) -> Option<IpNet> {
    interface(text).filter(|network| *network == network.trunc())
}

/// `hosts()`: the addresses that machines in the network may have.
pub fn hosts(network: IpNet) -> impl Iterator<Item = IpAddr> {
    let has_router_anycast = matches!(network, IpNet::V6(network) if network.prefix_len() < 127);
    network.hosts().skip(has_router_anycast.into())
}

choice! {
    pub enum Class {
        Global = "global" | "public",
        LinkLocal = "link-local" | "linklocal" | "ll" | "link_local",
        Loopback = "loopback" | "lo",
        Multicast = "multicast",
        Private = "private",
        Reserved = "reserved",
        SiteLocal = "site-local" | "sl" | "site_local",
        Unspecified = "unspecified",
    }
}

/// What IANA lists as not globally reachable, and the exceptions inside those.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
    192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const NOT_PRIVATE: &str = "192.0.0.9/32 192.0.0.10/32 \
    2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";
const RESERVED: &str =
    "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";

impl Class {
    pub fn includes(self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let within = |networks: &str| {
            networks.split(' ').filter_map(interface).any(|network| network.contains(&address))
        };
        match self {
            Self::Global => !Self::Private.includes(address),
            Self::LinkLocal => within("169.254.0.0/16 fe80::/10"),
            Self::Loopback => address.is_loopback(),
            Self::Multicast => address.is_multicast(),
            Self::Private => within(PRIVATE) && !within(NOT_PRIVATE),
            Self::Reserved => within(RESERVED),
            Self::SiteLocal => within("fec0::/10"),
            Self::Unspecified => address.is_unspecified(),
        }
    }
}
