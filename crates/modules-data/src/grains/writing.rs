//! Changing the `grains` file.

use std::sync::{Mutex, PoisonError};

use brine_formats::{text, yaml};
use brine_function::prelude::*;
use brine_function::services::Refresh;
use brine_host::fs::{WholeFile, read_if_exists};

/// Sets several top-level grains, and returns them.
#[function]
pub fn setvals(
    cx: &Context,
    /// The grains.
    grains: Map,
    /// Whether null removes a grain, instead of being its value.
    destructive: bool,
    /// Whether to compile the pillar again, on a minion that has a master.
    #[arg(default = true)]
    refresh_pillar: bool,
) -> Result<Map> {
    // Parallel states must not lose each other's changes.
    static EDITING: Mutex<()> = Mutex::new(());
    let _editing = EDITING.lock().unwrap_or_else(PoisonError::into_inner);

    let path = cx.config().config_dir.join("grains");
    let bytes = read_if_exists(&path)?.unwrap_or_default();
    let stored = text::decode(&bytes).and_then(|text| yaml::load(&text));
    let stored = stored.map_err(|problem| problem.in_file(&path.to_string_lossy()))?;
    let mut stored = stored.parse::<Option<Map>>().explain(|| path.display())?.unwrap_or_default();
    for (name, value) in &grains {
        match value {
            Value::Null if destructive => stored.remove(name),
            _ => stored.insert(name, value),
        };
    }
    brine_host::fs::makedirs(&cx.config().config_dir)?;
    WholeFile::at(&path).write(yaml::dump(&stored.into(), &yaml::DumpOptions::block()))?;
    cx.refresh(Refresh { grains: true, pillar: refresh_pillar && !cx.config().masterless });
    Ok(grains)
}

/// Sets a top-level grain, and returns it under its name.
#[function]
pub fn setval(
    cx: &Context,
    /// The grain's name.
    key: Value,
    /// Its value.
    val: Value,
    /// Whether null removes the grain, instead of being its value.
    destructive: bool,
    /// Whether to compile the pillar again, on a minion that has a master.
    #[arg(default = true)]
    refresh_pillar: bool,
) -> Result<Map> {
    setvals(cx, map! { key => val }, destructive, refresh_pillar)
}

/// Sets the grain at a path, and returns `result`, `comment` and `changes`.
#[function]
pub fn set(
    cx: &Context,
    /// The path.
    key: Str,
    /// The value.
    #[arg(default = "")]
    val: Value,
    /// Whether a list or a mapping may replace a value, or be replaced.
    force: bool,
    /// Whether null removes the grain, instead of being its value.
    destructive: bool,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
) -> Result<Map> {
    let report = |result: bool, comment: &str, changes: Map| {
        map! { "comment" => comment, "changes" => changes, "result" => result }
    };
    let new = Some(val).filter(|val| !(val.is_null() && destructive));
    let path = GrainPath { path: key, delimiter };
    if new.is_some() && path.get(cx) == new {
        return Ok(report(true, "The grain has that value already", Map::new()));
    }
    Ok(match path.edit(cx, new, force) {
        Ok(edit) => report(true, "", edit.store(cx)?),
        Err(refusal) => report(false, refusal.message(), Map::new()),
    })
}

/// Makes a grain null.
#[function]
pub fn delval(
    cx: &Context,
    /// The grain's path.
    key: Str,
    /// Whether to remove the grain altogether.
    destructive: bool,
    /// Whether it may be a list or a mapping.
    force: bool,
) -> Result<Map> {
    set(cx, key, Value::Null, force, destructive, ":".into())
}

/// Removes a grain.
#[function]
pub fn delkey(
    cx: &Context,
    /// The grain's path.
    key: Str,
    /// Whether it may be a list or a mapping.
    force: bool,
) -> Result<Map> {
    delval(cx, key, true, force)
}

/// Adds to a grain that is a list, and returns the top-level grain, or a sentence on why nothing changed.
#[function]
pub fn append(
    cx: &Context,
    /// The grain's path.
    key: Str,
    /// The item, or a list of items.
    val: Value,
    /// Whether to make a list of a grain that is none.
    convert: bool,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
) -> Result<Value> {
    let path = GrainPath { path: key, delimiter };
    let mut items = match path.get(cx) {
        None => List::new(),
        Some(Value::List(items)) => items,
        Some(other) if convert => as_list(other),
        Some(_) => return Ok(path.not_a_list().message().into()),
    };
    if items.contains(&val) {
        return Ok(format!("`{val}` is in the grain `{}` already", path.path).into());
    }
    items.extend(one_or_many(val));
    Ok(path.edit(cx, Some(items.into()), true)?.store(cx)?.into())
}

/// Takes an item out of a grain that is a list, and returns the top-level grain, or a sentence on why nothing changed.
#[function]
pub fn remove(
    cx: &Context,
    /// The grain's path.
    key: Str,
    /// The item.
    val: Value,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
) -> Result<Value> {
    let path = GrainPath { path: key, delimiter };
    let Value::List(mut items) = path.get(cx).unwrap_or_else(|| List::new().into()) else {
        return Ok(path.not_a_list().message().into());
    };
    let Some(index) = items.iter().position(|item| *item == val) else {
        return Ok(format!("`{val}` is not in the grain `{}`", path.path).into());
    };
    items.items_mut().remove(index);
    Ok(path.edit(cx, Some(items.into()), true)?.store(cx)?.into())
}

pub fn as_list(value: Value) -> List {
    if value.is_null() { List::new() } else { one_or_many(value) }
}

pub fn one_or_many(value: Value) -> List {
    match value {
        Value::List(items) => items,
        one => list![one],
    }
}

#[derive(Clone)]
pub struct GrainPath {
    pub path: Str,
    pub delimiter: Str,
}

/// A top-level grain's new value. `None` removes it.
pub struct Edit {
    name: Str,
    value: Option<Value>,
}

impl GrainPath {
    pub fn get(&self, cx: &Context) -> Option<Value> {
        cx.grains().traverse(&self.path, &self.delimiter)
    }

    pub fn not_a_list(&self) -> Diagnostic {
        error!("the grain `{}` is not a list", self.path)
    }

    /// Works out what putting `new` here comes to. Without `force`, refuses what would lose structure.
    pub fn edit(&self, cx: &Context, new: Option<Value>, force: bool) -> Result<Edit> {
        let is_nested = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        if let Some(old) = self.get(cx).filter(|old| !old.is_null() && !force)
            && (is_nested(&old) || new.as_ref().is_some_and(is_nested))
        {
            bail!("the grain `{}` is {} now; set `force` to replace it", self.path, old.kind());
        }
        let (mut path, mut value) = (self.path.as_str(), new);
        while let Some((parent, key)) = path.rsplit_once(&*self.delimiter) {
            let container =
                cx.grains().traverse(parent, &self.delimiter).unwrap_or_else(|| Map::new().into());
            value = Some(
                with_entry(container, key, value, force)
                    .explain(|| format!("the grain `{parent}`"))?,
            );
            path = parent;
        }
        Ok(Edit { name: path.into(), value })
    }
}

impl Edit {
    pub fn store(self, cx: &Context) -> Result<Map> {
        let destructive = self.value.is_none();
        setval(cx, self.name.into(), self.value.into(), destructive, true)
    }
}

/// In a list, an entry is an item that is a mapping with that key, or the bare key.
fn with_entry(container: Value, key: &str, value: Option<Value>, force: bool) -> Result<Value> {
    let put = |mut entries: Map| {
        match &value {
            Some(value) => entries.insert(key, value),
            None => entries.remove(key),
        };
        Value::from(entries)
    };
    match container {
        Value::Map(entries) => Ok(put(entries)),
        Value::List(mut items) => {
            let is_entry = |item: &Value| *item == key || item.get(key).is_some();
            if !items.iter().any(is_entry) {
                items.push(key);
            }
            for item in items.items_mut().iter_mut().filter(|item| is_entry(item)) {
                let mut entries = item.as_map().cloned().unwrap_or_default();
                entries.insert(key, value.clone());
                *item = entries.into();
            }
            Ok(items.into())
        }
        other if force || other == key => Ok(put(Map::new())),
        other => bail!("it is {}; set `force` to make it a mapping", other.kind()),
    }
}
