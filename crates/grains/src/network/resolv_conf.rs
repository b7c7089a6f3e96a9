//! The resolver's configuration, in the shape of the `dns` grain.

use std::net::{IpAddr, Ipv4Addr};

use brine_value::{Map, map};
use ipnet::Ipv4Net;

pub fn parse(text: &str) -> Map {
    let (mut servers, mut sortlist, mut search, mut options) = (vec![], vec![], vec![], vec![]);
    let mut domain = "";
    for line in text.lines() {
        let words: Vec<_> =
            line.split_whitespace().take_while(|word| !word.starts_with(['#', ';'])).collect();
        let Some((directive, values)) = words.split_first() else { continue };
        match (directive.to_lowercase().as_str(), values) {
            ("nameserver", [server, ..]) if address(server).is_some() => {
                add_once(&mut servers, *server)
            }
            ("domain", [name, ..]) => domain = name,
            ("search", names) => search = names.to_vec(),
            // Salt keeps only the first option of a line.
            ("options", [option, ..]) => add_once(&mut options, *option),
            ("sortlist", networks) => {
                networks
                    .iter()
                    .filter_map(|text| network(text))
                    .for_each(|net| add_once(&mut sortlist, net));
            }
            _ => {}
        }
    }
    let (v4, v6): (Vec<&str>, Vec<&str>) = servers.iter().partition(|server| !server.contains(':'));
    map! {
        "nameservers" => servers,
        "ip4_nameservers" => v4,
        "ip6_nameservers" => v6,
        "sortlist" => sortlist,
        "domain" => domain,
        "search" => search,
        "options" => options,
    }
}

fn add_once<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

fn address(text: &str) -> Option<IpAddr> {
    text.split('%').next()?.parse().ok()
}

/// `ADDRESS[/MASK]` as `NETWORK/NETMASK`; without a mask, that of the address's class.
fn network(text: &str) -> Option<String> {
    let (address, mask) = text.split_once('/').unwrap_or((text, ""));
    let address: Ipv4Addr = address.parse().ok()?;
    let prefix = match (mask, address.octets()) {
        ("", [0..=127, ..]) => 8,
        ("", [128..=191, ..]) => 16,
        ("", _) => 24,
        _ => mask.parse().ok().or_else(|| ipnet::ipv4_mask_to_prefix(mask.parse().ok()?).ok())?,
    };
    let net = Ipv4Net::new(address, prefix).ok()?;
    Some(format!("{}/{}", net.network(), net.netmask()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_directive() {
        let text = "nameserver ::1\nnameserver 10.0.0.1 # x\nnameserver junk\nsearch a b ;c\noptions ndots:2\nsortlist 130.155.1.0 10.0.0.0/255.255.0.0\n";
        assert_eq!(
            format!("{:?}", parse(text)),
            "{'nameservers': ['::1', '10.0.0.1'], 'ip4_nameservers': ['10.0.0.1'], 'ip6_nameservers': ['::1'], \
             'sortlist': ['130.155.0.0/255.255.0.0', '10.0.0.0/255.255.0.0'], 'domain': '', 'search': ['a', 'b'], \
             'options': ['ndots:2']}"
        );
    }
}
