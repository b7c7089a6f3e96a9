//! Showing the states that `names` made from one ID as one.

use std::collections::HashMap;

use brine_value::{Map, Value, map};

use super::entry::Entry;

/// Joins entries with equal module, ID, SLS and result, at the place of the first.
pub(super) fn by_id(entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let mut groups: Vec<Vec<Entry<'_>>> = Vec::new();
    let mut places = HashMap::new();
    for entry in entries {
        let identity = (
            entry.module,
            entry.id.clone(),
            entry.fields.get("__sls__"),
            Value::from(entry.verdict),
        );
        let place = *places.entry(identity).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(entry),
            None => groups.push(vec![entry]),
        }
    }
    groups.into_iter().filter_map(joined).collect()
}

fn joined(group: Vec<Entry<'_>>) -> Option<Entry<'_>> {
    let states = group.len();
    let milliseconds: f64 = group.iter().map(Entry::milliseconds).sum();
    let changed = group.iter().filter(|entry| entry.changes.is_truthy());
    let changes: Map = changed.map(|entry| (&*entry.name, &entry.changes)).collect();
    let mut first = group.into_iter().next()?;
    if states > 1 {
        let sls = first.fields.get("__sls__").cloned().unwrap_or_default();
        first.name =
            format!("state_compressed_{sls}_{}_{}", first.id, Value::from(first.verdict)).into();
        first.id = format!("{} ({states})", first.id).into();
        first.duration = Some(((milliseconds * 1000.0).round() / 1000.0).into());
        if changes.len() > first.states_changed {
            first.changes = map! { "compressed changes" => &changes }.into();
        }
        (first.states, first.states_changed) = (states, changes.len());
    }
    Some(first)
}
