//! The functions that change their argument or give back part of it, on a template's own objects.

use std::collections::HashMap;

use brine_diagnostic::{Result, bail};
use brine_formats::{MAX_DEPTH, argument, glob};
use brine_jinja::{Args, Dict, List, Object, Tally};
use brine_value::merge::Lists;

pub fn defaults_merge(args: Args) -> Result<Object> {
    let ([dest, source], [merge_lists, in_place, convert_none]) =
        args.bind(["dest", "src"], ["merge_lists", "in_place", "convert_none"])?;
    let convert_none = flag(convert_none, true)?;
    let dest = destination(dest, flag(in_place, true)?, convert_none)?;
    update(
        &dest,
        &dict_or_none(&source, convert_none)?,
        Lists::extend_if(flag(merge_lists, false)?),
    )?;
    Ok(dest.into())
}

pub fn defaults_update(args: Args) -> Result<Object> {
    let ([dest, defaults], [merge_lists, in_place, convert_none]) =
        args.bind(["dest", "defaults"], ["merge_lists", "in_place", "convert_none"])?;
    let (convert_none, lists) =
        (flag(convert_none, true)?, Lists::extend_if(flag(merge_lists, true)?));
    let nodes = destination(dest, flag(in_place, true)?, convert_none)?;
    let defaults = dict_or_none(&defaults, convert_none)?.into();
    for (name, node) in nodes.pairs() {
        let merged = deep_copy(&defaults)?;
        update(merged.expect_dict()?, &dict_or_none(&node, convert_none)?, lists)?;
        nodes.insert(name, merged)?;
    }
    Ok(nodes.into())
}

pub fn slsutil_update(args: Args) -> Result<Object> {
    let ([dest, changes], [recursive, merge_lists]) =
        args.bind(["dest", "upd"], ["recursive_update", "merge_lists"])?;
    let (target, changes) = (dest.expect_dict()?, changes.expect_dict()?);
    if flag(recursive, true)? {
        update(target, changes, Lists::extend_if(flag(merge_lists, false)?))?;
    } else {
        changes.pairs().into_iter().try_for_each(|(key, value)| target.insert(key, value))?;
    }
    Ok(dest)
}

/// The side effect of `slsutil.merge` with the strategy `overwrite`.
pub fn overwrite_first_argument(args: Args) -> Result<()> {
    let ([first, second], [strategy, _, _]) =
        args.bind(["obj_a", "obj_b"], ["strategy", "renderer", "merge_lists"])?;
    if strategy.as_ref().and_then(Object::as_str) == Some("overwrite") {
        let first = first.expect_dict()?;
        for (key, value) in second.expect_dict()?.pairs() {
            if first.get(&key)?.is_some() {
                first.insert(key, value)?;
            }
        }
    }
    Ok(())
}

/// `grains.get`, and the simple form of `pillar.get`.
pub fn get(data: &Dict, args: Args) -> Result<Object> {
    let ([key], [default, delimiter, _]) =
        args.bind(["key"], ["default", "delimiter", "ordered"])?;
    let found = traverse(data.clone().into(), &key, delimiter.as_ref())?;
    Ok(found.or(default).unwrap_or_else(|| "".into()))
}

pub fn filter_by(grains: &Dict, args: Args) -> Result<Object> {
    let ([lookup], [grain, merge, default, base]) =
        args.bind(["lookup_dict"], ["grain", "merge", "default", "base"])?;
    let lookup = lookup.expect_dict()?;
    let values = match traverse(
        grains.clone().into(),
        &grain.unwrap_or_else(|| "os_family".into()),
        None,
    )? {
        Some(Object::List(values)) => values.to_vec(),
        value => Vec::from_iter(value),
    };
    let mut choice = first_match(lookup, &values)?;
    if choice.is_none() {
        choice = lookup.get(&default.unwrap_or_else(|| "default".into()))?.unwrap_or_default();
    }
    if let Some(base) = base
        && base.is_truthy()?
        && let Some(base) = lookup.get(&base)?
    {
        if choice.is_none() {
            choice = base;
        } else if base.as_dict().is_some() {
            let merged = deep_copy(&base)?;
            update(merged.expect_dict()?, choice.expect_dict()?, Lists::Replace)?;
            choice = merged;
        }
    }
    merged_choice(choice, merge, Lists::Replace)
}

fn first_match(lookup: &Dict, values: &[Object]) -> Result<Object> {
    let patterns =
        lookup.pairs().into_iter().map(|(pattern, choice)| Ok((pattern.to_text()?, choice)));
    let patterns = patterns.collect::<Result<Vec<_>>>()?;
    for value in values {
        let value = value.to_text()?;
        match patterns.iter().find(|(pattern, _)| glob::matches(pattern, &value)) {
            Some((_, choice)) if !choice.is_none() => return Ok(choice.clone()),
            _ => {}
        }
    }
    Ok(Object::None)
}

/// Lays the `merge` argument of a lookup over what was chosen, changing that.
pub fn merged_choice(choice: Object, merge: Option<Object>, lists: Lists) -> Result<Object> {
    let merge = merge.unwrap_or_default();
    if !merge.is_truthy()? {
        return Ok(choice);
    }
    if merge.as_dict().is_none() {
        return Err(merge.unexpected("a dict for `merge`"));
    }
    if choice.is_none() {
        return Ok(merge);
    }
    update(choice.expect_dict()?, deep_copy(&merge)?.expect_dict()?, lists)?;
    Ok(choice)
}

/// Follows `a:0:b`, or a list of steps, by the rules of [`brine_value::Value::traverse`].
pub fn traverse(
    mut object: Object,
    path: &Object,
    delimiter: Option<&Object>,
) -> Result<Option<Object>> {
    let steps = match (path.as_str(), path.as_i64()) {
        (Some(path), _) => {
            path.split(delimiter.map_or(Ok(":"), Object::expect_str)?).map(Object::from).collect()
        }
        (_, Some(_)) => vec![path.clone()],
        _ => path.to_vec()?,
    };
    for step in steps {
        let next = match &object {
            Object::Dict(dict) => match (dict.get(&step)?, step.as_str()) {
                (None, Some(name)) => dict.get(&argument::yamlify(name).into()).unwrap_or_default(),
                (found, _) => found,
            },
            Object::List(list) => step_into_list(list, step),
            _ => None,
        };
        let Some(next) = next else { return Ok(None) };
        object = next;
    }
    Ok(Some(object))
}

fn step_into_list(list: &List, step: Object) -> Option<Object> {
    let index = step.as_i64().or_else(|| step.as_str()?.trim().parse().ok());
    let key = index.map_or(step, Object::from);
    list.to_vec().iter().find_map(|item| item.as_dict()?.get(&key).ok()?).or_else(|| {
        let distance = usize::try_from(index?.unsigned_abs()).ok()?;
        list.get(if index? < 0 { list.len().checked_sub(distance)? } else { distance })
    })
}

fn destination(dest: Object, in_place: bool, convert_none: bool) -> Result<Dict> {
    if in_place {
        dest.expect_dict().cloned()
    } else {
        dict_or_none(&deep_copy(&dest)?, convert_none)
    }
}

fn dict_or_none(object: &Object, convert_none: bool) -> Result<Dict> {
    if convert_none && object.is_none() { Ok(Dict::new()) } else { object.expect_dict().cloned() }
}

fn update(dest: &Dict, changes: &Dict, lists: Lists) -> Result<()> {
    update_at(dest, changes, lists, 0, &mut Tally::default())
}

fn update_at(
    dest: &Dict,
    changes: &Dict,
    lists: Lists,
    depth: usize,
    tally: &mut Tally,
) -> Result<()> {
    check_depth(depth)?;
    for (key, new) in changes.pairs() {
        tally.count(&key)?;
        match (dest.get(&key)?, &new) {
            (Some(Object::Dict(old)), Object::Dict(new)) => {
                update_at(&old, new, lists, depth + 1, tally)?
            }
            (Some(old @ Object::List(_)), Object::List(new)) if lists == Lists::Extend => {
                let old = copy_with(&old, &mut HashMap::new(), 0, tally)?.to_vec()?;
                let mut merged = old.clone();
                for item in new.to_vec() {
                    if !includes(&old, &item)? {
                        merged.push(item);
                    }
                }
                dest.insert(key, merged.into())?;
            }
            _ => dest.insert(key, new)?,
        }
    }
    Ok(())
}

pub fn includes(items: &[Object], wanted: &Object) -> Result<bool> {
    items.iter().try_fold(false, |found, item| Ok(found || item.equals(wanted)?))
}

/// Python's `copy.deepcopy`: only what was one object before is one object in the copy.
pub fn deep_copy(object: &Object) -> Result<Object> {
    copy_with(object, &mut HashMap::new(), 0, &mut Tally::default())
}

fn copy_with(
    object: &Object,
    copies: &mut HashMap<usize, Object>,
    depth: usize,
    tally: &mut Tally,
) -> Result<Object> {
    check_depth(depth)?;
    tally.count(object)?;
    let identity = match object {
        Object::Dict(dict) => dict.identity(),
        Object::List(list) | Object::Tuple(list) => list.identity(),
        _ => return Ok(object.clone()),
    };
    if let Some(copy) = copies.get(&identity) {
        return Ok(copy.clone());
    }
    let mut copy_each = |items: Vec<Object>| {
        items
            .iter()
            .map(|item| copy_with(item, copies, depth + 1, tally))
            .collect::<Result<Vec<_>>>()
    };
    let copy = match object {
        Object::Dict(dict) => {
            Dict::from_pairs(dict.keys().into_iter().zip(copy_each(dict.values())?))?
                .with_kind(dict.kind())
                .into()
        }
        Object::Tuple(tuple) => Object::tuple(copy_each(tuple.to_vec())?),
        _ => copy_each(object.to_vec()?)?.into(),
    };
    copies.insert(identity, copy.clone());
    Ok(copy)
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!("the value contains itself, or is nested deeper than {MAX_DEPTH} levels");
    }
    Ok(())
}

/// An optional argument that is tested for truth.
pub fn flag(argument: Option<Object>, default: bool) -> Result<bool> {
    argument.map_or(Ok(default), |argument| argument.is_truthy())
}
