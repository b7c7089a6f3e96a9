//! The `network` functions.

mod arithmetic;
pub(crate) mod firewall;
pub(crate) mod hostname;
mod interfaces;
pub(crate) mod netaddress;
mod probes;
mod routing;
mod sockets;

use brine_function::Module;

use self::arithmetic::*;
use self::hostname::*;
use self::interfaces::*;
use self::probes::*;
use self::routing::*;
use self::sockets::*;

#[rustfmt::skip]
pub const MODULE: Module = Module {
    name: "network",
    doc: "Interfaces, addresses, routes and reachability.",
    functions: &[
        ACTIVE_TCP, ARP, CALC_NET, CONNECT, CONVERT_CIDR, DEFAULT_ROUTE, DIG, FQDNS, GET_FQDN, GET_HOSTNAME, GET_ROUTE,
        HW_ADDR, IFACESTARTSWITH, IN_SUBNET, INTERFACE, INTERFACE_IP, INTERFACES, IP_ADDRS, IP_ADDRS6, IP_IN_SUBNET,
        IP_NEIGHS, IP_NEIGHS6, IP_NETWORKS, IP_NETWORKS6, IPHEXVAL, IS_LOOPBACK, IS_PRIVATE, MOD_HOSTNAME, NETSTAT, PING,
        REVERSE_IP, ROUTES, SUBNETS, SUBNETS6, TRACEROUTE, WOL,
    ],
    states: &[],
};
