//! The `dig` functions: questions to DNS through the `dig` program.

use brine_formats::ip;
use brine_function::Module;
use brine_function::prelude::*;

use crate::operand;

pub const MODULE: Module = Module {
    name: "dig",
    doc: "DNS records, through the dig program.",
    functions: &[A, AAAA, CHECK_IP, CNAME, MX, NS, PTR, SPF, TXT],
    states: &[],
};

/// RFC 7208 allows an SPF record to lead to this many further lookups.
const SPF_LOOKUPS: u32 = 10;

#[derive(Args)]
pub struct Server {
    /// The name server to ask, instead of the machine's own.
    pub nameserver: Option<String>,
}

impl Server {
    /// The answers' lines. As in Salt, a server that cannot be reached gives none.
    fn ask(&self, cx: &Context, question: [&str; 2]) -> Result<Vec<String>> {
        let server = self.nameserver.as_ref().map(|server| format!("@{server}"));
        let output = cx.command("dig").arg("+short").args(question).args(server).run()?;
        if !output.success() {
            tracing::warn!("{}", output.failure());
            return Ok(Vec::new());
        }
        Ok(output.lines().into_iter().filter(|line| !line.starts_with(';')).collect())
    }

    fn records(&self, cx: &Context, name: &str, kind: &str) -> Result<Vec<String>> {
        self.ask(cx, [operand(name)?, operand(kind)?])
    }

    pub fn addresses(&self, cx: &Context, name: &str, kind: &str) -> Result<Vec<String>> {
        Ok(self
            .records(cx, name, kind)?
            .into_iter()
            .filter(|answer| ip::address(answer).is_some())
            .collect())
    }

    fn senders(
        &self,
        cx: &Context,
        domain: &str,
        kind: &str,
        lookups_left: &mut u32,
    ) -> Result<Vec<String>> {
        let mut records = self.records(cx, domain, kind)?;
        if records.is_empty() && kind == "SPF" {
            records = self.records(cx, domain, "TXT")?;
        }
        // A long record comes as several quoted strings, which join without spaces.
        let mut policies =
            records.iter().map(|record| record.replace("\" \"", "").replace('"', ""));
        let policy = policies.find(|policy| policy.starts_with("v=spf1 ")).unwrap_or_default();
        let mut senders = Vec::new();
        for term in policy.split_whitespace() {
            match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
                Some(("ip4" | "ip6", range)) if is_address_or_range(range) => {
                    senders.push(range.into())
                }
                Some(("include" | "redirect", other)) => {
                    *lookups_left = lookups_left.checked_sub(1).explain(|| {
                        format!("the SPF record of {domain} needs over {SPF_LOOKUPS} lookups")
                    })?;
                    senders.extend(self.senders(cx, other, "SPF", lookups_left)?);
                }
                _ => {}
            }
        }
        Ok(senders)
    }
}

fn is_address_or_range(text: &str) -> bool {
    ip::interface(text)
        .is_some_and(|net| net.prefix_len() >= if net.addr().is_ipv4() { 1 } else { 8 })
}

/// Tells whether text is an IP address, with or without a prefix length.
#[function]
pub fn check_ip(
    /// The text.
    #[arg(alias = "ip_addr")]
    addr: Value,
) -> bool {
    addr.as_str().is_some_and(is_address_or_range)
}

/// Returns a name's IPv4 addresses.
#[function(name = "A", alias = "a")]
pub fn a(
    cx: &Context,
    /// The name.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<Vec<String>> {
    server.addresses(cx, &host, "A")
}

/// Returns a name's IPv6 addresses.
#[function(name = "AAAA", alias = "aaaa")]
pub fn aaaa(
    cx: &Context,
    /// The name.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<Vec<String>> {
    server.addresses(cx, &host, "AAAA")
}

/// Returns the names that an address points back to.
#[function(name = "PTR", alias = "ptr")]
pub fn ptr(
    cx: &Context,
    /// The address.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<Vec<String>> {
    server.ask(cx, ["-x", operand(&host)?])
}

/// Returns the name that an alias stands for, or empty text.
#[function(name = "CNAME", alias = "cname")]
pub fn cname(
    cx: &Context,
    /// The alias.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<String> {
    Ok(server.records(cx, &host, "CNAME")?.join("\n"))
}

/// Returns a name's text records, with their quotes.
#[function(name = "TXT")]
pub fn txt(
    cx: &Context,
    /// The name.
    host: String,
    #[arg(flatten)] server: Server,
) -> Result<Vec<String>> {
    server.records(cx, &host, "TXT")
}

/// Returns a domain's name servers.
#[function(name = "NS", alias = "ns")]
pub fn ns(
    cx: &Context,
    /// The domain.
    domain: String,
    /// Return their IPv4 addresses instead of their names.
    #[arg(default = true)]
    resolve: bool,
    #[arg(flatten)] server: Server,
) -> Result<Vec<String>> {
    let names = server.records(cx, &domain, "NS")?;
    if !resolve {
        return Ok(names);
    }
    Ok(names
        .iter()
        .map(|name| server.addresses(cx, name, "A"))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Returns a domain's mail servers, each as its priority and its name.
#[function(name = "MX", alias = "mx")]
pub fn mx(
    cx: &Context,
    /// The domain.
    domain: String,
    /// Return each one's first IPv4 address instead of its name.
    resolve: bool,
    #[arg(flatten)] server: Server,
) -> Result<List> {
    let mut exchanges = List::new();
    for (priority, name) in
        server.records(cx, &domain, "MX")?.iter().filter_map(|record| record.split_once(' '))
    {
        let target = if resolve {
            server.addresses(cx, name, "A")?.into_iter().next()
        } else {
            Some(name.into())
        };
        exchanges.push(list![priority, target]);
    }
    Ok(exchanges)
}

/// Returns the addresses that a domain's SPF record allows, following includes and redirects.
#[function(name = "SPF", alias = "spf")]
pub fn spf(
    cx: &Context,
    /// The domain.
    domain: String,
    /// The type of record to try first.
    #[arg(default = "SPF".into())]
    record: String,
    #[arg(flatten)] server: Server,
) -> Result<Vec<String>> {
    server.senders(cx, &domain, &record, &mut { SPF_LOOKUPS })
}
