//! The addresses of a target at which a port is open.

use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use brine_config::Config;
use brine_function::prelude::*;
use ipnet::IpNet;

const MOST_ADDRESSES: usize = 1 << 16;

/// `expression` is addresses and networks, with commas between.
pub fn entries(config: &Config, expression: &str) -> Result<Map> {
    let ports = config
        .setting::<OneOrMany<String>>("ssh_scan_ports")?
        .map_or("22".into(), |all| all.join(","));
    let ports: Vec<u16> = ports
        .split(',')
        .map(|port| port.trim().parse())
        .collect::<Result<_, _>>()
        .explain(|| "`ssh_scan_ports`")?;
    let patience = config.setting("ssh_scan_timeout")?.unwrap_or(Duration::from_millis(10));
    let mut addresses = Vec::new();
    for part in expression.split(',').map(str::trim) {
        let network =
            part.parse::<IpNet>().ok().or_else(|| part.parse::<IpAddr>().ok().map(IpNet::from));
        let network = network
            .explain(|| format!("the scan roster needs an address or a network, not `{part}`"))?;
        addresses.extend(network.hosts().take(MOST_ADDRESSES + 1));
        if addresses.len() > MOST_ADDRESSES {
            bail!("a scan can cover at most {MOST_ADDRESSES} addresses");
        }
    }
    let entry = |address: IpAddr| {
        let is_open = |port: &&u16| {
            TcpStream::connect_timeout(&SocketAddr::new(address, **port), patience).is_ok()
        };
        // As in Salt, the last open port is used.
        let port = ports.iter().rfind(is_open)?;
        Some((address.to_string(), map! { "host" => address.to_string(), "port" => *port }))
    };
    Ok(addresses.into_iter().filter_map(entry).collect())
}
