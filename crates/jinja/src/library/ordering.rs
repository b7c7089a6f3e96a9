//! Filters that compare items with each other. They ignore case unless told otherwise.

use brine_diagnostic::{Result, bail};

use super::Path;
use super::text::lowercase;
use crate::methods::{flag, given, text_or};
use crate::object::{sort_by_keys, sorted_positions};
use crate::{Args, Dict, Generator, List, Object, Runtime};

#[inline]
fn comparable(key: Object, case_sensitive: bool) -> Object {
    let may_change = |byte: u8| byte.is_ascii_uppercase() || !byte.is_ascii();
    match key.as_str() {
        Some(text) if !case_sensitive && text.bytes().any(may_change) => lowercase(text).into(),
        Some(text) if !case_sensitive && matches!(key, Object::Markup(_)) => text.into(),
        _ => key,
    }
}

fn sorted_by(
    items: Vec<Object>,
    reverse: bool,
    key: impl Fn(&Object) -> Result<Object>,
) -> Result<Vec<Object>> {
    sort_by_keys(
        items.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Result<_>>()?,
        reverse,
    )
}

pub fn sort(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [reverse, case_sensitive, attribute] =
        args.optional(["reverse", "case_sensitive", "attribute"])?;
    let case_sensitive = flag(case_sensitive)?;
    let paths = match attribute.as_ref().and_then(Object::as_str) {
        Some(several) => several.split(',').map(|path| Path::new(Some(&path.into()))).collect(),
        None => vec![Path::new(attribute.as_ref())],
    };
    let part = |path: &Path, item: &Object| Ok(comparable(path.follow(rt, item)?, case_sensitive));
    let keyed = value.to_vec()?.into_iter().map(|item| match paths.as_slice() {
        [only] => Ok((part(only, &item)?, item)),
        _ => Ok((paths.iter().map(|path| part(path, &item)).collect::<Result<_>>()?, item)),
    });
    let mut keyed: Vec<(Object, Object)> = keyed.collect::<Result<_>>()?;
    // Jinja's key is a list even for one path, so equal items pass that have no order, such as dicts.
    let has_order = |(key, _): &(Object, _)| matches!(key, Object::Str(_) | Object::Int(_));
    if paths.len() == 1 && !keyed.iter().all(has_order) {
        keyed.iter_mut().for_each(|(key, _)| *key = vec![std::mem::take(key)].into());
    }
    sort_by_keys(keyed, flag(reverse)?).map(Object::from)
}

pub fn dictsort(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [case_sensitive, by, reverse] = args.optional(["case_sensitive", "by", "reverse"])?;
    let case_sensitive = flag(case_sensitive)?;
    let by_value = match text_or(&by, "key")? {
        "key" => false,
        "value" => true,
        _ => bail!("`by` must be `key` or `value`"),
    };
    let mut pairs = value.expect_dict()?.pairs();
    let criterion = |(key, value): &(Object, Object)| {
        comparable(if by_value { value } else { key }.clone(), case_sensitive)
    };
    let criteria: Vec<_> = pairs.iter().map(criterion).collect();
    let order = sorted_positions(&criteria, flag(reverse)?)?;
    let item =
        |position: usize| Object::tuple(<[_; 2]>::from(std::mem::take(&mut pairs[position])));
    Ok(order.into_iter().map(item).collect())
}

pub fn groupby(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let ([attribute], [default, case_sensitive]) =
        args.bind(["attribute"], ["default", "case_sensitive"])?;
    let (path, default, case_sensitive) =
        (Path::new(Some(&attribute)), given(default), flag(case_sensitive)?);
    let label = |item: &Object| path.follow_or(rt, item, default.as_ref());
    let key = |item: &Object| Ok(comparable(label(item)?, case_sensitive));
    let mut groups: Vec<(Object, Object, Vec<Object>)> = Vec::new();
    for item in sorted_by(value.to_vec()?, false, key)? {
        let key = key(&item)?;
        match groups.last_mut() {
            Some((current, _, members)) if current.same_or_equal(&key)? => members.push(item),
            _ => groups.push((key, label(&item)?, vec![item])),
        }
    }
    let group = |(_, label, members): (_, _, Vec<_>)| {
        Object::Tuple(List::from(vec![label, members.into()]).with_fields(&["grouper", "list"]))
    };
    Ok(groups.into_iter().map(group).collect())
}

/// The function that `unique`, `min` and `max` compare by.
fn criterion(rt: &Runtime, args: Args) -> Result<impl Fn(&Object) -> Result<Object>> {
    let [case_sensitive, attribute] = args.optional(["case_sensitive", "attribute"])?;
    let (path, case_sensitive) = (Path::new(attribute.as_ref()), flag(case_sensitive)?);
    Ok(move |item: &Object| Ok(comparable(path.follow(rt, item)?, case_sensitive)))
}

pub fn unique(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let criterion = criterion(rt, args)?;
    Ok(Generator::of(|kept| {
        let seen = Dict::new();
        for item in value.iterate()? {
            let item = item?;
            seen.insert(criterion(&item)?, Object::None)?;
            kept.extend((seen.len() > kept.len()).then_some(item));
        }
        Ok(())
    }))
}

/// The first item that no other `beats`.
pub fn extreme(
    rt: &Runtime,
    value: &Object,
    args: Args,
    beats: fn(&Object, &Object) -> Result<bool>,
) -> Result<Object> {
    let criterion = criterion(rt, args)?;
    let mut best = None;
    for item in value.iterate()? {
        let item = item?;
        let key = criterion(&item)?;
        if best.as_ref().map_or(Ok(true), |(best, _)| beats(&key, best))? {
            best = Some((key, item));
        }
    }
    Ok(best.map_or_else(
        || rt.undefined("an empty sequence has no least or greatest item"),
        |(_, item)| item,
    ))
}
