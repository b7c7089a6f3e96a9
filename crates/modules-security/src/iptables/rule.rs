//! Turning named arguments into a rule, in the order that Salt writes them.

use brine_function::prelude::*;

/// The options of targets, which `iptables` only takes after `--jump`.
const AFTER_JUMP: &str = "j jump add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask \
    del-set ecn-tcp-remove exist expevents gateway hash-init hashmode helper label local-node log-ip-options log-level \
    log-prefix log-tcp-options log-tcp-sequence log-uid map-set mask mss new nfmask nflog-group nflog-prefix nflog-range \
    nflog-threshold nodst notrack on-ip on-port or-mark or-tos persistent queue-balance queue-bypass queue-num random \
    random-fully rateest-ewmalog rateest-interval rateest-name reject-with restore restore-mark sack-perm save-mark selctx \
    set-class set-dscp set-dscp-class set-mark set-mss set-tos set-xmark strip-options timeout timestamp to to-destination \
    to-ports to-source total-nodes tproxy-mark ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix \
    ulog-qthreshold wscale xor-mark xor-tos zone zone-orig zone-reply dst-pfx hl-dec hl-inc hl-set hmark-dport-mask \
    hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd hmark-spi-mask hmark-sport-mask hmark-src-prefix \
    hmark-tuple led-always-blink led-delay led-trigger-id queue-cpu-fanout src-pfx to-port addr and-mask delude honeypot \
    or-mask prefix reset reuse set-mac shift static tarpit tname ttl";

pub fn build(options: Map) -> Result<String> {
    let mut rule = Builder { options, parts: Vec::new() };
    rule.options.retain(|key, _| {
        !key.to_text().starts_with("__") && !["name", "state", "save"].iter().any(|own| key == own)
    });
    rule.rename("target", "jump");
    // With the policy match, `proto` is that match's own option.
    if rule.options.get_str("match") != Some("policy") {
        rule.rename("proto", "protocol");
    }
    let has_protocol = rule.options.contains_key("protocol");
    rule.negatable("if", "-i");
    rule.negatable("of", "-o");
    rule.negatable("protocol", "-p");
    rule.matches();
    rule.negatable("proto", "--proto");
    for set in rule.options.remove("match-set").iter().flat_map(items) {
        let (negation, set) = split_negation(&set);
        rule.parts.push(format!("-m set {negation}--match-set {set}"));
    }
    rule.load_for("connstate", "state");
    rule.negatable("connstate", "--state");
    rule.negatable("dport", "--dport");
    rule.negatable("sport", "--sport");
    for key in ["dports", "sports"] {
        if rule.options.contains_key(key) && !has_protocol {
            bail!("`{key}` needs a `protocol`");
        }
        rule.load_for(key, "multiport");
        rule.negatable(key, &format!("--{key}"));
    }
    rule.load_for("comment", "comment");
    if let Some(comment) = rule.options.remove("comment") {
        rule.parts.push(format!("--comment {}", quoted(&comment.to_text())));
    }
    if rule.options.get("set").is_some_and(Value::is_truthy) {
        rule.negatable("set", "--match-set");
    }
    let target: Vec<_> = AFTER_JUMP
        .split(' ')
        .filter_map(|key| Some(target_option(key, &rule.options.remove(key)?)))
        .collect();
    for key in Vec::from_iter(rule.options.keys().map(Value::to_string)) {
        rule.negatable(&key, &format!("{}{key}", if key.len() == 1 { "-" } else { "--" }));
    }
    if !rule.options.is_empty() {
        bail!("a rule's options must have text for names");
    }
    Ok([rule.parts, target].concat().join(" "))
}

/// Splits as a shell would, but with no comments.
pub fn words(rule: &str) -> Result<Vec<String>> {
    let Some(words) = shlex::split(&rule.replace('#', "\0")) else {
        bail!("the rule `{rule}` has an unclosed quote")
    };
    Ok(words.iter().map(|word| word.replace('\0', "#")).collect())
}

struct Builder {
    options: Map,
    parts: Vec<String>,
}

impl Builder {
    fn rename(&mut self, old: &str, new: &str) {
        if let Some(value) = self.options.remove(old) {
            self.options.insert(new, value);
        }
    }

    /// A list is joined with commas, and negated as a whole if any item is.
    fn negatable(&mut self, key: &str, flag: &str) {
        let Some(value) = self.options.remove(key) else { return };
        let items = items(&value);
        let (negations, values): (Vec<_>, Vec<_>) =
            items.iter().map(|item| split_negation(item)).unzip();
        let negation = negations.into_iter().max().unwrap_or_default();
        self.parts.push(format!("{negation}{flag} {}", values.join(",")).trim_end().to_owned());
    }

    fn matches(&mut self) {
        for name in self
            .options
            .remove("match")
            .iter()
            .flat_map(items)
            .collect::<Vec<_>>()
            .iter()
            .flat_map(|names| names.split(','))
        {
            self.parts.push(format!("-m {}", name.trim()));
            if ["pknock", "quota2", "recent"].contains(&name.trim()) {
                self.parts
                    .extend(self.options.remove("name_").map(|name| format!("--name {name}")));
            }
        }
    }

    fn load_for(&mut self, key: &str, extension: &str) {
        let part = format!("-m {extension}");
        if self.options.contains_key(key) && !self.parts.contains(&part) {
            self.parts.push(part);
        }
    }
}

fn items(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::List(list) => list.iter().map(Value::to_string).collect(),
        _ => vec![value.to_string()],
    }
}

/// `notes` is a name, and `not es` or `not22` a negation.
fn split_negation(value: &str) -> (&'static str, &str) {
    let after_not = value
        .strip_prefix("not")
        .filter(|rest| rest.starts_with(|next: char| next == ' ' || next.is_ascii_digit()));
    value.strip_prefix('!').or(after_not).map_or(("", value), |rest| ("! ", rest.trim_start()))
}

fn target_option(key: &str, value: &Value) -> String {
    match value.to_text() {
        text if value.is_null() || text.is_empty() => format!("--{key}"),
        text if text.contains(char::is_whitespace) => format!("--{key} {}", quoted(&text)),
        text => format!("--{key} {text}"),
    }
}

fn quoted(text: &str) -> String {
    let bare = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text);
    format!("\"{}\"", bare.replace('\\', "\\\\").replace('"', "\\\""))
}
