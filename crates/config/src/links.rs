//! `sdb://` URIs among the settings. The stores that they name are known only to later crates.

use std::sync::OnceLock;

use brine_diagnostic::{Explain, Result};
use brine_value::{Map, Value};

use crate::Layers;

/// Given all settings and a URI, finds its value. `None` leaves the URI as it is.
pub type LinkFollower = fn(&Map, &str) -> Result<Option<Value>>;

static FOLLOWER: OnceLock<LinkFollower> = OnceLock::new();

/// Every configuration that is loaded from now on has its URIs replaced with their values.
pub fn follow_links_with(follower: LinkFollower) {
    FOLLOWER.get_or_init(|| follower);
}

/// Replaces the URIs in a value from some other file, using the stores that `settings` define.
pub fn follow_links_in(value: &mut Value, settings: &Map) -> Result<()> {
    match FOLLOWER.get() {
        Some(follower) if has_link(value) => replace(value, &|uri| follower(settings, uri)),
        _ => Ok(()),
    }
}

pub(crate) fn follow_all(layers: &mut Layers) -> Result<()> {
    let Some(follower) = FOLLOWER.get() else { return Ok(()) };
    let written = layers.settings.clone();
    for (name, value) in written.iter().filter(|(_, value)| has_link(value)) {
        let (name, mut value) = (name.to_text(), value.clone());
        let followed = replace(&mut value, &|uri| follower(&written, uri));
        followed
            .explain(|| format!("setting `{name}`"))
            .map_err(|problem| layers.blame(&name, problem))?;
        layers.set(&name, value);
    }
    Ok(())
}

fn has_link(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with("sdb://"),
        Value::List(items) => items.iter().any(has_link),
        Value::Map(entries) => entries.values().any(has_link),
        _ => false,
    }
}

fn replace(value: &mut Value, follow: &impl Fn(&str) -> Result<Option<Value>>) -> Result<()> {
    match value {
        Value::Str(text) => {
            if let Some(found) = follow(text)? {
                *value = found;
            }
            Ok(())
        }
        Value::List(items) => {
            items.items_mut().iter_mut().try_for_each(|item| replace(item, follow))
        }
        Value::Map(entries) => entries.iter_mut().try_for_each(|(_, item)| replace(item, follow)),
        _ => Ok(()),
    }
}
