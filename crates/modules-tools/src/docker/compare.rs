//! How two containers differ, from what the engine says about each.

use brine_function::prelude::*;

use super::engine::{Fields, to_json};
use crate::report::old_and_new;

const ASSIGNED: [&str; 4] = ["IPAddress", "Gateway", "GlobalIPv6Address", "IPv6Gateway"];

/// The differences in `Config` and `HostConfig`. Images are compared by id, elsewhere.
pub fn settings(old: &Value, new: &Value) -> Map {
    let mut differences = Map::new();
    for section in ["Config", "HostConfig"] {
        let (before, after) = (old.mapping(section), new.mapping(section));
        for key in before.keys().chain(after.keys()).filter_map(Value::as_str) {
            let (before, after) = (comparable(old, section, key), comparable(new, section, key));
            if differ(&before, &after) {
                differences.child(section).insert(key, old_and_new(before, after));
            }
        }
    }
    differences
}

fn comparable(container: &Value, section: &str, key: &str) -> Value {
    let value = container.at(section).at(key);
    let sorted = |mut items: Vec<Value>| {
        items.sort_by_cached_key(to_json);
        if items.is_empty() { Value::Null } else { items.into() }
    };
    match key {
        // Some engines fill the address in once the container runs.
        "Image" | "MacAddress" => Value::Null,
        "Hostname" if is_generated(container, value) => Value::Null,
        "Env" | "Ulimits" => sorted(value.items("").to_vec()),
        // The engine writes a link as `/target:/own-name/alias`.
        "Links" => {
            let own = format!(":{}/", container.text("Name"));
            sorted(
                value
                    .items("")
                    .iter()
                    .map(|link| link.to_text().replace(&own, ":/").into())
                    .collect(),
            )
        }
        _ => value.clone(),
    }
}

/// A host name is chosen by the engine if it is the short id, or comes with another's network.
fn is_generated(container: &Value, hostname: &Value) -> bool {
    let mode = container.text("HostConfig.NetworkMode");
    container.text("Id").get(..12) == hostname.as_str()
        || mode == "host"
        || mode.starts_with("container:")
}

pub fn differ(old: &Value, new: &Value) -> bool {
    old != new && (old.is_truthy() || new.is_truthy())
}

/// The differences on each network.
pub fn networks(old: &Value, new: &Value) -> Map {
    let (before, after) =
        (old.mapping("NetworkSettings.Networks"), new.mapping("NetworkSettings.Networks"));
    let mut differences = Map::new();
    for name in before.keys().chain(after.keys()) {
        let (before, after) = (before.get(name), after.get(name));
        let mut changes = Map::new();
        for key in ["Aliases", "Links", "IPAMConfig"] {
            let (before, after) = (chosen(old, before, key), chosen(new, after, key));
            if differ(&before, &after) {
                changes.insert(key, old_and_new(before, after));
            }
        }
        let (was, is) = (addressing(before), addressing(after));
        if was != is && was == "automatic" {
            changes.extend(assigned(before).map(|(key, value)| (key, old_and_new(value, ()))));
        }
        if was != is
            && [was, is].contains(&"automatic")
            && !ASSIGNED.iter().any(|key| changes.contains_key(*key))
        {
            changes.insert("IPConfiguration", old_and_new(was, is));
        }
        if !changes.is_empty() {
            differences.insert(name, changes);
        }
    }
    differences
}

/// Replaces the promise of an automatic address by the one that the running container got.
pub fn fill_in_addresses(differences: &mut Map, container: &Value) {
    for (name, changes) in differences.iter_mut() {
        let is_automatic = changes.text("IPConfiguration.new") == "automatic";
        let addresses: Vec<_> =
            assigned(container.at("NetworkSettings.Networks").get(name)).collect();
        if let Some(changes) =
            changes.as_map_mut().filter(|_| is_automatic && !addresses.is_empty())
        {
            changes.remove("IPConfiguration");
            changes.extend(addresses.into_iter().map(|(key, value)| (key, old_and_new((), value))));
        }
    }
}

fn assigned(endpoint: Option<&Value>) -> impl Iterator<Item = (&'static str, &Value)> {
    ASSIGNED
        .into_iter()
        .filter_map(move |key| Some((key, endpoint?.get(key).filter(|value| value.is_truthy())?)))
}

fn addressing(endpoint: Option<&Value>) -> &'static str {
    match endpoint {
        None => "not connected",
        Some(endpoint) if endpoint.mapping("IPAMConfig").values().any(Value::is_truthy) => "static",
        Some(_) => "automatic",
    }
}

/// A field of an endpoint, without what the engine adds to it.
fn chosen(container: &Value, endpoint: Option<&Value>, key: &str) -> Value {
    let Some(value) = endpoint.map(|endpoint| endpoint.at(key)) else { return Value::Null };
    let value: Value = match value {
        Value::List(items) => {
            let own = [
                container.text("Id").get(..12).unwrap_or_default(),
                container.text("Config.Hostname"),
            ];
            let names = items.iter().filter_map(Value::as_str).filter(|name| !own.contains(name));
            names.collect::<std::collections::BTreeSet<_>>().into()
        }
        Value::Map(fields) => {
            fields.iter().filter(|(_, value)| value.is_truthy()).collect::<Map>().into()
        }
        other => other.clone(),
    };
    if value.is_truthy() { value } else { Value::Null }
}
