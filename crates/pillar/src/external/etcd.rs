//! The `etcd` pillar: `PROFILE root=/path`, where the path may hold `%(minion_id)s`.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use brine_config::Config;
use brine_etcd::{Node, Profile};
use brine_function::{Diagnostic, Explain, Result, bail};
use brine_value::{Str, Value};

use super::Call;
use crate::trace::{Layer, Source};

const MINION_ID: &str = "%(minion_id)s";

pub struct Entry {
    /// Empty for the `etcd.*` settings at the top of the configuration.
    pub name: Str,
    pub profile: Profile,
    /// The root, cut wherever the minion's id goes.
    pieces: Vec<String>,
}

/// The profiles that have failed in this compilation, so that an outage is waited for only once.
#[derive(Default)]
struct Failures(Mutex<HashMap<Str, Diagnostic>>);

pub fn load(call: &Call<'_>) -> Result<Layer> {
    let entry = Entry::read(call.config, call.settings)?;
    let root = entry.root_of(&call.cx.config().id)?;
    let failures = call.memory.get_or_default::<Failures>();
    let failures = || failures.0.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(problem) = failures().get(&entry.name) {
        return Err(problem
            .clone()
            .context(format!("{root} was not read, after an earlier failure")));
    }
    let found = brine_etcd::connect(&entry.profile).and_then(|etcd| etcd.read(&root));
    let found =
        found.inspect_err(|problem| drop(failures().insert(entry.name.clone(), problem.clone())));
    let Some(node) = found.explain(|| format!("cannot read {root}"))? else {
        return Ok(Layer::default());
    };
    let root = root.trim_end_matches('/');
    let folder = match node {
        Node::Key(_) => root.rsplit_once('/').unwrap_or_default().0,
        Node::Directory(_) => root,
    };
    Ok(Layer::new(
        node.into_tree(root),
        Source::Etcd { profile: entry.name, folder: folder.into() },
    ))
}

impl Entry {
    pub fn read(config: &Config, written: &Value) -> Result<Self> {
        let written: Option<Str> = written.parse()?;
        let mut words = written.iter().flat_map(|written| written.split_whitespace()).peekable();
        let name = words.next_if(|word| !word.starts_with("root=")).unwrap_or_default();
        let root = words.next().map_or(Some("/"), |word| word.strip_prefix("root="));
        let (Some(root), None) = (root, words.next()) else {
            bail!("expected `PROFILE root=/PATH`")
        };
        let settings = match config.raw.get(name).and_then(Value::as_map) {
            _ if name.is_empty() => &config.raw,
            Some(settings) => settings,
            None => bail!("the configuration has no etcd profile `{name}`"),
        };
        let profile = Profile::from_settings(settings).explain(|| format!("profile `{name}`"))?;
        Ok(Self { name: name.into(), profile, pieces: pieces(root)? })
    }

    pub fn root_of(&self, minion: &str) -> Result<String> {
        if self.pieces.len() > 1 && (minion.contains('/') || matches!(minion, "" | "." | "..")) {
            bail!("the minion's id cannot be one segment of a key");
        }
        Ok(self.pieces.join(minion))
    }

    /// The path that every minion's root is in.
    pub fn common_root(&self) -> &str {
        match self.pieces.as_slice() {
            [whole] => whole,
            [first, ..] => first.rsplit_once('/').unwrap_or_default().0,
            [] => "",
        }
    }
}

/// As with Python's `%` operator, a percent sign is written twice.
fn pieces(mut root: &str) -> Result<Vec<String>> {
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    while let Some((before, rest)) = root.find('%').and_then(|at| root.split_at_checked(at)) {
        piece.push_str(before);
        root = if let Some(after) = rest.strip_prefix(MINION_ID) {
            pieces.push(std::mem::take(&mut piece));
            after
        } else if let Some(after) = rest.strip_prefix("%%") {
            piece.push('%');
            after
        } else {
            bail!("in a root, `%` starts either `{MINION_ID}` or `%%`");
        };
    }
    pieces.push(piece + root);
    Ok(pieces)
}
