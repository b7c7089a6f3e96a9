//! The `dnsutil` functions, and in [`dig`] those that it shares with that module.

pub mod dig;
mod zone;

use std::path::PathBuf;

use brine_formats::date;
use brine_function::Module;
use brine_function::prelude::*;
use brine_grains::network::names::{self, Family};
use brine_host::fs;

use self::dig::Server;
use crate::kernel;
use crate::network::hostname::edit_lines;

#[rustfmt::skip]
pub const DNSUTIL: Module = Module {
    name: "dnsutil",
    doc: "DNS lookups, zone files and hosts files.",
    functions: &[
        A, AAAA, dig::CHECK_IP, HOSTS_APPEND, HOSTS_REMOVE, dig::MX, dig::NS, PARSE_HOSTS, zone::PARSE_ZONE, SERIAL, dig::SPF,
    ],
    states: &[],
};

/// Returns a name's IPv4 addresses, from `dig` if it is installed and else from the system's resolver.
#[function(name = "A")]
pub fn a(
    cx: &Context,
    /// The name.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<Value> {
    addresses(cx, &host, &server, Family::V4)
}

/// Returns a name's IPv6 addresses, from `dig` if it is installed and else from the system's resolver.
#[function(name = "AAAA")]
pub fn aaaa(
    cx: &Context,
    /// The name.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<Value> {
    addresses(cx, &host, &server, Family::V6)
}

fn addresses(cx: &Context, host: &str, server: &Server, family: Family) -> Result<Value> {
    if server.nameserver.is_some() || cx.which("dig").is_some() {
        return Ok(server
            .addresses(cx, host, if family == Family::V4 { "A" } else { "AAAA" })?
            .into());
    }
    let found: List =
        names::addresses_of(host, Some(family)).iter().map(ToString::to_string).collect();
    // Trees tell failure by getting text instead of a list.
    Ok(if found.is_empty() { format!("Unable to resolve {host}").into() } else { found.into() })
}

/// Returns a serial number for a zone, made of the date and a count, and kept in a grain.
#[function]
pub fn serial(
    cx: &Context,
    /// The zone, if several need their own numbers.
    #[arg(default)]
    zone: String,
    /// Store and return the next number.
    update: bool,
) -> Result<Value> {
    let grain = if zone.is_empty() { "dnsserial".into() } else { format!("dnsserial_{zone}") };
    let stored = cx.grains().get(&grain).filter(Value::is_truthy);
    let today = date::strftime(jiff::ZonedDateTime::now().datetime(), "%Y%m%d01")?;
    if !update {
        return Ok(stored.unwrap_or_else(|| today.into()));
    }
    let stored: Option<u64> =
        stored.unwrap_or_default().parse().explain(|| format!("the grain {grain}"))?;
    let next = stored.map_or(0, |stored| stored.saturating_add(1)).max(today.parse()?).to_string();
    cx.call("grains.setval", &Arguments::new().arg(grain).arg(&next))?;
    Ok(next.into())
}

#[derive(Args)]
pub struct HostsFile {
    /// The hosts file.
    #[arg(default = "/etc/hosts".into())]
    hostsfile: String,
}

/// Returns each address of a hosts file with its names.
#[function]
pub fn parse_hosts(
    #[arg(flatten)] file: HostsFile,
    /// The text to read, instead of a file.
    hosts: Option<String>,
) -> Result<Map> {
    let text =
        hosts.filter(|text| !text.is_empty()).map_or_else(|| kernel::read(&file.hostsfile), Ok)?;
    let mut table = Map::new();
    for mut fields in
        text.lines().map(|line| line.split('#').next().unwrap_or(line).split_whitespace())
    {
        if let Some(Value::List(names)) =
            fields.next().map(|address| table.entry(address).or_insert(List::new().into()))
        {
            names.extend(fields);
        }
    }
    Ok(table)
}

/// Adds a line to a hosts file with those of the names that an address lacks.
#[function]
pub fn hosts_append(
    #[arg(flatten)] file: HostsFile,
    /// The address.
    ip_addr: String,
    /// The names, separated by commas.
    entries: String,
) -> Result<String> {
    if [&ip_addr, &entries].iter().any(|text| text.is_empty() || text.contains(['\n', '#'])) {
        bail!("`ip_addr` and `entries` must each be one line, without `#`");
    }
    let path = PathBuf::from(&file.hostsfile);
    let old = fs::read_if_exists(&path)?.unwrap_or_default();
    let known = parse_hosts(file, Some(String::from_utf8_lossy(&old).into_owned() + "\n"))?;
    let is_known = |name: &str| {
        known
            .get(&ip_addr)
            .and_then(Value::as_list)
            .is_some_and(|names| names.contains(&name.into()))
    };
    let missing: Vec<&str> = entries.split(',').filter(|name| !is_known(name)).collect();
    if missing.is_empty() {
        return Ok(format!("{} has these names already", path.display()));
    }
    let line = format!("\n{ip_addr} {}", missing.join(" "));
    fs::write(&path, [&old, line.as_bytes()].concat())?;
    Ok(format!("Added this line to {}:{line}", path.display()))
}

/// Removes names from a hosts file, and the lines that are left without any.
#[function]
pub fn hosts_remove(
    #[arg(flatten)] file: HostsFile,
    /// The names, separated by commas.
    entries: String,
) -> Result<()> {
    let edit = |line: &str| {
        let (fields, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        let mut fields = fields.split_whitespace();
        let address = fields.next()?;
        let kept: Vec<&str> =
            fields.filter(|name| !entries.split(',').any(|entry| entry == *name)).collect();
        let edited = format!("{address} {} {comment}", kept.join(" "));
        Some(if kept.is_empty() { String::new() } else { edited.trim_end().to_owned() + "\n" })
    };
    edit_lines(&file.hostsfile, edit).map(drop)
}
