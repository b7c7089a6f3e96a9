//! Whether masters can be reached.

use brine_function::Module;
use brine_function::prelude::*;

use crate::daemon;

pub const MODULE: Module = Module {
    name: "status",
    doc: "Load, memory, processes and the kernel's counters.",
    functions: &[MASTER, PING_MASTER],
    states: &[],
};

/// Tells whether the running minion is connected to a master.
#[function]
pub fn master(
    cx: &Context,
    /// The master's name or address.
    master: Option<String>,
    /// What is expected. If it is wrong, an event on the minion's bus says so.
    #[arg(default = true)]
    connected: bool,
) -> Result<Option<bool>> {
    let Some(master) = master else { return Ok(None) };
    let (daemon, wanted) = (daemon(cx)?, addresses(&master));
    let is_meant =
        |host: &String| *host == master || addresses(host).iter().any(|one| wanted.contains(one));
    let is_connected = daemon.connected_masters()?.iter().any(is_meant);
    if is_connected != connected {
        let tag = if is_connected { "__master_connected" } else { "__master_disconnected" };
        daemon.fire(tag, map! { "master" => master })?;
    }
    Ok(Some(is_connected))
}

fn addresses(host: &str) -> Vec<std::net::SocketAddr> {
    std::net::ToSocketAddrs::to_socket_addrs(&(host, 0)).into_iter().flatten().collect()
}

/// Tells whether a master answers on its port.
#[function]
pub fn ping_master(
    cx: &Context,
    /// `HOST` or `HOST:PORT`.
    master: Option<String>,
) -> Result<bool> {
    let daemon = daemon(cx)?;
    Ok(master.is_some_and(|master| daemon.reaches(&master)))
}
