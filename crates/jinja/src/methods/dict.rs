//! The methods of dicts.

use brine_diagnostic::{Result, error};
use brine_value::MapKind;

use super::DictMethod;
use crate::{Args, Dict, Object, View};

pub fn find(name: &str) -> Option<DictMethod> {
    Some(match name {
        "get" => |dict, args| {
            // Only an ordered dict's other methods take names; `get` never does.
            let positional = Args { positional: args.only_positional()?, named: Vec::new() };
            let ([key], [default]) = positional.bind(["key"], ["default"])?;
            Ok(dict.get(&key)?.or(default).unwrap_or_default())
        },
        "items" => |dict, args| args.none().map(|()| Object::View(View::Items, dict.clone())),
        "keys" => |dict, args| args.none().map(|()| Object::View(View::Keys, dict.clone())),
        "values" => |dict, args| args.none().map(|()| Object::View(View::Values, dict.clone())),
        "update" => |dict, args| dict.update(args).map(Object::from),
        "pop" => |dict, args| {
            let ([key], [default]) = args.bind(["key"], ["default"])?;
            dict.remove(&key)?.or(default).ok_or_else(|| error!("the dict has no such key"))
        },
        "popitem" => pop_item,
        "setdefault" => |dict, args| {
            let ([key], [default]) = args.bind(["key"], ["default"])?;
            if let Some(existing) = dict.get(&key)? {
                return Ok(existing);
            }
            let default = default.unwrap_or_default();
            dict.insert(key, default.clone()).map(|()| default)
        },
        "copy" => |dict, args| args.none().map(|()| dict.copy().into()),
        "clear" => |dict, args| args.none().map(|()| dict.clear()).map(Object::from),
        "fromkeys" => |dict, args| {
            let ([keys], [value]) = args.bind(["iterable"], ["value"])?;
            let pairs =
                keys.to_vec()?.into_iter().map(|key| (key, value.clone().unwrap_or_default()));
            Ok(Dict::from_pairs(pairs)?.with_kind(dict.kind()).into())
        },
        _ => return None,
    })
}

impl Dict {
    /// Python's `dict.update`, which also takes what `dict()` takes.
    pub fn update(&self, mut args: Args) -> Result<()> {
        let named = std::mem::take(&mut args.named);
        match args.optional(["other"])? {
            [None] => {}
            [Some(Object::Dict(other))] => {
                other.pairs().into_iter().try_for_each(|(key, value)| self.insert(key, value))?;
            }
            [Some(pairs)] => {
                for pair in pairs.defined()?.to_vec()? {
                    let [key, value] = pair.unpack()?;
                    self.insert(key, value)?;
                }
            }
        }
        named.into_iter().try_for_each(|(name, value)| self.insert(name.into(), value))
    }
}

fn pop_item(dict: &Dict, args: Args) -> Result<Object> {
    let last = match dict.kind() {
        MapKind::Ordered => args.optional(["last"]).and_then(|[last]| at_end(last))?,
        MapKind::Plain => args.none().map(|()| true)?,
    };
    let index = if last { dict.len().saturating_sub(1) } else { 0 };
    let (key, value) = dict.pair(index).ok_or_else(|| error!("the dict is empty"))?;
    dict.remove(&key)?;
    Ok(Object::tuple([key, value]))
}

pub fn move_to_end(dict: &Dict, args: Args) -> Result<Object> {
    let ([key], [last]) = args.bind(["key"], ["last"])?;
    let value = dict.remove(&key)?.ok_or_else(|| error!("the dict has no such key"))?;
    dict.insert(key, value)?;
    if !at_end(last)? {
        dict.move_last_to_front();
    }
    Ok(Object::None)
}

fn at_end(last: Option<Object>) -> Result<bool> {
    last.map_or(Ok(true), |last| last.is_truthy())
}
