//! An interface as ifupdown describes it.

use std::net::{Ipv4Addr, Ipv6Addr};

use brine_function::prelude::*;

use super::options::Options;
use super::{Edit, Kind, bond, stanzas};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    V4,
    V6,
}

/// What the value of an option is.
#[derive(Clone, Copy)]
enum Form {
    Address,
    Mask,
    Number,
    Text,
    /// A list that makes one line.
    Words,
    /// A list that makes a line of each item.
    Lines,
}

/// A line's keyword, the arguments that give it, their form, and the only family that has it.
type Row = (&'static str, &'static [&'static str], Form, Option<Family>);

const V4: Option<Family> = Some(Family::V4);
const V6: Option<Family> = Some(Family::V6);

/// In the order of Salt's files, so that a machine that Salt set up needs no change.
const ROWS: &[Row] = &[
    ("autoconf", &[], Form::Number, V6),
    ("privext", &[], Form::Number, V6),
    ("dhcp", &[], Form::Number, V6),
    ("hwaddress", &["hwaddress", "hwaddr"], Form::Text, None),
    ("vlan-raw-device", &[], Form::Text, None),
    ("address", &["address", "ipaddr", "addr"], Form::Address, None),
    ("address", &["addresses", "ipaddrs", "addrs"], Form::Lines, None),
    ("netmask", &[], Form::Mask, None),
    ("metric", &[], Form::Number, V4),
    ("gateway", &[], Form::Address, None),
    ("pointopoint", &[], Form::Address, V4),
    ("scope", &[], Form::Text, None),
    ("hostname", &[], Form::Text, V4),
    ("media", &[], Form::Text, V6),
    ("leasehours", &[], Form::Number, V4),
    ("leasetime", &[], Form::Number, V4),
    ("vendor", &[], Form::Text, V4),
    ("client", &[], Form::Text, V4),
    ("bootfile", &[], Form::Text, V4),
    ("server", &[], Form::Address, V4),
    ("endpoint", &[], Form::Text, None),
    ("dstaddr", &[], Form::Address, V4),
    ("local", &[], Form::Text, None),
    ("ttl", &[], Form::Number, None),
    ("mtu", &[], Form::Number, None),
    ("provider", &[], Form::Text, V4),
    ("unit", &[], Form::Number, V4),
    ("options", &[], Form::Text, V4),
    ("bond-master", &["master"], Form::Text, None),
    ("dns-nameservers", &["dns-nameservers", "dns"], Form::Words, None),
    ("wireless-mode", &[], Form::Text, None),
    ("wpa-ap-scan", &[], Form::Number, None),
    ("wpa-conf", &[], Form::Text, None),
    ("wpa-driver", &[], Form::Text, None),
    ("wpa-group", &[], Form::Text, None),
    ("wpa-key-mgmt", &[], Form::Text, None),
    ("wpa-pairwise", &[], Form::Text, None),
    ("wpa-proto", &[], Form::Text, None),
    ("wpa-psk", &[], Form::Text, None),
    ("wpa-roam", &[], Form::Text, None),
    ("wpa-ssid", &[], Form::Text, None),
    ("accept_ra", &[], Form::Number, V6),
    ("up", &["up_cmds"], Form::Lines, None),
    ("down", &["down_cmds"], Form::Lines, None),
    ("pre-up", &["pre_up_cmds"], Form::Lines, None),
    ("post-up", &["post_up_cmds"], Form::Lines, None),
    ("pre-down", &["pre_down_cmds"], Form::Lines, None),
    ("post-down", &["post_down_cmds"], Form::Lines, None),
];

/// Without `ipv6` before them, these are about IPv4 alone.
const IPV4_BY_DEFAULT: [&str; 5] = ["address", "addresses", "gateway", "ipaddr", "proto"];

/// The stanzas of an interface, and for a bond the options of its driver.
pub fn edits(
    cx: &Context,
    name: &str,
    kind: Kind,
    is_enabled: bool,
    options: &Options,
) -> Result<(Edit, Option<Edit>)> {
    let is_ubuntu = cx.grains().get("os").is_some_and(|os| os == "Ubuntu");
    let bond = (kind == Kind::Bond).then(|| bond::for_debian(options, !is_ubuntu)).transpose()?;
    let device = device_lines(kind, options, bond.as_ref())?;
    let mut stanzas = Vec::new();
    for family in [Family::V4, Family::V6] {
        let Some(method) = family.method(kind, options)? else { continue };
        stanzas.push(format!("iface {name} {} {method}", family.names().1));
        let mut lines = Vec::new();
        for row in ROWS.iter().filter(|row| row.3.is_none_or(|only| only == family)) {
            let values = match (row.0, name.split_once('.')) {
                ("vlan-raw-device", Some((raw, _))) if kind == Kind::Vlan => vec![raw.into()],
                ("bond-master", _) if kind != Kind::Slave => continue,
                _ => family.values(row, options)?,
            };
            lines.extend(values.iter().map(|value| format!("{} {value}", row.0)));
        }
        stanzas.extend(lines.iter().chain(&device).map(|line| format!("    {line}")));
    }
    if stanzas.is_empty() {
        bail!("an interface needs `proto` or `ipv6proto`, such as `dhcp`, `static` or `manual`");
    }
    let lists = [("auto", is_enabled), ("allow-hotplug", options.flag("hotplug")? == Some(true))];
    let lists = lists.iter().filter(|list| list.1).map(|(list, _)| format!("{list} {name}"));
    let filename = options.text("filename")?;
    let interface = stanzas::replace(name, lists.chain(stanzas).collect(), filename.as_deref())?;
    let driver = bond.map(|settings| {
        let words = bond::words(&settings).join(" ");
        let text = format!("alias {name} bonding\noptions {name} {words} ");
        Edit::of_file(format!("/etc/modprobe.d/{name}.conf").into(), text)
    });
    Ok((interface, driver.transpose()?))
}

/// The package whose hooks read the lines of such an interface.
pub fn package(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Bond => Some("ifenslave"),
        Kind::Bridge => Some("bridge-utils"),
        Kind::Vlan => Some("vlan"),
        _ => None,
    }
}

/// The lines for the link, the bond or the bridge, which every family's stanza repeats.
fn device_lines(
    kind: Kind,
    options: &Options,
    bond: Option<&bond::Settings>,
) -> Result<Vec<String>> {
    // Salt writes none of these that is given as a number, and writing it now would restart the interface.
    let is_number = |name: &str| options.peek(name).is_some_and(|value| value.as_f64().is_some());
    let is_left_out = |name: &str| {
        if is_number(name) {
            tracing::warn!(
                "As in Salt, `{name}` is written for an interface only if it is in quotes"
            );
        }
        is_number(name)
    };
    let (mut link, mut own) = (Vec::new(), Vec::new());
    match kind {
        Kind::Bridge => {
            options.required("ports")?;
            own.push(format!("bridge_ports {}", options.list("ports")?.join(" ")));
            own.extend(options.worded("stp", "on", "off")?.map(|stp| format!("bridge_stp {stp}")));
            let names =
                "ageing bridgeprio fd gcint hello hw maxage maxwait pathcost portprio waitport";
            for name in names.split(' ') {
                let value = options.text(name)?.filter(|_| !is_left_out(name));
                own.extend(value.map(|value| format!("bridge_{name} {value}")));
            }
        }
        Kind::Bond => {
            options.required("slaves")?;
            own.push(format!("bond-slaves {}", options.list("slaves")?.join(" ")));
            // The driver's own options have the numbers.
            let is_written =
                |name: &str| matches!(name, "mode" | "use_carrier") || !is_number(name);
            let written = bond.into_iter().flatten().filter(|(name, _)| is_written(name));
            own.extend(written.map(|(name, value)| format!("bond-{name} {value}")));
        }
        Kind::Slave => drop(options.required("master")?),
        Kind::Eth | Kind::Vlan => {}
        _ => bail!("Debian has no interfaces of type `{}`", kind.as_str()),
    }
    for (name, value) in if kind == Kind::Bridge { Vec::new() } else { options.ethtool()? } {
        match name {
            "speed" if is_left_out(name) => {}
            "speed" | "duplex" => link.push(format!("link-{name} {value}")),
            "autoneg" => link.push(format!("ethernet-{name} {value}")),
            _ => link.push(format!("offload-{name} {value}")),
        }
    }
    link.sort();
    own.sort();
    Ok([link, own].concat())
}

impl Family {
    /// Before an argument's name, and in the file.
    fn names(self) -> (&'static str, &'static str) {
        if self == Self::V4 { ("ipv4", "inet") } else { ("ipv6", "inet6") }
    }

    /// `None` if the family has no stanza.
    fn method(self, kind: Kind, options: &Options) -> Result<Option<String>> {
        if options.flag(&format!("enable_{}", self.names().0))? == Some(false) {
            return Ok(None);
        }
        if (self, kind) == (Self::V4, Kind::Slave) {
            options.value("proto");
            return Ok(Some("manual".into()));
        }
        let Some((argument, _)) = self.argument(&["proto"], options) else { return Ok(None) };
        let methods: &[&str] = match self {
            Self::V4 => &["bootp", "dhcp", "loopback", "manual", "ppp", "static"],
            Self::V6 => &["6to4", "auto", "dhcp", "loopback", "manual", "static", "v4tunnel"],
        };
        options.one_of(&argument, methods)
    }

    /// The name under which one of `names` is given, and whether it is meant for both families.
    fn argument(self, names: &[&str], options: &Options) -> Option<(String, bool)> {
        let own = names.iter().map(|name| (format!("{}{name}", self.names().0), false));
        let plain = names.iter().map(|name| (name.to_string(), !IPV4_BY_DEFAULT.contains(name)));
        own.chain(plain.filter(|(_, is_shared)| *is_shared || self == Self::V4))
            .find(|(name, _)| options.peek(name).is_some_and(Value::is_truthy))
    }

    fn values(self, (keyword, names, form, _): &Row, options: &Options) -> Result<Vec<String>> {
        let names = if names.is_empty() { std::slice::from_ref(keyword) } else { names };
        let Some((argument, is_shared)) = self.argument(names, options) else {
            return Ok(Vec::new());
        };
        let items = options.list(&argument)?;
        let text = items.join(" ");
        match form {
            Form::Lines => Ok(items),
            Form::Words => Ok(vec![text.split_whitespace().collect::<Vec<_>>().join(" ")]),
            _ if self.takes(*form, &text) => Ok(vec![text]),
            _ if is_shared && [Self::V4, Self::V6].iter().any(|any| any.takes(*form, &text)) => {
                Ok(Vec::new())
            }
            _ => bail!("`{text}` is not a valid `{argument}`"),
        }
    }

    fn takes(self, form: Form, text: &str) -> bool {
        let most_bits = if self == Self::V4 { 32 } else { 128 };
        let is_length = |text: &str| text.parse::<u8>().is_ok_and(|bits| bits <= most_bits);
        let is_address = |text: &str| match self {
            Self::V4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::V6 => text.parse::<Ipv6Addr>().is_ok(),
        };
        match (form, text.split_once('/')) {
            (Form::Address, Some((address, bits))) => is_address(address) && is_length(bits),
            (Form::Address, None) => is_address(text),
            (Form::Mask, _) => is_length(text) || self == Self::V4 && is_address(text),
            (Form::Number, _) => text.parse::<u32>().is_ok(),
            (Form::Text | Form::Words | Form::Lines, _) => true,
        }
    }
}
