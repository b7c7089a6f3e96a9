//! The mine: data that minions leave for each other.

use std::sync::Arc;

use brine_diagnostic::{Explain, Result, bail};
use brine_names::MinionId;
use brine_value::{Map, Value};
use brine_wire::control::Target;

use crate::Master;
use crate::sessions::Request;

/// An entry with this key says who may read it, and holds its value under `__data__`.
const RESTRICTED: &str = "__saltmine_acl__";
/// Of one update. Every job waits while it is stored.
const MAX_ENTRIES: usize = 10_000;

pub async fn change(master: &Arc<Master>, request: &Arc<Request>) -> Result<Value> {
    if !master.settings.minion_data_cache && !master.settings.enforce_mine_cache {
        return Ok(true.into());
    }
    let (id, load) = (request.session.id.clone(), &request.load);
    let (clears_all, removed, added) = match request.command.as_str() {
        "_mine" => (
            load.get("clear").is_some_and(Value::is_truthy),
            None,
            load.get("data").explain(|| "it has no data")?.parse()?,
        ),
        "_mine_delete" => {
            (false, Some(load.get("fun").explain(|| "it names no entry")?.to_string()), Map::new())
        }
        _ => (true, None, Map::new()),
    };
    if added.len() > MAX_ENTRIES {
        bail!("it has more than {MAX_ENTRIES} entries");
    }
    let changed = master.journal.write(move |batch| {
        if clears_all || removed.is_some() {
            batch.clear_mine(&id, removed.as_deref())?;
        }
        batch.add_to_mine(&id, &added)
    });
    changed.await.map(|()| true.into())
}

pub fn get(master: &Master, request: &Request) -> Result<Value> {
    let (reader, load) = (&request.session.id, &request.load);
    let (names, by_name): (Vec<String>, bool) = match load
        .get("fun")
        .explain(|| "it names no entry")?
    {
        Value::Str(names) => (names.split(',').map(String::from).collect(), names.contains(',')),
        names => (names.parse()?, true),
    };
    let fleet = master.fleet();
    let owners = fleet
        .select(&master.parse_untrusted_target(&target(load, "tgt", "tgt_type")?)?.target)?
        .matched;

    let mut found = Map::new();
    for name in names.iter().filter(|name| {
        master.settings.mine_get.as_ref().is_none_or(|rules| rules.lets_minion_use(reader, name))
    }) {
        let entries = master.store.mine_named(name)?;
        for owner in &owners {
            if let Some(value) =
                entries.get(owner.as_str()).and_then(|entry| readable(master, entry, reader))
            {
                if by_name { found.child(name) } else { &mut found }.insert(owner, value);
            }
        }
    }
    Ok(found.into())
}

/// A restriction that cannot be judged keeps the reader out.
fn readable<'a>(master: &Master, entry: &'a Value, reader: &MinionId) -> Option<&'a Value> {
    let Some(restricted) = entry.as_map().filter(|entry| entry.contains_key(RESTRICTED)) else {
        return Some(entry);
    };
    let is_allowed = || {
        let allowed =
            master.parse_untrusted_target(&target(restricted, "allow_tgt", "allow_tgt_type")?)?;
        master.fleet().judge(&allowed.target, reader)
    };
    restricted
        .get("__data__")
        .filter(|_| !restricted.contains_key("allow_tgt") || is_allowed() == Ok(Some(true)))
}

pub fn target(fields: &Map, expression: &str, kind: &str) -> Result<Target> {
    Ok(Target {
        expression: fields.get(expression).explain(|| "it has no target")?.clone(),
        kind: fields.get_str(kind).unwrap_or("glob").into(),
        delimiter: None,
    })
}
