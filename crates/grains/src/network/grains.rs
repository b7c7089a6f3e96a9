//! The grains about the network.

use std::collections::BTreeSet;
use std::net::IpAddr;

use brine_value::{List, Map, Value, map};

use super::names::{self, Family};
use super::{Interface, resolv_conf};
use crate::{Machine, probe};

pub fn addresses(_: &Machine) -> Map {
    let interfaces = super::interfaces().unwrap_or_else(|problem| {
        tracing::warn!("Cannot list the network interfaces: {problem}");
        Vec::new()
    });
    let by_interface = |family| -> Map {
        interfaces
            .iter()
            .map(|interface| (&interface.name, texts(addresses_on(interface, family))))
            .collect()
    };
    let sorted = |family| {
        let all = interfaces.iter().flat_map(|interface| addresses_on(interface, Some(family)));
        texts(all.collect::<BTreeSet<_>>())
    };
    let hardware = interfaces
        .iter()
        .filter_map(|interface| Some((&interface.name, interface.hardware_address.as_ref()?)));
    map! {
        "hwaddr_interfaces" => hardware.collect::<Map>(),
        "ip_interfaces" => by_interface(None),
        "ip4_interfaces" => by_interface(Some(Family::V4)),
        "ip6_interfaces" => by_interface(Some(Family::V6)),
        "ipv4" => sorted(Family::V4),
        "ipv6" => sorted(Family::V6),
    }
}

/// Secondary addresses come last.
fn addresses_on(interface: &Interface, family: Option<Family>) -> Vec<IpAddr> {
    let mut addresses: Vec<_> = interface.addresses.iter().collect();
    addresses.sort_by_key(|address| address.secondary);
    let addresses = addresses.into_iter().map(|address| address.net.addr());
    addresses.filter(|address| family.is_none_or(|family| family == Family::of(*address))).collect()
}

fn texts(addresses: impl IntoIterator<Item = IpAddr>) -> List {
    addresses.into_iter().map(|address| address.to_string()).collect()
}

/// Each family's default gateway; true for a default route without one, and false for no default route.
pub fn gateways(_: &Machine) -> Map {
    let routes = super::routes().unwrap_or_default();
    let defaults = || routes.iter().filter(|route| route.is_default());
    let gateway =
        |family| match defaults().find(|route| Family::of(route.destination.addr()) == family) {
            Some(route) => {
                route.gateway.map_or(Value::Bool(true), |gateway| gateway.to_string().into())
            }
            None => Value::Bool(false),
        };
    map! { "ip_gw" => defaults().next().is_some(), "ip4_gw" => gateway(Family::V4), "ip6_gw" => gateway(Family::V6) }
}

pub fn resolver(_: &Machine) -> Map {
    let text =
        ["/run/systemd/resolve/resolv.conf", "/etc/resolv.conf"].into_iter().find_map(probe::read);
    text.map(|text| ("dns", resolv_conf::parse(&text))).into_iter().collect()
}

pub fn host_names(_: &Machine) -> Map {
    let fqdn = names::qualified_host_name();
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    map! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

pub fn fqdn_ip4(machine: &Machine) -> Map {
    map! { "fqdn_ip4" => fqdn_addresses(machine, "ipv4", Family::V4) }
}

pub fn fqdn_ip6(machine: &Machine) -> Map {
    map! { "fqdn_ip6" => fqdn_addresses(machine, "ipv6", Family::V6) }
}

fn fqdn_addresses(machine: &Machine, own_addresses: &str, family: Family) -> List {
    if !machine.built_in(own_addresses).is_some_and(|addresses| addresses.is_truthy()) {
        return List::new();
    }
    texts(names::addresses_of(&machine.text("fqdn"), Some(family)))
}

pub fn reverse_names(machine: &Machine) -> Map {
    let names = machine.enabled("enable_fqdns_grains").then(names::own_qualified_names);
    map! { "fqdns" => names.unwrap_or_default() }
}
