//! Choosing an entry of a table by a grain or a pillar value.

use brine_formats::glob;
use brine_function::prelude::*;
use brine_value::merge::{self, Lists};

/// What `grains.filter_by` and `pillar.filter_by` do with the entry that they found.
#[derive(Args)]
pub struct Refinement {
    /// A mapping to merge over the result.
    #[arg(default)]
    merge: Value,
    /// The entry to use when none matches.
    #[arg(default = "default")]
    default: Value,
    /// An entry to merge under the result.
    #[arg(default)]
    base: Value,
}

/// Keys are globs. If `value` is a list, its first item that finds an entry decides.
pub fn filter_by(table: &Map, value: Option<&Value>, refinement: &Refinement) -> Result<Value> {
    let candidates = value.map(Value::as_items).unwrap_or_default();
    let entry_for = |candidate: &Value| {
        let text = candidate.to_text();
        let found = table.iter().find(|(key, _)| glob::matches(&key.to_text(), &text));
        found.map(|(_, entry)| entry).filter(|entry| !entry.is_null())
    };
    let chosen = candidates.iter().find_map(entry_for).or_else(|| table.get(&refinement.default));
    let mut chosen = chosen.cloned().unwrap_or_default();

    match table.get(&refinement.base).filter(|_| refinement.base.is_truthy()) {
        Some(base) if chosen.is_null() => chosen = base.clone(),
        Some(base @ Value::Map(_)) => chosen = merged(base.clone(), &chosen, Lists::Replace)?,
        _ => {}
    }
    if refinement.merge.is_truthy() {
        chosen = merged(chosen, &refinement.merge, Lists::Replace).explain(|| "`merge`")?;
    }
    Ok(chosen)
}

/// `over` merged into `under`, which may be null.
pub fn merged(under: Value, over: &Value, lists: Lists) -> Result<Value> {
    match (under, over) {
        (Value::Null, Value::Map(_)) => Ok(over.clone()),
        (Value::Map(mut under), Value::Map(over)) => {
            merge::recursive(&mut under, over, lists);
            Ok(under.into())
        }
        (under, _) => {
            bail!("cannot merge {} into {}: both must be mappings", over.kind(), under.kind())
        }
    }
}
