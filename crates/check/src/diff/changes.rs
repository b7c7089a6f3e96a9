//! What differs between two reviews of one minion.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use brine_host::fs::unified_diff;
use brine_value::{Map, Value};

use super::mask::Mask;
use crate::explain::one_line;
use crate::review::{Content, Review, Reviewed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateChange {
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub id: String,
    pub function: String,
    pub location: Option<String>,
    /// Each name, with its old and new value as JSON.
    pub arguments: Vec<(String, Option<String>, Option<String>)>,
    /// Each path, with the hunks of a unified diff or a remark.
    pub files: Vec<(String, String)>,
}

pub struct Comparer<'a> {
    /// `None` shows everything.
    pub mask: Option<&'a Mask>,
    /// The folders of the old and the new tree.
    pub folders: [&'a Path; 2],
}

impl Comparer<'_> {
    /// Also tells whether the states that both have would run in another order.
    pub fn states(&self, old: &Review, new: &Review) -> (Vec<StateChange>, bool) {
        let (old_keys, new_keys) = (keys(old), keys(new));
        let mut unmatched: HashMap<_, _> =
            old_keys.iter().zip(old.states.iter().enumerate()).collect();
        let (mut changes, mut old_positions) = (Vec::new(), Vec::new());
        for (key, state) in new_keys.iter().zip(&new.states) {
            let before = unmatched.remove(key);
            old_positions.extend(before.map(|(position, _)| position));
            changes.extend(self.state(before.map(|(_, state)| state), Some(state)));
        }
        let removed: BTreeMap<_, _> = unmatched.into_values().collect();
        changes.extend(removed.into_values().filter_map(|state| self.state(Some(state), None)));
        (changes, !old_positions.is_sorted())
    }

    fn state(&self, old: Option<&Reviewed>, new: Option<&Reviewed>) -> Option<StateChange> {
        let (change, state, folder) = match (old, new) {
            (Some(_), Some(new)) => ("changed", new, self.folders[1]),
            (None, Some(new)) => ("added", new, self.folders[1]),
            (old, None) => ("removed", old?, self.folders[0]),
        };
        let (before, after) = (arguments(old), arguments(new));
        let shown = |value: Option<&Value>| value.map(|value| one_line(&self.hidden_value(value)));
        let names = after.keys().chain(before.keys().filter(|name| !after.contains_key(*name)));
        let arguments: Vec<_> = names
            .filter(|name| new.is_some() && before.get(*name) != after.get(*name))
            .filter(|name| old.is_some() || *name != "fun")
            .map(|name| {
                (name.to_text().into_owned(), shown(before.get(name)), shown(after.get(name)))
            })
            .collect();
        let files = if new.is_some() { self.files(old, new) } else { Vec::new() };
        if change == "changed" && arguments.is_empty() && files.is_empty() {
            return None;
        }
        let (module, function) = state.chunk.callee();
        let location = state.chunk.location().map(|at| relative(folder, &at.to_string()));
        let (id, function) = (self.hidden(state.chunk.id()), format!("{module}.{function}"));
        Some(StateChange { change, id, function, location, arguments, files })
    }

    fn files(&self, old: Option<&Reviewed>, new: Option<&Reviewed>) -> Vec<(String, String)> {
        let mut pairs: BTreeMap<&str, [Option<&Content>; 2]> = BTreeMap::new();
        for (side, state) in [old, new].into_iter().enumerate() {
            for (path, content) in state.into_iter().flat_map(|state| &state.files) {
                pairs.entry(path).or_default()[side] = Some(content);
            }
        }
        let differing = pairs.into_iter().filter(|(_, [old, new])| old != new);
        differing.map(|(path, [old, new])| (self.hidden(path), self.content(old, new))).collect()
    }

    fn content(&self, old: Option<&Content>, new: Option<&Content>) -> String {
        let (old, new) = match (old, new) {
            (_, None) => return "no longer from the tree".into(),
            (Some(Content::Unknown), _) | (_, Some(Content::Unknown)) => {
                return "does not render on one side".into();
            }
            (Some(Content::Text(old)), Some(Content::Text(new))) => (old.as_str(), new),
            (None, Some(Content::Text(new))) => ("", new),
            _ => return "binary or large content differs".into(),
        };
        let ended = |text: &str| match text.ends_with('\n') || text.is_empty() {
            true => text.to_owned(),
            false => format!("{text}\n\\ No newline at end of file\n"),
        };
        let diff = unified_diff(&ended(old), &ended(new));
        let lines = diff.lines().skip(2).map(|line| match line.split_at_checked(1) {
            Some((sign, text)) if sign != "@" && !text.starts_with("\\ No newline") => {
                format!("{sign}{}", self.hidden(text))
            }
            _ => line.to_owned(),
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    fn hidden(&self, text: &str) -> String {
        self.mask.map_or_else(|| text.to_owned(), |mask| mask.hide(text))
    }

    fn hidden_value(&self, value: &Value) -> Value {
        match value {
            Value::List(items) => {
                items.iter().map(|item| self.hidden_value(item)).collect::<Vec<_>>().into()
            }
            Value::Map(entries) => entries
                .iter()
                .map(|(key, value)| (self.hidden_value(key), self.hidden_value(value)))
                .collect::<Map>()
                .into(),
            Value::Null | Value::Bool(_) => value.clone(),
            _ => match self.hidden(&value.to_text()) {
                text if text == value.to_text() => value.clone(),
                text => text.into(),
            },
        }
    }
}

pub fn relative(folder: &Path, text: &str) -> String {
    text.replace(&format!("{}/", folder.display()), "")
}

/// A state is known by its module and ID. Only those that share both, through `names`, need their names too.
fn keys(review: &Review) -> Vec<(&str, &str, &str)> {
    let mut counts: HashMap<_, usize> = HashMap::new();
    let chunks = || review.states.iter().map(|state| &state.chunk);
    chunks().for_each(|chunk| *counts.entry((chunk.callee().0, chunk.id())).or_default() += 1);
    chunks()
        .map(|chunk| {
            let (module, id) = (chunk.callee().0, chunk.id());
            (module, id, if counts.get(&(module, id)) > Some(&1) { chunk.name() } else { "" })
        })
        .collect()
}

/// Leaves out what follows from a state's place, and what its file's diff shows.
fn arguments(state: Option<&Reviewed>) -> Map {
    let Some(Reviewed { chunk, files }) = state else { return Map::new() };
    let mut arguments = chunk.low().clone();
    arguments.retain(|key, value| match &*key.to_text() {
        "state" | "order" => false,
        "contents" => files.is_empty(),
        "name" => value.as_str() != Some(chunk.id()),
        key => !key.starts_with("__"),
    });
    arguments
}
