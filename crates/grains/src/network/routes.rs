//! The main routing table and the neighbour table.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::netlink::{Row, dump};

#[derive(Clone, Debug)]
pub struct Route {
    pub destination: IpNet,
    pub gateway: Option<IpAddr>,
    /// The index of the interface; none for a route with several next hops.
    pub interface: Option<u32>,
    pub source: Option<IpAddr>,
    pub metric: u32,
}

impl Route {
    pub fn is_default(&self) -> bool {
        self.destination.prefix_len() == 0
    }
}

/// The unicast routes of the main table, IPv4 first.
pub fn routes() -> io::Result<Vec<Route>> {
    Ok(dump::<12>(libc::RTM_GETROUTE)?.iter().filter_map(route).collect())
}

fn route(row: &Row<12>) -> Option<Route> {
    let [family, prefix, _, _, libc::RT_TABLE_MAIN, _, _, libc::RTN_UNICAST, ..] = row.fixed else {
        return None;
    };
    let everywhere: IpAddr = match i32::from(family) {
        libc::AF_INET => Ipv4Addr::UNSPECIFIED.into(),
        libc::AF_INET6 => Ipv6Addr::UNSPECIFIED.into(),
        _ => return None,
    };
    Some(Route {
        destination: IpNet::new(row.address(libc::RTA_DST).unwrap_or(everywhere), prefix).ok()?,
        gateway: row.address(libc::RTA_GATEWAY),
        interface: row.number(libc::RTA_OIF),
        source: row.address(libc::RTA_PREFSRC),
        metric: row.number(libc::RTA_PRIORITY).unwrap_or(0),
    })
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub address: IpAddr,
    pub hardware_address: String,
}

/// The machines on the local links whose hardware address is known.
pub fn neighbours() -> io::Result<Vec<Neighbour>> {
    let neighbour = |row: &Row<12>| {
        let state = u16::from_ne_bytes([row.fixed[8], row.fixed[9]]);
        let address = row.address(libc::NDA_DST).filter(|_| state & libc::NUD_NOARP == 0)?;
        Some(Neighbour { address, hardware_address: row.link_address(libc::NDA_LLADDR)? })
    };
    Ok(dump::<12>(libc::RTM_GETNEIGH)?.iter().filter_map(neighbour).collect())
}
