//! The `urlize` filter, which turns addresses in text into links.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use brine_diagnostic::Result;

use super::text::is_word_part;
use crate::methods::{flag, given, text_or};
use crate::object::escape_html;
use crate::syntax::is_space;
use crate::{Args, Object, Runtime};

/// The endings that make a bare name count as a web address.
const WELL_KNOWN_DOMAINS: [&str; 8] = ["com", "net", "int", "edu", "gov", "org", "info", "mil"];
const BRACKETS: [(&str, &str); 3] = [("(", ")"), ("<", ">"), ("&lt;", "&gt;")];

pub fn urlize(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [limit, nofollow, target, rel, schemes] =
        args.optional(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?.map(given);
    let mut relations =
        BTreeSet::from_iter(text_or(&rel, "")?.split_whitespace().chain(["noopener"]));
    relations.extend(flag(nofollow)?.then_some("nofollow"));
    let mut attributes = format!(" rel=\"{}\"", escape_html(&Vec::from_iter(relations).join(" ")));
    if let Some(target) = target {
        attributes += &format!(" target=\"{}\"", target.escaped()?);
    }
    let linker = Linker {
        attributes,
        limit: limit.map_or(Ok(usize::MAX), |limit| limit.expect_count())?,
        schemes: schemes.map_or(Ok(Vec::new()), |schemes| schemes.to_vec())?,
    };
    let mut out = String::new();
    for piece in value.escaped()?.split_inclusive(is_space) {
        let (start, end) = address_within(piece.trim_end_matches(is_space));
        let address = &piece[start..end];
        out.extend([
            &piece[..start],
            linker.link(address).as_deref().unwrap_or(address),
            &piece[end..],
        ]);
    }
    Ok(if rt.autoescapes() { Object::Markup(out.into()) } else { out.into() })
}

/// The bounds of `word` without the brackets and punctuation around it.
fn address_within(word: &str) -> (usize, usize) {
    let mut core = word;
    while let Some(rest) = BRACKETS.iter().find_map(|(open, _)| core.strip_prefix(open)) {
        core = rest;
    }
    let start = word.len() - core.len();
    while let Some(rest) = core.strip_suffix("&gt;").or(core.strip_suffix([')', '>', '.', ','])) {
        core = rest;
    }
    let mut end = start + core.len();
    for (open, close) in BRACKETS {
        let count = |bracket| word[start..end].matches(bracket).count();
        let unclosed = if count(open) > count(close) { count(open) } else { 0 };
        end += word[end..]
            .match_indices(close)
            .take(unclosed)
            .last()
            .map_or(0, |(at, _)| at + close.len());
    }
    (start, end)
}

struct Linker {
    attributes: String,
    limit: usize,
    schemes: Vec<Object>,
}

impl Linker {
    fn link(&self, address: &str) -> Option<String> {
        let attributes = &self.attributes;
        if is_web_address(address) {
            let has_scheme = address.starts_with("http://") || address.starts_with("https://");
            let scheme = if has_scheme { "" } else { "https://" };
            let cut = address.char_indices().nth(self.limit);
            let label =
                cut.map_or_else(|| address.into(), |(at, _)| format!("{}...", &address[..at]));
            return Some(format!("<a href=\"{scheme}{address}\"{attributes}>{label}</a>"));
        }
        let bare = Some(address)
            .filter(|it| !it.starts_with("www.") && !it.starts_with('@') && !it.contains(':'));
        if let Some(mailbox) = address.strip_prefix("mailto:").or(bare).filter(|it| is_mailbox(it))
        {
            return Some(format!("<a href=\"mailto:{mailbox}\">{mailbox}</a>"));
        }
        let mut schemes = self.schemes.iter().filter_map(Object::as_str);
        schemes
            .any(|scheme| address != scheme && address.starts_with(scheme))
            .then(|| format!("<a href=\"{address}\"{attributes}>{address}</a>"))
    }
}

fn is_mailbox(address: &str) -> bool {
    address.rsplit_once('@').is_some_and(|(user, domain)| {
        let is_word = |text: &str| !text.is_empty() && text.chars().all(is_word_part);
        !user.is_empty()
            && domain.starts_with(is_word_part)
            && is_word(&domain.replace(['.', '-'], ""))
            && domain.rsplit_once('.').is_some_and(|(_, ending)| is_word(ending))
    })
}

fn is_web_address(address: &str) -> bool {
    let address = address.to_lowercase();
    let after_scheme = address.strip_prefix("http://").or(address.strip_prefix("https://"));
    let authority =
        after_scheme.unwrap_or(&address).split(['/', '?', '#']).next().unwrap_or_default();
    let is_port =
        |port: &str| (1..=5).contains(&port.len()) && port.bytes().all(|c| c.is_ascii_digit());
    let host =
        authority.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(authority, |it| it.0);
    let in_brackets = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    if host.parse::<Ipv4Addr>().is_ok()
        || in_brackets.is_some_and(|it| it.parse::<Ipv6Addr>().is_ok())
    {
        return after_scheme.is_some();
    }
    let mut labels = host.split('.');
    let ending = labels.next_back().unwrap_or_default();
    let is_label = |label: &str, least| {
        label.len() >= least && label.chars().all(|c| is_word_part(c) || "%-".contains(c))
    };
    if after_scheme.is_some() || host.starts_with("www.") {
        let is_ending =
            ending.starts_with("xn--") || ending.bytes().all(|c| c.is_ascii_lowercase());
        is_ending && is_label(ending, 2) && labels.all(|label| is_label(label, 1))
    } else {
        host.contains('.')
            && WELL_KNOWN_DOMAINS.contains(&ending)
            && labels.all(|label| is_label(label, 2))
    }
}
