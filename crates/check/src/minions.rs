//! The minions that a tree is compiled for: from a file of grains, from a master's cache, or this machine.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail, did_you_mean};
use brine_formats::msgpack::{self, Binary};
use brine_formats::{glob, json, text, yaml};
use brine_store::{Cluster, Store};
use brine_value::{Map, Str, Value};

use crate::Request;

#[derive(Clone, Debug)]
pub struct Minion {
    pub id: Str,
    /// `None` stands for this machine's.
    pub grains: Option<Map>,
    /// What a master last compiled for it. Read only where external pillars make it of use.
    pub(crate) cached_pillar: Option<Map>,
}

pub(crate) fn chosen(
    request: &Request,
    own_id: &Str,
    master: Option<&Config>,
) -> Result<Vec<Minion>> {
    let named = match request.minions.as_slice() {
        [only] if !glob::has_wildcards(only) => Some(only),
        _ => None,
    };
    let mut known = match (&request.grains, master) {
        (Some(file), _) => from_file(file, named, own_id)?,
        (None, Some(master)) => cached(master)?,
        (None, None) => Vec::new(),
    };
    if known.is_empty() {
        if let Some(pattern) = request.minions.iter().find(|pattern| glob::has_wildcards(pattern)) {
            bail!("no minion is known to match `{pattern}` against; give --grains");
        }
        let ids = if request.minions.is_empty() {
            std::slice::from_ref(own_id)
        } else {
            &request.minions
        };
        return Ok(ids
            .iter()
            .map(|id| Minion { id: id.clone(), grains: None, cached_pillar: None })
            .collect());
    }
    for pattern in &request.minions {
        if !known.iter().any(|minion| glob::matches(pattern, &minion.id)) {
            let hint = did_you_mean(pattern, known.iter().map(|minion| &minion.id));
            bail!("no known minion matches `{pattern}`{hint}");
        }
    }
    let patterns = &request.minions;
    known.retain(|minion| {
        patterns.is_empty() || patterns.iter().any(|pattern| glob::matches(pattern, &minion.id))
    });
    Ok(known)
}

fn described(id: Str, mut grains: Map, cached_pillar: Option<Map>) -> Minion {
    grains.insert("id", &id);
    Minion { id, grains: Some(grains), cached_pillar }
}

/// A map of nothing but maps holds several minions. `salt-call` names its one minion `local`.
fn from_file(file: &Path, named: Option<&Str>, own_id: &Str) -> Result<Vec<Minion>> {
    let name = file.to_string_lossy();
    let content = fs::read(file).explain(|| format!("cannot read {name}"))?;
    let text = text::decode(&content).map_err(|error| error.in_file(&name))?;
    let data =
        json::load(&text).or_else(|_| yaml::load(&text)).map_err(|error| error.in_file(&name))?;
    let mut data: Map = data.parse().explain(|| &name)?;
    if let Some(own) = data.get("local").and_then(Value::as_map).filter(|_| data.len() == 1) {
        data = own.clone();
    }
    if data.is_empty() || data.values().any(|value| value.as_map().is_none()) {
        let id = named.cloned().or(data.get_str("id").map(Str::from)).unwrap_or(own_id.clone());
        return Ok(vec![described(id, data, None)]);
    }
    data.iter()
        .map(|(id, grains)| Ok(described(id.to_text().into(), grains.parse()?, None)))
        .collect()
}

/// Brine's own store or, on a master that has yet to switch, Salt's files.
fn cached(master: &Config) -> Result<Vec<Minion>> {
    let wants_pillar = !master.pillar.external.is_empty();
    let store = match Cluster::configured(master)? {
        Some(cluster) => Some(cluster.store().clone()),
        None => Store::open_to_read(&master.cachedir)?,
    };
    let Some(store) = store else {
        return cached_by_salt(&master.cachedir, wants_pillar);
    };
    let mut minions = Vec::new();
    for id in store.minions()?.keys() {
        if let Some(grains) = store.grains(id)? {
            let pillar = if wants_pillar { store.pillar(id)? } else { None };
            minions.push(described(id.as_str().into(), grains, pillar));
        }
    }
    Ok(minions)
}

/// Salt 3006 keeps `minions/ID/data.p`, and 3008 `grains/ID.p` and `pillar/ID.p`.
fn cached_by_salt(cachedir: &Path, wants_pillar: bool) -> Result<Vec<Minion>> {
    let mut found = BTreeMap::new();
    for (id, folder) in entries(&cachedir.join("minions"))? {
        let data = unpacked(&folder.join("data.p"))?.unwrap_or_default();
        let part = |name: &str| data.get(name).and_then(Value::as_map).cloned();
        found.extend(part("grains").map(|grains| (id, (grains, part("pillar")))));
    }
    for (name, file) in entries(&cachedir.join("grains"))? {
        if let Some(id) = name.strip_suffix(".p")
            && let Some(grains) = unpacked(&file)?
        {
            found.insert(id.to_owned(), (grains, unpacked(&cachedir.join("pillar").join(&name))?));
        }
    }
    let describe = |(id, (grains, pillar)): (String, (Map, Option<Map>))| {
        described(id.into(), grains, pillar.filter(|_| wants_pillar))
    };
    Ok(found.into_iter().map(describe).collect())
}

fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.explain(|| format!("cannot read {}", folder.display()))?,
    };
    Ok(listing
        .flatten()
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .collect())
}

fn unpacked(file: &Path) -> Result<Option<Map>> {
    if !file.is_file() {
        return Ok(None);
    }
    let bytes = fs::read(file).explain(|| format!("cannot read {}", file.display()))?;
    Ok(msgpack::load(&bytes, Binary::TextIfValid).explain(|| file.display())?.as_map().cloned())
}
