//! Sending something to another machine to see whether it answers.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use brine_function::prelude::*;
use brine_grains::network::names::{self, Family};

use crate::operand;

choice! {
    pub enum Protocol { Tcp = "tcp", Udp = "udp" }
}

choice! {
    pub enum Version { V4 = "ipv4", V6 = "ipv6" }
}

/// Tests a connection to a port, and returns a `result` and a `comment`.
#[function(lenient)]
pub fn connect(
    /// The host's name or address.
    host: Option<String>,
    /// The port.
    port: Option<u16>,
    /// `tcp`, or `udp`, which needs an answer to a datagram.
    #[arg(keyword, default = Protocol::Tcp)]
    proto: Protocol,
    /// How many seconds to wait.
    #[arg(keyword, default = Duration::from_secs(5))]
    timeout: Duration,
    /// `ipv4` or `ipv6`; either by default.
    #[arg(keyword)]
    family: Option<Version>,
) -> Map {
    let verdict = |result: bool, comment: String| map! { "result" => result, "comment" => comment };
    let (Some(host), Some(port @ 1..)) = (host.filter(|host| !host.is_empty()), port) else {
        return verdict(false, "Both `host` and `port` are needed".into());
    };
    let family = family.map(|version| if version == Version::V4 { Family::V4 } else { Family::V6 });
    let Some(address) = names::addresses_of(&host, family).into_iter().next() else {
        return verdict(false, format!("Cannot resolve {host}"));
    };
    let attempt = match proto {
        Protocol::Tcp => TcpStream::connect_timeout(&(address, port).into(), timeout).map(drop),
        Protocol::Udp => exchange_datagram((address, port).into(), timeout),
    };
    match attempt {
        Ok(()) => verdict(true, format!("Connected to {host} ({address}) on {proto} port {port}")),
        Err(problem) => verdict(
            false,
            format!("Cannot connect to {host} ({address}) on {proto} port {port}: {problem}"),
        ),
    }
}

fn exchange_datagram(peer: SocketAddr, timeout: Duration) -> io::Result<()> {
    let any: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.set_read_timeout(Some(timeout))?;
    socket.connect(peer)?;
    socket.send(b"brine\n")?;
    socket.recv(&mut [0; 512]).map(drop)
}

/// Sends four pings, and returns what `ping` printed or whether they were answered.
#[function]
pub fn ping(
    cx: &Context,
    /// The host's name or address.
    host: String,
    /// How many seconds to wait for each answer.
    #[arg(default)]
    timeout: Value,
    /// Return only true or false.
    return_boolean: bool,
) -> Result<Value> {
    let wait = timeout.is_truthy().then(|| timeout.to_string());
    let output = cx
        .command("ping")
        .option("-W", wait)
        .args(["-c", "4", operand(&host)?])
        .merge_stderr()
        .run()?;
    Ok(if return_boolean { output.success().into() } else { output.text().into() })
}

/// Returns the hops on the way to a host, from `traceroute`.
#[function]
pub fn traceroute(
    cx: &Context,
    /// The host's name or address.
    host: String,
) -> Result<List> {
    let output = cx
        .command("traceroute")
        .arg(operand(&host)?)
        .timeout(Duration::from_secs(120))
        .succeed()?;
    Ok(output.text().lines().filter_map(hop).collect())
}

fn hop(line: &str) -> Option<Map> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let mut hop = map! { "count" => words.first()?.parse::<u32>().ok()? };
    let pairs = || words.iter().zip(words.iter().skip(1));
    match pairs().find(|(_, address)| address.starts_with('(')) {
        Some((name, address)) => {
            hop.extend([("hostname", *name), ("ip", address.trim_matches(['(', ')']))])
        }
        None => hop.extend([("hostname", "*")]),
    }
    let times =
        pairs().filter(|(_, unit)| **unit == "ms").filter_map(|(time, _)| time.parse::<f64>().ok());
    hop.extend(crate::record("ms1 ms2 ms3", times));
    Some(hop)
}

/// Returns what `dig` prints for a host.
#[function]
pub fn dig(
    cx: &Context,
    /// The name to look up.
    host: String,
) -> Result<String> {
    Ok(cx.command("dig").arg(operand(&host)?).merge_stderr().run()?.text())
}

/// Sends a Wake-on-LAN packet.
#[function]
pub fn wol(
    /// The hardware address of the machine to wake.
    mac: String,
    /// The address to send to.
    #[arg(default = "255.255.255.255".into())]
    bcast: String,
    /// The UDP port to send to.
    #[arg(default = 9)]
    destport: u16,
) -> Result<bool> {
    let address =
        hex::decode(mac.replace([':', '-', '.'], "")).ok().filter(|address| address.len() == 6);
    let packet = [
        vec![0xff; 6],
        address.explain(|| format!("`{mac}` is not a hardware address"))?.repeat(16),
    ]
    .concat();
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    socket.set_broadcast(true)?;
    socket
        .send_to(&packet, (bcast.as_str(), destport))
        .explain(|| format!("cannot send to {bcast}"))?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_hops() {
        let hops = [
            "traceroute to a (192.0.2.1), 30 hops max",
            " 1  gw (192.0.2.9)  0.5 ms *  1.25 ms",
            " 2  * * *",
        ];
        assert_eq!(
            hops.map(hop),
            [
                None,
                Some(
                    map! { "count" => 1, "hostname" => "gw", "ip" => "192.0.2.9", "ms1" => 0.5, "ms2" => 1.25 }
                ),
                Some(map! { "count" => 2, "hostname" => "*" }),
            ]
        );
    }
}
