//! Reading the pillar.

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::PillarRequest;
use brine_value::merge::Lists;

use crate::lookup::{self, Refinement};

pub const MODULE: Module = Module {
    name: "pillar",
    doc: "The data that is assigned to this minion.",
    functions: &[FILE_EXISTS, FILTER_BY, GET, ITEM, ITEMS, KEYS, LS, OBFUSCATE, RAW],
    states: &[],
};

const MASK: &str = "**********";

/// Which pillar to read, and how to show it.
#[derive(Args)]
pub struct View {
    /// Compiles the pillar of this environment instead of reading the one in force.
    pillarenv: Option<Str>,
    /// Stands in for `pillarenv` where `pillarenv_from_saltenv` is set.
    saltenv: Option<Str>,
    /// Whether to show values; the default follows the `pillar_mask_output` setting.
    unmask: Option<bool>,
}

/// A pillar to compile afresh.
#[derive(Args)]
pub struct Fresh {
    /// The keys to return; all by default.
    #[arg(rest)]
    keys: Vec<Str>,
    /// Data to merge over the pillar.
    pillar: Option<Map>,
    /// The renderer that decrypts the `pillar` argument.
    pillar_enc: Option<Str>,
    #[arg(flatten)]
    view: View,
}

/// Returns the value at a path such as `app:ports:0`.
#[function(alias = "fetch")]
pub fn get(
    cx: &Context,
    /// The path.
    key: Value,
    /// What a missing key gives; empty text, unless `pillar_raise_on_missing` makes it an error.
    #[arg(default = Fallback(None))]
    default: Fallback,
    /// Whether to merge the value over a `default` that is a mapping or a list.
    merge: bool,
    /// Whether merging joins nested lists; the default is the `pillar_merge_lists` setting.
    merge_nested_lists: Option<bool>,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
    #[arg(flatten)] view: View,
) -> Result<Value> {
    let data = view.data(cx);
    let found = match &key {
        Value::Str(path) => data.traverse(path, &delimiter),
        other => data.get(other),
    };
    let value = match (found, default.0) {
        (Some(found @ Value::Map(_)), Some(default @ Value::Map(_))) if merge => {
            let lists = merge_nested_lists.unwrap_or(cx.config().pillar.merge_lists);
            lookup::merged(default, found, Lists::extend_if(lists))?
        }
        (Some(Value::List(found)), Some(Value::List(default))) if merge => {
            let missing = found.iter().filter(|item| !default.contains(item));
            default.iter().chain(missing).collect::<List>().into()
        }
        (Some(found), _) => found.clone(),
        (None, Some(default)) => default,
        (None, None) if cx.config().flag("pillar_raise_on_missing") => {
            bail!("the pillar has no key `{key}`")
        }
        (None, None) => "".into(),
    };
    Ok(view.show(cx, value))
}

/// Tells a default of null from none at all.
pub struct Fallback(Option<Value>);

impl FromValue for Fallback {
    const EXPECTED: &'static str = Value::EXPECTED;

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(Self(Some(value.clone())))
    }
}

/// Returns the values at several paths, by path.
#[function]
pub fn item(
    cx: &Context,
    /// The paths.
    #[arg(rest)]
    keys: Vec<Str>,
    /// What a missing key gives; empty text by default.
    default: Option<Value>,
    /// What separates the keys of a path.
    #[arg(default = ":")]
    delimiter: Str,
    #[arg(flatten)] view: View,
) -> Value {
    view.show(cx, picked(&view.data(cx), keys, &delimiter, &default.unwrap_or("".into())).into())
}

/// Compiles the pillar afresh and returns it.
#[function(alias = "data")]
pub fn items(cx: &Context, #[arg(flatten)] fresh: Fresh) -> Result<Value> {
    Ok(fresh.view.show(cx, fresh.compile(cx)?.into()))
}

/// Returns the top-level keys of a freshly compiled pillar.
#[function]
pub fn ls(cx: &Context, #[arg(flatten)] fresh: Fresh) -> Result<List> {
    Ok(fresh.compile(cx)?.keys().collect())
}

/// Returns a freshly compiled pillar with each value replaced by the name of its type.
#[function]
pub fn obfuscate(cx: &Context, #[arg(flatten)] fresh: Fresh) -> Result<Value> {
    Ok(with_leaves(fresh.compile(cx)?.into(), &|leaf| {
        Value::from(match leaf {
            Value::Null => "<NoneType>",
            Value::Bool(_) => "<bool>",
            Value::Int(_) | Value::BigInt(_) => "<int>",
            Value::Float(_) => "<float>",
            Value::Bytes(_) => "<bytes>",
            _ => "<str>",
        })
    }))
}

/// Returns the pillar in force, without compiling it again.
#[function]
pub fn raw(
    cx: &Context,
    /// One top-level key to return instead of everything.
    key: Option<Value>,
    /// Whether to show values.
    #[arg(default = true)]
    unmask: bool,
) -> Value {
    let pillar = cx.pillar();
    let value = match key.filter(Value::is_truthy) {
        Some(key) => pillar.data.get(&key).cloned().unwrap_or_else(|| Map::new().into()),
        None => pillar.data.clone().into(),
    };
    if unmask { value } else { masked(value) }
}

/// Returns the keys of the mapping at a path.
#[function(lenient)]
pub fn keys(
    cx: &Context,
    /// The path.
    key: Str,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
) -> Result<List> {
    match cx.pillar().data.traverse(&key, &delimiter) {
        Some(Value::Map(entries)) => Ok(entries.keys().collect()),
        Some(other) => bail!("the pillar key `{key}` holds {}, not a mapping", other.kind()),
        None => bail!("the pillar has no key `{key}`"),
    }
}

/// Tells whether a file is in this machine's `pillar_roots`.
#[function]
pub fn file_exists(
    cx: &Context,
    /// The path below a root.
    path: String,
    /// The only environment to look in.
    saltenv: Option<Str>,
) -> bool {
    let environments = cx.config().pillar_roots.0.iter();
    environments
        .filter(|(name, _)| saltenv.as_ref().is_none_or(|only| only == name))
        .flat_map(|(_, roots)| roots)
        .any(|root| root.join(&path).is_file())
}

/// Returns the entry of a table whose key matches a pillar value.
#[function]
pub fn filter_by(
    cx: &Context,
    /// The table, whose keys are globs.
    lookup_dict: Map,
    /// The path of the pillar value.
    pillar: Str,
    #[arg(flatten)] refinement: Refinement,
) -> Result<Value> {
    lookup::filter_by(&lookup_dict, cx.pillar().data.traverse(&pillar, ":"), &refinement)
}

impl View {
    fn data(&self, cx: &Context) -> Map {
        if self.pillarenv.is_none() && self.saltenv.is_none() {
            return cx.pillar().data.clone();
        }
        self.compile(cx, Map::new())
    }

    /// `overrides` go over those of the run.
    fn compile(&self, cx: &Context, overrides: Map) -> Map {
        let current = cx.scope().pillar.request();
        let mut request = PillarRequest {
            saltenv: self.saltenv.clone().or_else(|| current.saltenv.clone()),
            pillarenv: self.pillarenv.clone().or_else(|| current.pillarenv.clone()),
            overrides: current.overrides.clone(),
        };
        brine_value::merge::recursive(&mut request.overrides, &overrides, Lists::Replace);
        cx.compile_pillar(&request).data
    }

    /// Templates and states get real values whatever the setting says.
    fn show(&self, cx: &Context, value: Value) -> Value {
        let unmask = self.unmask.unwrap_or(!cx.config().pillar.mask_output || cx.is_nested_call());
        if unmask { value } else { masked(value) }
    }
}

impl Fresh {
    fn compile(&self, cx: &Context) -> Result<Map> {
        let overrides = match (self.pillar.clone(), &self.pillar_enc) {
            (Some(sealed), Some(renderer)) => {
                brine_pillar::decrypt_overrides(cx, sealed, renderer)?
            }
            (plain, _) => plain.unwrap_or_default(),
        };
        let data = self.view.compile(cx, overrides);
        Ok(if self.keys.is_empty() {
            data
        } else {
            picked(&data, self.keys.clone(), ":", &"".into())
        })
    }
}

fn picked(data: &Map, paths: Vec<Str>, delimiter: &str, default: &Value) -> Map {
    let entry = |path: Str| (path.clone(), data.traverse(&path, delimiter).unwrap_or(default));
    paths.into_iter().map(entry).collect()
}

fn masked(value: Value) -> Value {
    with_leaves(value, &|leaf| if leaf.is_truthy() { MASK.into() } else { leaf })
}

fn with_leaves(value: Value, replace: &impl Fn(Value) -> Value) -> Value {
    match value {
        Value::Map(entries) => entries
            .into_iter()
            .map(|(key, value)| (key, with_leaves(value, replace)))
            .collect::<Map>()
            .into(),
        Value::List(items) => {
            items.into_iter().map(|item| with_leaves(item, replace)).collect::<List>().into()
        }
        leaf => replace(leaf),
    }
}
