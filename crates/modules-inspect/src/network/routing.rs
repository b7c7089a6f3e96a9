//! Routes and neighbours.

use brine_formats::ip::IpNet;
use brine_function::prelude::*;
use brine_grains::network::names::Family;
use brine_grains::network::{self, Interface, Route};

choice! {
    pub enum AddressFamily { Inet = "inet", Inet6 = "inet6" }
}

/// Returns the routes of the main table.
#[function]
pub fn routes(
    /// `inet` or `inet6`; both by default.
    family: Option<AddressFamily>,
) -> Result<List> {
    listed(family, |_| true)
}

/// Returns the default routes.
#[function]
pub fn default_route(
    /// `inet` or `inet6`; both by default.
    family: Option<AddressFamily>,
) -> Result<List> {
    listed(family, Route::is_default)
}

fn listed(family: Option<AddressFamily>, keep: fn(&Route) -> bool) -> Result<List> {
    let interfaces = super::interfaces::all()?;
    let routes = network::routes().explain(|| "cannot list the routes")?;
    let wanted = routes
        .iter()
        .filter(|route| keep(route) && family.is_none_or(|family| family == family_of(route)));
    Ok(wanted.map(|route| describe(route, &interfaces)).collect())
}

fn family_of(route: &Route) -> AddressFamily {
    if route.destination.addr().is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 }
}

fn describe(route: &Route, interfaces: &[Interface]) -> Map {
    let (destination, netmask, no_gateway, is_host) = match route.destination {
        IpNet::V4(net) => {
            (net.addr().to_string(), net.netmask().to_string(), "0.0.0.0", net.prefix_len() == 32)
        }
        IpNet::V6(net) => (net.to_string(), String::new(), "::", false),
    };
    let interface = interfaces.iter().find(|interface| Some(interface.index) == route.interface);
    map! {
        "addr_family" => family_of(route).as_str(),
        "destination" => destination,
        "gateway" => route.gateway.map_or_else(|| no_gateway.into(), |gateway| gateway.to_string()),
        "netmask" => netmask,
        "flags" => format!("U{}{}", route.gateway.map_or("", |_| "G"), if is_host { "H" } else { "" }),
        "interface" => interface.map_or("", |interface| &interface.name),
    }
}

/// Returns the gateway, interface and source address that traffic to an address would use.
#[function]
pub fn get_route(
    cx: &Context,
    /// The address.
    ip: String,
) -> Result<Map> {
    let answer = cx.command("ip").args(["route", "get", crate::operand(&ip)?]).succeed()?.text();
    let after = |keyword| answer.split_whitespace().skip_while(|word| *word != keyword).nth(1);
    Ok(
        map! { "destination" => &ip, "gateway" => after("via"), "interface" => after("dev"), "source" => after("src") },
    )
}

fn neighbours(family: Family) -> Result<Map> {
    let known = network::neighbours().explain(|| "cannot list the neighbours")?.into_iter();
    let known = known.filter(|neighbour| Family::of(neighbour.address) == family);
    Ok(known.map(|neighbour| (neighbour.hardware_address, neighbour.address.to_string())).collect())
}

/// Returns the ARP table: each hardware address with its IPv4 address.
#[function]
pub fn arp() -> Result<Map> {
    neighbours(Family::V4)
}

/// Returns each neighbour's hardware address with its IPv4 address.
#[function(alias = "ipneighs")]
pub fn ip_neighs() -> Result<Map> {
    neighbours(Family::V4)
}

/// Returns each neighbour's hardware address with its IPv6 address.
#[function(alias = "ipneighs6")]
pub fn ip_neighs6() -> Result<Map> {
    neighbours(Family::V6)
}
