//! The mine: data that minions leave with the master for each other.

use brine_function::Module;
use brine_function::prelude::*;

use crate::master;

pub const MODULE: Module = Module {
    name: "mine",
    doc: "Data that minions leave with the master for each other.",
    functions: &[DELETE, FLUSH, GET, SEND, UPDATE, VALID],
    states: &[],
};

/// Where a masterless machine keeps its own mine, in the `data` store.
const LOCAL_KEY: &str = "mine_cache";
/// An entry with this key says who may read it, and holds its value under [`RESTRICTED_DATA`].
const RESTRICTED: &str = "__saltmine_acl__";
const RESTRICTED_DATA: &str = "__data__";

/// How one entry is made.
struct Recipe {
    /// If it is not the entry's own name.
    function: Option<Value>,
    arguments: Arguments,
    /// `allow_tgt` and `allow_tgt_type`.
    readers: Map,
}

impl Recipe {
    /// A mapping holds named arguments; a list holds both kinds.
    fn read(definition: &Value) -> Self {
        let items = match definition {
            Value::List(items) => items,
            Value::Map(_) => std::slice::from_ref(definition),
            _ => &[][..],
        };
        let mut arguments = Arguments::new();
        for item in items {
            match item {
                Value::Map(named) => arguments.named.extend(named),
                other => arguments.positional.push(other.clone()),
            }
        }
        let mut take = |key| arguments.named.remove(key).filter(Value::is_truthy);
        let function = take("mine_function");
        let readers =
            ["allow_tgt", "allow_tgt_type"].into_iter().filter_map(|key| Some((key, take(key)?)));
        Self { function, readers: readers.collect(), arguments }
    }

    fn function(&self, name: &Value) -> String {
        self.function.as_ref().unwrap_or(name).to_text().into_owned()
    }

    /// A failure is logged, and leaves the entry as it was.
    fn make(&self, cx: &Context, name: &Value) -> Option<Value> {
        let made = cx.call(&self.function(name), &self.arguments);
        let value =
            made.inspect_err(|problem| tracing::error!("The mine's `{name}`: {problem}")).ok()?;
        if !self.readers.contains_key("allow_tgt") {
            return Some(value);
        }
        let mut entry = map! { RESTRICTED_DATA => value, RESTRICTED => 1 };
        entry.extend(&self.readers);
        Some(entry.into())
    }
}

fn configured(cx: &Context) -> Result<Map> {
    let merged =
        cx.call("config.merge", &Arguments::new().arg("mine_functions").arg(Map::new()))?;
    definitions(&merged).explain(|| "`mine_functions`")
}

fn definitions(given: &Value) -> Result<Map> {
    Ok(match given {
        Value::List(names) => names.iter().map(|name| (name, Map::new())).collect(),
        other => other.parse::<Option<Map>>()?.unwrap_or_default(),
    })
}

/// Runs the `mine_functions` of the configuration and the pillar, and stores their results.
#[function]
pub fn update(
    cx: &Context,
    /// Whether to drop all other entries.
    clear: bool,
    /// What to run instead of the configured functions.
    mine_functions: Option<Value>,
) -> Result<Option<bool>> {
    let wanted = match mine_functions.filter(Value::is_truthy) {
        Some(given) => definitions(&given)?,
        None => configured(cx)?,
    };
    if wanted.is_empty() {
        return Ok(None);
    }
    let entry = |(name, definition)| Some((name, Recipe::read(definition).make(cx, name)?));
    store(cx, wanted.iter().filter_map(entry).collect(), clear).map(Some)
}

/// Runs a function and stores its result. False if the function fails.
#[function]
pub fn send(
    cx: &Context,
    /// The entry's name, which is also the function unless `mine_function` is given.
    name: Value,
    /// The function's arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Its named arguments, `mine_function`, and `allow_tgt` with `allow_tgt_type` to say who may read the entry.
    #[arg(extra)]
    kwargs: Map,
) -> Result<bool> {
    let definition: List = args.into_iter().chain([kwargs.into()]).collect();
    match Recipe::read(&definition.into()).make(cx, &name) {
        Some(value) => store(cx, map! { name => value }, false),
        None => Ok(false),
    }
}

/// Returns an entry of each minion that a target names.
#[function]
pub fn get(
    cx: &Context,
    /// The target.
    tgt: Value,
    /// The entry's name. With a list, or commas, the result is by name first.
    fun: Value,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: Str,
    /// Whether to leave this minion out.
    exclude_minion: bool,
) -> Result<Value> {
    let Some(master) = master(cx).filter(|_| !cx.config().masterless) else {
        if cx.config().raw.get_str("__cli") == Some("salt-ssh") {
            tracing::warn!("Under salt-ssh, `mine.get` sees no other host's entries");
        }
        let is_meant =
            cx.call(&format!("match.{tgt_type}"), &Arguments::new().arg(tgt))?.is_truthy();
        return Ok(
            if is_meant && !exclude_minion { get_locally(cx, &fun)? } else { Map::new() }.into()
        );
    };
    let by_name = is_several(&fun);
    let mut found =
        master.query("_mine_get", map! { "tgt" => tgt, "fun" => fun, "tgt_type" => tgt_type })?;
    if let Some(found) = found.as_map_mut().filter(|_| exclude_minion) {
        let own = cx.config().id.as_str();
        if by_name {
            found
                .iter_mut()
                .filter_map(|(_, owners)| owners.as_map_mut())
                .for_each(|owners| drop(owners.remove(own)));
        } else {
            found.remove(own);
        }
    }
    Ok(found)
}

fn is_several(names: &Value) -> bool {
    names.as_str().is_none_or(|names| names.contains(','))
}

fn get_locally(cx: &Context, wanted: &Value) -> Result<Map> {
    let names: Vec<String> = match wanted.as_str() {
        Some(names) => names.split(',').map(String::from).collect(),
        None => wanted.parse()?,
    };
    let (entries, mut found) = (local_entries(cx)?, Map::new());
    for name in &names {
        let Some(entry) = entries.get(name.as_str()) else { continue };
        let value = entry.get(RESTRICTED).and(entry.get(RESTRICTED_DATA)).unwrap_or(entry);
        if is_several(wanted) { found.child(name) } else { &mut found }
            .insert(&cx.config().id, value);
    }
    Ok(found)
}

/// Removes one of this minion's entries.
#[function]
pub fn delete(
    cx: &Context,
    /// The entry's name.
    fun: Value,
) -> Result<bool> {
    change(cx, "_mine_delete", map! { "fun" => &fun }, |entries| drop(entries.remove(&fun)))
}

/// Removes all of this minion's entries.
#[function]
pub fn flush(cx: &Context) -> Result<bool> {
    change(cx, "_mine_flush", Map::new(), |entries| *entries = Map::new())
}

/// Returns the configured entries whose functions exist.
#[function]
pub fn valid(cx: &Context) -> Result<Option<Map>> {
    let wanted = configured(cx)?;
    let describe = |(name, definition): (&Value, &Value)| {
        let recipe = Recipe::read(definition);
        cx.registry().function(&recipe.function(name)).ok()?;
        let Some(function) = recipe.function else {
            return Some((name.clone(), definition.clone()));
        };
        let named = recipe.arguments.named.iter().map(|(key, value)| map! { key => value }.into());
        let arguments: List = recipe.arguments.positional.iter().cloned().chain(named).collect();
        Some((name.clone(), map! { function => arguments }.into()))
    };
    Ok((!wanted.is_empty()).then(|| wanted.iter().filter_map(describe).collect()))
}

fn store(cx: &Context, data: Map, clear: bool) -> Result<bool> {
    change(cx, "_mine", map! { "data" => &data, "clear" => clear }, |entries| {
        if clear {
            *entries = Map::new();
        }
        entries.extend(data);
    })
}

fn change(
    cx: &Context,
    command: &str,
    fields: Map,
    locally: impl FnOnce(&mut Map),
) -> Result<bool> {
    if let Some(master) = master(cx).filter(|_| !cx.config().masterless) {
        return master.tell_all(command, fields).map(|()| true);
    }
    let mut entries = local_entries(cx)?;
    locally(&mut entries);
    cx.call("data.update", &Arguments::new().arg(LOCAL_KEY).arg(entries)).map(|_| true)
}

fn local_entries(cx: &Context) -> Result<Map> {
    Ok(cx.call("data.get", &Arguments::new().arg(LOCAL_KEY))?.as_map().cloned().unwrap_or_default())
}
