//! An Ansible inventory, as `ansible-inventory` reads it.

use std::collections::BTreeSet;
use std::path::Path;

use brine_formats::json;
use brine_function::prelude::*;

use super::Listed;

/// A roster's key, and the variables that give it.
const KEYS: [(&str, [&str; 2]); 5] = [
    ("host", ["ansible_host", "ansible_ssh_host"]),
    ("passwd", ["ansible_password", "ansible_ssh_pass"]),
    ("port", ["ansible_port", "ansible_ssh_port"]),
    ("priv", ["ansible_private_key_file", "ansible_ssh_private_key_file"]),
    ("user", ["ansible_user", "ansible_ssh_user"]),
];

pub fn inventory(cx: &Context, path: &Path) -> Result<Listed> {
    let program =
        cx.which("ansible-inventory").explain(|| "this roster needs `ansible-inventory`")?;
    // It would take a missing file for an empty inventory.
    path.metadata().explain(|| format!("cannot read the roster {}", path.display()))?;
    let output = cx.command(program).args(["--list", "-i"]).arg(path).succeed()?.text();
    let inventory: Map = json::load(&output)
        .ok()
        .and_then(|value| value.parse().ok())
        .explain(|| "`ansible-inventory` did not print an inventory")?;
    let variables = inventory.traverse("_meta:hostvars", ":");
    let entry_of = |host: &str| {
        let own = variables.and_then(|all| all.get(host)).and_then(Value::as_map);
        entry(host, own.cloned().unwrap_or_default())
    };
    let groups = inventory
        .keys()
        .map(|group| (group, Vec::from_iter(members(&inventory, &group.to_text()))));
    Ok(Listed {
        entries: members(&inventory, "all").iter().map(|host| (host, entry_of(host))).collect(),
        groups: groups.collect(),
        origins: None,
    })
}

/// The other variables become the minion's settings.
fn entry(host: &str, mut variables: Map) -> Map {
    let mut entry = map! { "host" => host };
    for (key, names) in KEYS {
        for value in names.iter().filter_map(|name| variables.remove(*name)) {
            entry.insert(key, value);
        }
    }
    let has_sudo_password = variables.remove("ansible_sudo_pass").map(|given| given.is_truthy());
    let becomes = variables.remove("ansible_become").map(|given| is_yes(&given));
    entry.extend(becomes.or(has_sudo_password).map(|sudo| ("sudo", sudo)));
    entry.extend((!variables.is_empty()).then_some(("minion_opts", variables)));
    entry
}

/// An INI inventory gives its booleans as text.
fn is_yes(value: &Value) -> bool {
    matches!(
        value.to_text().trim().to_lowercase().as_str(),
        "1" | "on" | "t" | "true" | "y" | "yes"
    )
}

fn members(inventory: &Map, group: &str) -> BTreeSet<String> {
    let (mut hosts, mut seen, mut waiting) =
        (BTreeSet::new(), BTreeSet::new(), vec![group.to_owned()]);
    while let Some(group) = waiting.pop() {
        let listed = |key: &str| -> Vec<String> {
            inventory.get(&group).and_then(|group| group.get(key)?.parse().ok()).unwrap_or_default()
        };
        if seen.insert(group.clone()) {
            hosts.extend(listed("hosts"));
            waiting.extend(listed("children"));
        }
    }
    hosts
}
