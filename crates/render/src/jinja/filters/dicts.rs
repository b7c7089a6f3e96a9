//! Filters that read and change dicts.

use std::collections::HashMap;

use brine_diagnostic::{Explain, Result, bail, error};
use brine_formats::json;
use brine_jinja::{Args, Dict, List, Object};
use brine_value::{Map, MapKind, Value};

use super::{dict_of, text, text_or};
use crate::jinja::live::{self, flag};

pub fn traverse(value: Object, args: Args) -> Result<Object> {
    let ([path], [default, delimiter]) = args.bind(["key"], ["default", "delimiter"])?;
    value.defined()?;
    Ok(live::traverse(value, &path, delimiter.as_ref())?.or(default).unwrap_or_default())
}

pub fn json_query(value: Object, args: Args) -> Result<Object> {
    // The library's own message quotes the query, which may hold a pillar value.
    let failed = |error: jmespath::JmespathError| {
        error!("at column {} of the query: {}", error.column + 1, error.reason)
    };
    let query = args.one("expr")?;
    let query = jmespath::compile(within_limits(query.expect_str()?)?).map_err(failed)?;
    let mut originals = HashMap::new();
    let found = query.search(with_text_keys(&value.freeze()?, &mut originals)).map_err(failed)?;
    Ok(restored(&json::load(&found.to_string())?, &originals).into())
}

/// The library overflows its stack on a long query, and its counter on a slice with a huge step.
fn within_limits(query: &str) -> Result<&str> {
    const MAX_BYTES: usize = 4096;
    let step = |part: &str| part.split_once(']')?.0.trim().parse::<i64>().ok();
    if query.len() > MAX_BYTES {
        bail!("the query is longer than the limit of {MAX_BYTES} bytes");
    }
    if query.split(':').skip(2).filter_map(step).any(|step| step > 1 << 30) {
        bail!("the step of a slice is too large");
    }
    Ok(query)
}

/// The library takes only text for keys, and sorts them. `originals` gets what each dict was before.
fn with_text_keys(value: &Value, originals: &mut HashMap<String, Value>) -> Value {
    match value {
        Value::List(items) => {
            Vec::from_iter(items.iter().map(|item| with_text_keys(item, originals))).into()
        }
        Value::Map(map) => {
            let entries =
                map.iter().map(|(key, item)| (key.to_string(), with_text_keys(item, originals)));
            let changed = Value::from(entries.collect::<Map>());
            originals.insert(sorted_json(&changed), value.clone());
            changed
        }
        _ => value.clone(),
    }
}

fn restored(value: &Value, originals: &HashMap<String, Value>) -> Value {
    match value {
        Value::List(items) => {
            Vec::from_iter(items.iter().map(|item| restored(item, originals))).into()
        }
        Value::Map(map) => originals.get(&sorted_json(value)).cloned().unwrap_or_else(|| {
            map.iter().map(|(key, item)| (key, restored(item, originals))).collect::<Map>().into()
        }),
        _ => value.clone(),
    }
}

fn sorted_json(value: &Value) -> String {
    json::dump(value, &json::DumpOptions { sort_keys: true, ..Default::default() })
}

pub fn compare(old: Object, args: Args) -> Result<Object> {
    let new = args.one("new")?;
    let (old, new, changes) = (old.expect_dict()?, new.expect_dict()?, Dict::new());
    for key in [old.keys(), new.keys()].concat() {
        let change = match (old.get(&key)?, new.get(&key)?) {
            (Some(old), Some(new)) if old.equals(&new)? => continue,
            (Some(old), None) => [("new", "".into()), ("old", old)],
            (old, new) => {
                [("old", old.unwrap_or_else(|| "".into())), ("new", new.unwrap_or_default())]
            }
        };
        changes.insert(key, dict_of(change)?)?;
    }
    Ok(changes.into())
}

/// The place that a path such as `a:b:c` names, with the dicts above it made as needed.
struct Slot {
    parent: Dict,
    key: Object,
    kind: MapKind,
}

impl Slot {
    /// The slot, and the value that is meant for it.
    fn find(root: &Object, args: Args) -> Result<(Self, Object)> {
        let ([path, value], [delimiter, ordered]) =
            args.bind(["keys", "value"], ["delimiter", "ordered_dict"])?;
        let kind = if flag(ordered, false)? { MapKind::Ordered } else { MapKind::Plain };
        let mut steps: Vec<_> =
            path.expect_str()?.split(text_or(&delimiter, ":")?).map(Object::from).collect();
        let key = steps.pop().unwrap_or_default();
        let mut parent = root.expect_dict()?.clone();
        for step in steps {
            let existing = parent.get(&step)?.and_then(|child| child.as_dict().cloned());
            let child = existing.unwrap_or_else(|| Dict::new().with_kind(kind));
            parent.insert(step, child.clone().into())?;
            parent = child;
        }
        Ok((Self { parent, key, kind }, value))
    }

    fn content_or(&self, empty: Object) -> Result<Object> {
        let content = super::given(self.parent.get(&self.key)?).unwrap_or(empty);
        self.parent.insert(self.key.clone(), content.clone()).map(|()| content)
    }

    fn list(&self) -> Result<List> {
        let content = self.content_or(Vec::new().into())?;
        content.as_list().cloned().ok_or_else(|| content.unexpected("a list under the key"))
    }
}

pub fn set(root: Object, args: Args) -> Result<Object> {
    let (slot, value) = Slot::find(&root, args)?;
    slot.parent.insert(slot.key, value).map(|()| root)
}

pub fn update(root: Object, args: Args) -> Result<Object> {
    let (slot, value) = Slot::find(&root, args)?;
    slot.content_or(Dict::new().with_kind(slot.kind).into())?
        .expect_dict()?
        .update([value].into())
        .map(|()| root)
}

pub fn append(root: Object, args: Args) -> Result<Object> {
    let (slot, value) = Slot::find(&root, args)?;
    slot.list()?.push(value).map(|()| root)
}

pub fn extend(root: Object, args: Args) -> Result<Object> {
    let (slot, value) = Slot::find(&root, args)?;
    let list = slot.list()?;
    value.to_vec()?.into_iter().try_for_each(|item| list.push(item)).map(|()| root)
}

pub fn to_entries(value: &Object) -> Result<Object> {
    let pairs = match value {
        Object::Dict(dict) => dict.pairs(),
        Object::List(list) => (0..).map(Object::Int).zip(list.to_vec()).collect(),
        _ => return Err(value.unexpected("a dict or a list")),
    };
    pairs.into_iter().map(|(key, value)| dict_of([("key", key), ("value", value)])).collect()
}

/// Each entry has `key` or `name`, and `value`, in any case.
pub fn from_entries(value: &Object) -> Result<Object> {
    let dict = Dict::new();
    for entry in value.iterate()? {
        let fields = entry?.expect_dict()?.pairs();
        let field = |wanted: &str| {
            let found = fields.iter().rfind(|(name, _)| {
                name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
            });
            found.map(|(_, value)| value.clone()).unwrap_or_default()
        };
        let key = if field("key").is_truthy()? { field("key") } else { field("name") };
        if key.is_truthy()? {
            dict.insert(key, field("value"))?;
        }
    }
    Ok(dict.into())
}

/// The rows of a table as the `mysql` client prints it, by one column.
pub fn mysql_to_dict(value: Object, args: Args) -> Result<Object> {
    let column = args.one("key")?;
    let lines = value.iterate()?.map(|line| line?.to_text()).collect::<Result<Vec<_>>>()?;
    let rows = lines.iter().filter_map(|line| line.trim().strip_prefix('|')?.strip_suffix('|'));
    let mut rows = rows.map(|row| row.split('|').map(|cell| Object::from(cell.trim())));
    let (headers, table) = (rows.next(), Dict::new());
    for cells in rows {
        let cells = cells.map(|cell| text::to_num(&cell)).collect::<Result<Vec<_>>>()?;
        let row = Dict::from_pairs(headers.clone().into_iter().flatten().zip(cells))?;
        table.insert(row.get(&column)?.explain(|| "the table has no such column")?, row.into())?;
    }
    Ok(table.into())
}
