//! Writing a rule from named arguments, and recognising it in a listing.

use brine_function::prelude::*;

use super::tool::Family;

#[derive(Args)]
pub struct Rule {
    /// The interface that a packet came in on.
    #[arg(keyword, name = "if")]
    input: Option<String>,
    /// The interface that it leaves by.
    #[arg(keyword)]
    of: Option<String>,
    /// Its protocol.
    #[arg(keyword, alias = "protocol")]
    proto: Option<String>,
    /// States of its connection.
    #[arg(keyword)]
    connstate: OneOrMany<String>,
    /// ICMP types.
    #[arg(keyword, name = "icmp-type")]
    icmp_type: OneOrMany<String>,
    /// ICMPv6 types.
    #[arg(keyword, name = "icmpv6-type")]
    icmpv6_type: OneOrMany<String>,
    /// Packet types, such as `broadcast`.
    #[arg(keyword)]
    pkttype: OneOrMany<String>,
    /// Counts the packets.
    #[arg(keyword)]
    counter: bool,
    /// The source address.
    #[arg(keyword, alias = "saddr")]
    source: Option<String>,
    /// The destination address.
    #[arg(keyword, alias = "daddr")]
    destination: Option<String>,
    /// Destination ports or ranges.
    #[arg(keyword, alias = "dports")]
    dport: OneOrMany<String>,
    /// Source ports or ranges.
    #[arg(keyword, alias = "sports")]
    sport: OneOrMany<String>,
    /// What to do, such as `accept`, `snat` or `jump other`.
    #[arg(keyword, alias = "j", alias = "target")]
    jump: Option<String>,
    /// A port to redirect to.
    #[arg(keyword, name = "redirect-to", alias = "to-port")]
    redirect_to: Option<String>,
    /// The address for `snat` or `dnat`.
    #[arg(keyword, name = "to-source", alias = "to-destination")]
    address: Option<String>,
    /// How to reject, such as `tcp reset`.
    #[arg(keyword, name = "reject-with")]
    reject_with: Option<String>,
}

impl Rule {
    pub fn text(&self, family: Family) -> Result<String> {
        let one = |prefix: &str, value: &Option<String>| {
            value.as_ref().map(|value| format!("{prefix}{value}"))
        };
        let set = |prefix: &str, items: &[String]| {
            (!items.is_empty())
                .then(|| format!("{prefix} {{ {} }}", items.join(", ").replace(':', "-")))
        };
        let address = |side: &str, value: &Option<String>| {
            let is_v6 = family == Family::V6 || value.as_ref()?.contains(':');
            one(&format!("{} {side} ", if is_v6 { "ip6" } else { "ip" }), value)
        };
        let has_ports = !self.dport.is_empty() || !self.sport.is_empty();
        let protocol = match &self.proto {
            None if has_ports => bail!("ports need a `proto`"),
            protocol => protocol.as_deref().unwrap_or_default(),
        };
        let implies_protocol =
            has_ports || !self.icmp_type.is_empty() || !self.icmpv6_type.is_empty();
        let parts = [
            one("meta iifname ", &self.input),
            one("meta oifname ", &self.of),
            set("ct state", &self.connstate),
            set("icmp type", &self.icmp_type),
            set("icmpv6 type", &self.icmpv6_type),
            set("meta pkttype", &self.pkttype),
            self.counter.then(|| "counter".into()),
            address("saddr", &self.source),
            address("daddr", &self.destination),
            one("meta l4proto ", &self.proto).filter(|_| !implies_protocol),
            set(&format!("{protocol} dport"), &self.dport),
            set(&format!("{protocol} sport"), &self.sport),
            self.jump.clone(),
            one("redirect to ", &self.redirect_to),
            self.address.clone(),
            one("reject with ", &self.reject_with),
        ];
        Ok(parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

/// A form that is the same however `nft` rewrites the rule's quotes, sets and counters.
pub fn normalised(rule: &str) -> Vec<String> {
    let bare = rule.replace(['{', '}', '"'], " ").replace("ipv6-icmp", "icmpv6");
    let tight = bare.split(',').map(str::trim).collect::<Vec<_>>().join(",");
    let mut words = tight.split_whitespace();
    let mut normal = Vec::new();
    while let Some(word) = words.next() {
        match word {
            "packets" | "bytes" => drop(words.next()),
            "meta" | "to" => {}
            _ => {
                let host_prefix = if word.contains(':') { "/128" } else { "/32" };
                let mut items: Vec<_> = word
                    .split(',')
                    .map(|item| item.trim_end_matches(host_prefix).trim_start_matches(':'))
                    .collect();
                items.sort_unstable();
                normal.push(items.join(","));
            }
        }
    }
    normal
}
