//! Finding the minion's id.

use std::fs;
use std::net::IpAddr;
use std::path::Path;

use brine_diagnostic::{Result, error};
use brine_formats::text;
use brine_value::{Str, Value};

use crate::Layers;

/// The `id` setting, else the remembered id, else the machine's full name, which is then remembered.
pub fn minion_id(layers: &Layers, root_dir: &Path) -> Result<Str> {
    let id = match layers.name("id")? {
        Some(id) => id,
        None => remembered_or_detected(layers, &root_dir.join("etc/salt/minion_id"))?.into(),
    };
    Ok(match layers.name("append_domain")? {
        Some(domain) if !id.ends_with(&*domain) && !id.ends_with('.') => {
            format!("{id}.{domain}").into()
        }
        _ => id,
    })
}

fn remembered_or_detected(layers: &Layers, id_file: &Path) -> Result<String> {
    let remembers = layers.flag("minion_id_caching");
    if remembers && let Ok(content) = fs::read(id_file) {
        let written = text::decode(&content)
            .map_err(|problem| problem.in_file(&id_file.to_string_lossy()))?;
        let id = text::lines(&written).next().unwrap_or_default().trim();
        if !id.is_empty() && id != "localhost" {
            return Ok(id.to_owned());
        }
    }
    if layers.flag("id_function") {
        let problem = error!("Brine does not support the setting `id_function`; set `id`");
        return Err(layers.blame("id_function", problem));
    }
    let mut id = full_host_name();
    if layers.flag("minion_id_lowercase") {
        id = id.to_lowercase();
    }
    let id = without_domain(&id, &layers.get("minion_id_remove_domain")?).to_owned();
    if remembers {
        remember(id_file, &id);
    }
    Ok(id)
}

/// Keeps the id when a state renames the machine. A user who may not write there detects it each time.
fn remember(id_file: &Path, id: &str) {
    let draft = id_file.with_extension(std::process::id().to_string());
    if fs::write(&draft, id).and_then(|()| fs::rename(&draft, id_file)).is_err() {
        fs::remove_file(&draft).ok();
    }
}

/// `domain` is true for any domain, or names the one to remove.
fn without_domain<'a>(id: &'a str, domain: &Value) -> &'a str {
    let is_removed = |rest: &str| match domain {
        Value::Str(domain) => rest.eq_ignore_ascii_case(domain),
        other => other.is_truthy(),
    };
    id.match_indices('.')
        .filter_map(|(dot, _)| id.get(..dot).zip(id.get(dot + 1..)))
        .find(|(_, rest)| is_removed(rest))
        .map_or(id, |(host, _)| host)
}

fn full_host_name() -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let hosts = fs::read_to_string("/etc/hosts").unwrap_or_default();
    let full = name_in_hosts(&hosts, &host).map(String::from).or_else(|| name_in_dns(&host));
    let configured = || fs::read_to_string("/etc/hostname").ok().map(|name| name.trim().to_owned());
    full.into_iter()
        .chain([host])
        .chain(std::iter::once_with(configured).flatten())
        .find(|name| is_distinctive(name))
        .unwrap_or_else(|| "localhost".to_owned())
}

fn is_distinctive(name: &str) -> bool {
    !name.is_empty() && !["localhost", "ip6-", "ipv6-"].iter().any(|start| name.starts_with(start))
}

/// What a forward and then a reverse look-up of `host` would find in the hosts file.
fn name_in_hosts<'a>(hosts: &'a str, host: &str) -> Option<&'a str> {
    let entries = || {
        hosts.lines().filter_map(|line| {
            let mut words = line.split('#').next()?.split_whitespace();
            Some((words.next()?.parse::<IpAddr>().ok()?, words))
        })
    };
    let (address, _) =
        entries().find(|(_, names)| names.clone().any(|name| name.eq_ignore_ascii_case(host)))?;
    let (_, mut names) = entries().find(|(other, _)| *other == address)?;
    names.clone().find(|name| name.contains('.')).or_else(|| names.next())
}

fn name_in_dns(host: &str) -> Option<String> {
    let address = dns_lookup::lookup_host(host).ok()?.next()?;
    dns_lookup::lookup_addr(&address).ok().filter(|name| name.parse::<IpAddr>().is_err())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_full_name_in_the_hosts_file() {
        let hosts = "127.0.0.1 localhost tied\n127.0.1.1 box box.example.org # comment\n";
        assert_eq!(name_in_hosts(hosts, "box"), Some("box.example.org"));
        assert_eq!(name_in_hosts(hosts, "tied"), Some("localhost"));
        assert_eq!(name_in_hosts(hosts, "comment"), None);
    }

    #[test]
    fn removes_any_domain_or_the_named_one() {
        assert_eq!(without_domain("a.b.org", &true.into()), "a");
        assert_eq!(without_domain("a.b.org", &"ORG".into()), "a.b");
        assert_eq!(without_domain("a.b.org", &false.into()), "a.b.org");
    }
}
