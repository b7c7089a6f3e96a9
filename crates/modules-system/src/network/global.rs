//! The network settings that belong to no interface.

use brine_function::prelude::*;
use brine_host::fs::read_text;

use super::options::Options;
use super::{Edit, Flavour, lines_in};
use crate::machine::{first_word, join_lines, put_line, variable};

const RED_HAT_FILE: &str = "/etc/sysconfig/network";
const DEFAULTS_FILE: &str = "/etc/default/networking";
const RESOLVER_FILE: &str = "/etc/resolv.conf";

pub fn read(flavour: Flavour) -> Result<Vec<String>> {
    match flavour {
        Flavour::Debian => Ok(Debian::read()?.lines()),
        Flavour::RedHat => lines_in(RED_HAT_FILE.as_ref()),
    }
}

/// On Debian the host name is only in a file that `sets_hostname` changes.
pub fn edit(flavour: Flavour, options: &Options, sets_hostname: bool) -> Result<Edit> {
    match flavour {
        Flavour::Debian => Debian::read()?.edit(options, sets_hostname),
        Flavour::RedHat => for_red_hat(options),
    }
}

fn for_red_hat(options: &Options) -> Result<Edit> {
    const NAMES: &str = "networking networking_ipv6 hostname gateway gatewaydev nisdomain networkdelay devtimeout nozeroconf";
    let keeps_others = options.flag("retain_settings")? == Some(true);
    let old = read_text(RED_HAT_FILE)?;
    let kept = |line: &&str| line.starts_with("NETWORKING=") || line.starts_with("HOSTNAME=");
    let mut settings = Vec::new();
    for name in NAMES.split(' ') {
        let value = match name {
            "networking" => options.worded("enabled", "yes", "no")?,
            "nozeroconf" => options.worded(name, "yes", "no")?,
            _ => options.text(name)?,
        };
        settings.push((name.to_uppercase(), value));
    }
    let has_ipv6 = options.flag("enable_ipv6")? == Some(true);
    settings.push(("IPV6INIT".into(), has_ipv6.then(|| "\"yes\"".into())));
    let gateway = options.text("ipv6gateway")?.map(|gateway| format!("\"{gateway}\""));
    settings.push(("IPV6_DEFAULTGW".into(), gateway));

    let mut text = if keeps_others { old.clone() } else { String::new() };
    for (name, value) in settings {
        let start = format!("{name}=");
        let before =
            || old.lines().filter(kept).find(|line| line.starts_with(&start)).map(String::from);
        if let Some(line) = value.map(|value| format!("{start}{value}")).or_else(before) {
            text = put_line(&text, |line| line.starts_with(&start), &line);
        }
    }
    Edit::of_file(RED_HAT_FILE.into(), text)
}

/// Each is empty if it is not set.
#[derive(Clone)]
struct Debian {
    networking: String,
    hostname: String,
    domain: String,
    search: String,
}

impl Debian {
    fn read() -> Result<Self> {
        let resolver = read_text(RESOLVER_FILE)?;
        let setting =
            |name| resolver.lines().map(first_word).rfind(|(keyword, _)| *keyword == name);
        let [domain, search] = ["domain", "search"]
            .map(|name| setting(name).map_or("", |(_, value)| value.trim_end()).to_owned());
        Ok(Self {
            networking: variable(DEFAULTS_FILE, "CONFIGURE_INTERFACES")?.unwrap_or_default(),
            hostname: read_text("/etc/hostname")?.trim().into(),
            domain,
            search,
        })
    }

    fn lines(&self) -> Vec<String> {
        let values = [&self.networking, &self.hostname, &self.domain, &self.search];
        let named = ["NETWORKING", "HOSTNAME", "DOMAIN", "SEARCH"].iter().zip(values);
        named
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}={value}"))
            .collect()
    }

    fn edit(self, options: &Options, sets_hostname: bool) -> Result<Edit> {
        let (mut wanted, mut files) = (self.clone(), Vec::new());
        if let Some(networking) = options.worded("enabled", "yes", "no")? {
            let start = "CONFIGURE_INTERFACES=";
            let text = read_text(DEFAULTS_FILE)?;
            let text =
                put_line(&text, |line| line.starts_with(start), &format!("{start}{networking}"));
            files.push((DEFAULTS_FILE.into(), text));
            wanted.networking = networking;
        }
        if let Some(hostname) = options.text("hostname")? {
            if let Some((_, domain)) = hostname.split_once('.') {
                wanted.domain = domain.into();
            }
            if sets_hostname {
                wanted.hostname = hostname;
            }
        }
        if options.peek("search").is_some() {
            wanted.search = options.list("search")?.join(" ");
        }
        if (&wanted.domain, &wanted.search) != (&self.domain, &self.search) {
            // Of these two the resolver heeds the later.
            let own = [("domain", &wanted.domain), ("search", &wanted.search)];
            let set = own.iter().filter(|(_, value)| !value.is_empty());
            let old = read_text(RESOLVER_FILE)?;
            let others =
                old.lines().filter(|line| own.iter().all(|(name, _)| first_word(line).0 != *name));
            let text = join_lines(set.map(|(name, value)| format!("{name} {value}")))
                + &join_lines(others);
            files.push((RESOLVER_FILE.into(), text));
        }
        Ok(Edit { old: self.lines(), new: wanted.lines(), files, are_scripts: false })
    }
}
