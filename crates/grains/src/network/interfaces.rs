//! Network interfaces and their addresses.

use std::io;
use std::net::IpAddr;

use ipnet::IpNet;

use super::netlink::{Row, dump};

#[derive(Clone, Debug)]
pub struct Interface {
    pub index: u32,
    pub name: String,
    pub up: bool,
    pub hardware_address: Option<String>,
    /// What `ip link` shows after `@`: the interface that a VLAN or a tunnel rests on.
    pub parent: Option<String>,
    pub addresses: Vec<Address>,
}

#[derive(Clone, Debug)]
pub struct Address {
    /// The address with the length of its network's prefix.
    pub net: IpNet,
    pub broadcast: Option<IpAddr>,
    pub label: Option<String>,
    pub scope: &'static str,
    /// A further IPv4 address in a network where the interface has one already.
    pub secondary: bool,
}

/// Every interface, in the kernel's order.
pub fn interfaces() -> io::Result<Vec<Interface>> {
    let links = dump::<16>(libc::RTM_GETLINK)?;
    let mut interfaces: Vec<_> = links.iter().filter_map(|link| interface(link, &links)).collect();
    interfaces.sort_by_key(|interface| interface.index);
    for row in dump::<8>(libc::RTM_GETADDR)? {
        let place = interfaces.binary_search_by_key(&row.field(4), |interface| interface.index);
        if let Some(owner) = place.ok().and_then(|place| interfaces.get_mut(place)) {
            owner.addresses.extend(address(&row));
        }
    }
    Ok(interfaces)
}

fn interface(link: &Row<16>, links: &[Row<16>]) -> Option<Interface> {
    let parent = link.number(libc::IFLA_LINK).map(|index| {
        let in_this_namespace = link.bytes(libc::IFLA_LINK_NETNSID).is_none();
        let parent = links.iter().find(|other| in_this_namespace && other.field(4) == index);
        let name = parent.and_then(|parent| parent.text(libc::IFLA_IFNAME));
        name.unwrap_or_else(|| if index == 0 { "NONE".into() } else { format!("if{index}") })
    });
    Some(Interface {
        index: link.field(4),
        name: link.text(libc::IFLA_IFNAME)?,
        up: link.field(8) & libc::IFF_UP as u32 != 0,
        hardware_address: link.link_address(libc::IFLA_ADDRESS),
        parent,
        addresses: Vec::new(),
    })
}

fn address(row: &Row<8>) -> Option<Address> {
    let [_, prefix, flags, scope, ..] = row.fixed;
    let (local, peer) = (row.address(libc::IFA_LOCAL), row.address(libc::IFA_ADDRESS));
    let own = local.or(peer)?;
    // On a point-to-point link the prefix belongs to the peer's address.
    let net = if peer == Some(own) { IpNet::new(own, prefix).ok()? } else { own.into() };
    Some(Address {
        net,
        broadcast: row.address(libc::IFA_BROADCAST),
        label: row.text(libc::IFA_LABEL),
        scope: match scope {
            libc::RT_SCOPE_HOST => "host",
            libc::RT_SCOPE_LINK => "link",
            libc::RT_SCOPE_SITE => "site",
            _ => "global",
        },
        secondary: own.is_ipv4() && u32::from(flags) & libc::IFA_F_SECONDARY != 0,
    })
}
