"""Addresses and interfaces."""

from __future__ import annotations

import ipaddress
import socket

from brine.tables import built_in

calc_net = built_in("functions", "network.calc_net")
hw_addr = built_in("functions", "network.hw_addr")
interface = built_in("functions", "network.interface")
interface_ip = built_in("functions", "network.interface_ip")
interfaces = built_in("functions", "network.interfaces")
ip_addrs = built_in("functions", "network.ip_addrs")
ip_addrs6 = built_in("functions", "network.ip_addrs6")
subnets = built_in("functions", "network.subnets")


def _version(address: object) -> int | None:
    try:
        return ipaddress.ip_address(str(address)).version
    except ValueError:
        return None


def is_ip(ip_addr: object) -> bool:
    return _version(ip_addr) is not None


def is_ipv4(ip_addr: object) -> bool:
    return _version(ip_addr) == 4


def is_ipv6(ip_addr: object) -> bool:
    return _version(ip_addr) == 6


def in_subnet(cidr: str, addr: str | list[str] | None = None) -> bool:
    addresses = [*ip_addrs(), *ip_addrs6()] if addr is None else [addr] if isinstance(addr, str) else addr
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(cidr) for address in addresses)


def cidr_to_ipv4_netmask(cidr_bits: int | str) -> str:
    return str(ipaddress.IPv4Network(f"0.0.0.0/{cidr_bits}").netmask)


def get_net_size(mask: str) -> int:
    return ipaddress.IPv4Network(f"0.0.0.0/{mask}").prefixlen


def get_fqhostname() -> str:
    return socket.getfqdn()
