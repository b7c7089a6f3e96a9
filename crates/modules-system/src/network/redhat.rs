//! An interface as Red Hat's `ifcfg` files describe it.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use brine_formats::json::{self, DumpOptions};
use brine_function::prelude::*;

use super::options::Options;
use super::{Edit, Kind, bond};
use crate::machine::join_lines;

/// `prefix` is `ifcfg`, `route` or `route6`.
pub fn file(prefix: &str, name: &str) -> PathBuf {
    Path::new("/etc/sysconfig/network-scripts").join(format!("{prefix}-{name}"))
}

/// The lines of a file so far. They come in the order of Salt's, so that its machines need no change.
struct Variables<'a> {
    options: &'a Options,
    lines: Vec<String>,
}

pub fn edit(
    cx: &Context,
    name: &str,
    kind: Kind,
    is_enabled: bool,
    options: &Options,
) -> Result<Edit> {
    for [one, other] in [["hwaddr", "macaddr"], ["prefix", "netmask"]] {
        if options.peek(one).is_some() && options.peek(other).is_some() {
            bail!("`{one}` cannot be combined with `{other}`");
        }
    }
    if options.peek("channels").is_some() {
        bail!("Brine does not support the argument `channels`");
    }
    let mut variables = Variables { options, lines: Vec::new() };
    variables.set("DEVICE", Some(name))?;
    variables.set("NAME", options.text("nickname")?)?;
    variables.set("HWADDR", hardware_address(cx, name, kind, options)?)?;
    variables.texts(&["macaddr", "uuid"])?;
    variables.flag_or("userctl", Some("no"))?;
    variables.membership(kind)?;
    let protocol = options.one_of("proto", &["none", "bootp", "dhcp"])?;
    variables.set("BOOTPROTO", if kind == Kind::Slave { Some("none".into()) } else { protocol })?;
    variables.set("ONBOOT", Some(if is_enabled { "yes" } else { "no" }))?;
    variables.lines.extend(options.worded("onparent", "ONPARENT=yes", "ONPARENT=no")?);
    variables.addresses()?;
    variables.link(kind)?;
    variables.set("DOMAIN", Some(options.list("domain")?.join(" ")))?;
    variables.flag_or("nm_controlled", Some("no"))?;
    for (number, server) in (1..).zip(options.list("dns")?) {
        variables.set(&format!("DNS{number}"), Some(server))?;
    }
    Edit::of_file(file("ifcfg", name), join_lines(variables.lines))
}

fn hardware_address(
    cx: &Context,
    name: &str,
    kind: Kind,
    options: &Options,
) -> Result<Option<String>> {
    let has_own = matches!(kind, Kind::Eth | Kind::Alias | Kind::Infiniband | Kind::TeamPort);
    match options.text("hwaddr")?.as_deref() {
        None | Some("auto") if has_own => {
            let interfaces = cx.call("network.interfaces", &Arguments::new())?;
            let address = interfaces.get(name).and_then(|interface| interface.get("hwaddr"));
            Ok(address.map(|address| address.to_text().into_owned()))
        }
        None | Some("auto" | "none") => Ok(None),
        Some(address) => Ok(Some(address.into())),
    }
}

impl Variables<'_> {
    /// The file is run by a shell.
    fn set(&mut self, variable: &str, value: Option<impl AsRef<str>>) -> Result<()> {
        match value.as_ref().map(AsRef::as_ref) {
            None | Some("") => {}
            Some(text) if text.contains(['"', '$', '`', '\\']) => {
                bail!("{variable} cannot hold quotes, `$` or `\\`")
            }
            Some(text) => self.lines.push(format!("{variable}=\"{text}\"")),
        }
        Ok(())
    }

    /// Options whose variable is their name in capitals.
    fn texts(&mut self, names: &[&str]) -> Result<()> {
        names.iter().try_for_each(|name| self.set(&name.to_uppercase(), self.options.text(name)?))
    }

    fn flags(&mut self, names: &[&str]) -> Result<()> {
        names.iter().try_for_each(|name| self.flag_or(name, None))
    }

    fn flag_or(&mut self, name: &str, default: Option<&str>) -> Result<()> {
        let given = self.options.worded(name, "yes", "no")?;
        self.set(&name.to_uppercase(), given.as_deref().or(default))
    }

    fn json(&mut self, name: &str) -> Result<()> {
        let Some(value) = self.options.value(name) else { return Ok(()) };
        let text = json::dump(value, &DumpOptions::default());
        if text.contains('\'') {
            bail!("`{name}` cannot hold a single quote");
        }
        self.lines.push(format!("{}='{text}'", name.to_uppercase()));
        Ok(())
    }

    /// What the interface is, and what it is a part of.
    fn membership(&mut self, kind: Kind) -> Result<()> {
        let options = self.options;
        match kind {
            Kind::Slave => self.set("MASTER", Some(options.required("master")?))?,
            Kind::TeamPort => {}
            _ => self.texts(&["master"])?,
        }
        self.flag_or("slave", (kind == Kind::Slave).then_some("yes"))?;
        self.flag_or("vlan", (kind == Kind::Vlan).then_some("yes"))?;
        let before = self.lines.len();
        if kind == Kind::Vlan {
            let reorders = options.value("reorder_hdr").filter(|value| value.is_truthy());
            self.set("REORDER_HDR", reorders.map(Value::to_text))?;
            self.set("VID", options.number("vlan_id")?.map(|id| id.to_string()))?;
            self.set("PHYSDEV", options.text("phys_dev")?)?;
        }
        let type_name = match kind {
            Kind::Bond => "Bond",
            Kind::Bridge => "Bridge",
            Kind::Eth => "Ethernet",
            Kind::Infiniband => "InfiniBand",
            Kind::Ipip => "IPIP",
            Kind::Vlan if self.lines.len() > before => "Vlan",
            Kind::Vlan | Kind::Alias | Kind::Slave | Kind::Team | Kind::TeamPort => "",
        };
        self.set("TYPE", Some(type_name))?;
        if kind == Kind::Team {
            self.set("DEVICETYPE", Some("Team"))?;
            self.json("team_config")?;
        } else if kind == Kind::TeamPort {
            self.set("DEVICETYPE", Some("TeamPort"))?;
            self.json("team_port_config")?;
            let master =
                options.text("team_master")?.map_or_else(|| options.required("master"), Ok)?;
            self.set("TEAM_MASTER", Some(master))?;
        }
        Ok(())
    }

    fn addresses(&mut self) -> Result<()> {
        let options = self.options;
        self.flags(&["ipv4_failure_fatal"])?;
        self.texts(&[
            "ipaddr",
            "ipaddr_start",
            "ipaddr_end",
            "clonenum_start",
            "netmask",
            "prefix",
        ])?;
        for (number, block) in (1..).zip(options.list("ipaddrs")?) {
            let parts = block.split_once('/');
            let (address, bits) = parts
                .filter(|(address, bits)| {
                    address.parse::<Ipv4Addr>().is_ok() && bits.parse::<u8>().is_ok()
                })
                .explain(|| format!("`{block}` in `ipaddrs` is not like 192.0.2.1/24"))?;
            self.set(&format!("IPADDR{number}"), Some(address))?;
            self.set(&format!("PREFIX{number}"), Some(bits))?;
        }
        self.texts(&["gateway"])?;
        self.set("ARPCHECK", options.worded("arpcheck", "", "no")?)?;
        if options.flag("enable_ipv6")? == Some(true) {
            self.set("IPV6INIT", Some("yes"))?;
            self.flags(&["ipv6_autoconf", "dhcpv6c"])?;
            self.texts(&["ipv6addr"])?;
            self.set("IPV6_DEFAULTGW", options.text("ipv6gateway")?)?;
            self.set("IPV6ADDR_SECONDARIES", Some(options.list("ipv6addrs")?.join(" ")))?;
            self.flags(&["ipv6_peerdns", "ipv6_defroute", "ipv6_peerroutes"])?;
        }
        self.texts(&["srcaddr"])?;
        self.flag_or("peerdns", options.peek("dns").map(|_| "yes"))?;
        self.flags(&["peerroutes", "defroute"])
    }

    fn link(&mut self, kind: Kind) -> Result<()> {
        let options = self.options;
        if kind != Kind::Bridge {
            self.texts(&["bridge"])?;
        }
        self.flags(&["stp"])?;
        self.texts(&["delay"])?;
        self.set("MTU", options.number("mtu")?.map(|mtu| mtu.to_string()))?;
        self.texts(&["zone"])?;
        for end in ["my_inner_ipaddr", "my_outer_ipaddr"].iter().filter(|_| kind == Kind::Ipip) {
            let address =
                options.required(end)?.parse::<Ipv4Addr>().explain(|| format!("`{end}`"))?;
            self.lines.push(format!("{}={address}", end.to_uppercase()));
        }
        if kind == Kind::Bond {
            self.set("BONDING_OPTS", Some(bond::words(&bond::for_red_hat(options)?).join(" ")))?;
        }
        if kind != Kind::Bridge {
            let mut settings = options.ethtool()?;
            let place =
                settings.partition_point(|(name, _)| ["autoneg", "duplex", "speed"].contains(name));
            settings
                .splice(place..place, options.text("advertise")?.map(|modes| ("advertise", modes)));
            let words: Vec<_> =
                settings.iter().map(|(name, value)| format!("{name} {value}")).collect();
            self.set("ETHTOOL_OPTS", Some(words.join(" ")))?;
        }
        Ok(())
    }
}
