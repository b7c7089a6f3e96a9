//! Open TCP and UDP sockets, from the tables in `/proc/net`.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use brine_function::prelude::*;

use crate::kernel::{self, processes};

/// By the kernel's number, which starts at 1.
#[rustfmt::skip]
const STATES: [&str; 11] = [
    "ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT", "CLOSE", "CLOSE_WAIT", "LAST_ACK",
    "LISTEN", "CLOSING",
];

struct Socket {
    protocol: &'static str,
    local: SocketAddr,
    remote: SocketAddr,
    state: &'static str,
    sending: u64,
    receiving: u64,
    uid: String,
    inode: String,
}

/// Returns every TCP and UDP socket, with the program that holds it.
#[function]
pub fn netstat() -> Result<List> {
    let mut holders = HashMap::new();
    for process in processes::all()? {
        for (_, target) in process.descriptors() {
            if let Some(inode) = target
                .to_str()
                .and_then(|target| target.strip_prefix("socket:[")?.strip_suffix(']'))
            {
                holders
                    .entry(inode.to_owned())
                    .or_insert_with(|| format!("{}/{}", process.pid, process.name()));
            }
        }
    }
    let endpoint = |address: SocketAddr| match address.port() {
        0 => format!("{}:*", address.ip()),
        port => format!("{}:{port}", address.ip()),
    };
    let describe = |socket: &Socket| {
        let mut described = map! {
            "proto" => socket.protocol,
            "recv-q" => socket.receiving.to_string(),
            "send-q" => socket.sending.to_string(),
            "local-address" => endpoint(socket.local),
            "remote-address" => endpoint(socket.remote),
        };
        described.extend(socket.protocol.starts_with("tcp").then_some(("state", socket.state)));
        let program = holders.get(&socket.inode).map_or("-", String::as_str);
        described.extend([
            ("user", socket.uid.as_str()),
            ("inode", &socket.inode),
            ("program", program),
        ]);
        described
    };
    Ok(sockets(&["tcp", "tcp6", "udp", "udp6"]).iter().map(describe).collect())
}

/// Returns the established TCP connections, numbered from 0.
#[function]
pub fn active_tcp() -> Map {
    let describe = |socket: Socket| {
        map! {
            "local_addr" => socket.local.ip().to_canonical().to_string(),
            "local_port" => socket.local.port(),
            "remote_addr" => socket.remote.ip().to_canonical().to_string(),
            "remote_port" => socket.remote.port(),
        }
    };
    sockets(&["tcp", "tcp6"])
        .into_iter()
        .filter(|socket| socket.state == "ESTABLISHED")
        .map(describe)
        .enumerate()
        .collect()
}

fn sockets(protocols: &[&'static str]) -> Vec<Socket> {
    let of_protocol = |protocol: &&'static str| {
        // A kernel without IPv6 has no such tables.
        let table = kernel::read(format!("/proc/net/{protocol}")).unwrap_or_default();
        kernel::rows(&table).filter_map(|row| socket(protocol, &row)).collect::<Vec<_>>()
    };
    protocols.iter().flat_map(of_protocol).collect()
}

fn socket(protocol: &'static str, row: &[&str]) -> Option<Socket> {
    let [_, local, remote, state, queues, _, _, uid, _, inode, ..] = *row else { return None };
    let (sending, receiving) = queues.split_once(':')?;
    Some(Socket {
        protocol,
        local: endpoint(local)?,
        remote: endpoint(remote)?,
        state: STATES.get(usize::from_str_radix(state, 16).ok()?.checked_sub(1)?)?,
        sending: u64::from_str_radix(sending, 16).ok()?,
        receiving: u64::from_str_radix(receiving, 16).ok()?,
        uid: uid.into(),
        inode: inode.into(),
    })
}

/// The address is written as 32-bit words in the machine's byte order.
fn endpoint(field: &str) -> Option<SocketAddr> {
    let (address, port) = field.split_once(':')?;
    let words = hex::decode(address).ok()?;
    let bytes: Vec<u8> = words
        .as_chunks()
        .0
        .iter()
        .flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes())
        .collect();
    let address = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some((address.ok()?, u16::from_str_radix(port, 16).ok()?).into())
}
