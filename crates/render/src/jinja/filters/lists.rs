//! Filters on lists. Those for sets give a list for a list, and a set for what Python can hash.

use brine_diagnostic::{Result, bail};
use brine_jinja::{Args, Dict, Object, Runtime, Tally, View};

use super::{expect_count, given};
use crate::jinja::live::{check_depth, flag, includes};

pub fn sequence(value: &Object) -> Result<Object> {
    Ok(match value {
        Object::List(_) | Object::Tuple(_) | Object::Set(_) | Object::Dict(_) => value.clone(),
        _ => vec![value.clone()].into(),
    })
}

/// Text does not count.
fn is_iterable(value: &Object) -> bool {
    value.as_str().is_none() && value.iterate().is_ok()
}

fn is_hashable(value: &Object) -> bool {
    !matches!(
        value,
        Object::List(_)
            | Object::Dict(_)
            | Object::Set(_)
            | Object::View(View::Keys | View::Items, _)
    )
}

pub fn is_iter(value: &Object) -> Result<Object> {
    match value {
        Object::Undefined(undefined) => undefined.tolerate(true.into()),
        _ => Ok(is_iterable(value).into()),
    }
}

pub fn unique(value: &Object) -> Result<Object> {
    distinct(value.to_vec()?, is_hashable(value))
}

fn distinct(items: Vec<Object>, as_set: bool) -> Result<Object> {
    if as_set {
        return Object::set(items);
    }
    // Unlike a set, a dict keeps the order.
    match Dict::from_pairs(items.iter().map(|item| (item.clone(), Object::None))) {
        Ok(seen) => Ok(seen.keys().into()),
        Err(_) => {
            let mut kept = Vec::new();
            for item in items {
                if !includes(&kept, &item)? {
                    kept.push(item);
                }
            }
            Ok(kept.into())
        }
    }
}

/// Python's `min` and `max`: case matters, and there must be an item.
pub fn extreme(rt: &Runtime, name: &str, value: &Object, args: Args) -> Result<Object> {
    let items = value.to_vec()?;
    if items.is_empty() {
        bail!("the list is empty");
    }
    let has_options = !args.positional.is_empty() || !args.named.is_empty();
    rt.builtin_filter(name, items.into(), if has_options { args } else { [true.into()].into() })
}

pub fn average(value: &Object) -> Result<Object> {
    if let Some(number) = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        return Ok(number.into());
    }
    let items = value.to_vec()?;
    if items.is_empty() {
        bail!("the list is empty");
    }
    Ok((items.iter().map(Object::expect_f64).sum::<Result<f64>>()? / items.len() as f64).into())
}

/// The two sides of a set operation. One that can be read only once is read here.
struct Operands {
    left: Object,
    right: Object,
    as_set: bool,
}

impl Operands {
    fn new(left: Object, args: Args) -> Result<Self> {
        let right = args.one("lst2")?;
        let as_set = is_hashable(&left) && is_hashable(&right);
        let settled = |side: Object| {
            if as_set || matches!(side, Object::Generator(_)) {
                side.to_vec().map(Object::from)
            } else {
                Ok(side)
            }
        };
        Ok(Self { left: settled(left)?, right: settled(right)?, as_set })
    }
}

/// The items of `side` that are in `other`, and those that are not.
fn partition(rt: &Runtime, side: &Object, other: &Object) -> Result<(Vec<Object>, Vec<Object>)> {
    let (mut shared, mut own) = (Vec::new(), Vec::new());
    for item in side.to_vec()? {
        if rt.contains(other, &item)? { &mut shared } else { &mut own }.push(item);
    }
    Ok((shared, own))
}

pub fn union(value: Object, args: Args) -> Result<Object> {
    let Operands { left, right, as_set } = Operands::new(value, args)?;
    distinct(left.plus(&right)?.to_vec()?, as_set)
}

pub fn intersect(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let Operands { left, right, as_set } = Operands::new(value, args)?;
    distinct(partition(rt, &left, &right)?.0, as_set)
}

pub fn difference(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let Operands { left, right, as_set } = Operands::new(value, args)?;
    distinct(partition(rt, &left, &right)?.1, as_set)
}

pub fn symmetric_difference(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let Operands { left, right, as_set } = Operands::new(value, args)?;
    distinct([partition(rt, &left, &right)?.1, partition(rt, &right, &left)?.1].concat(), as_set)
}

pub fn compare(rt: &Runtime, old: Object, args: Args) -> Result<Object> {
    let new = args.one("new")?;
    let sides = [("new", partition(rt, &new, &old)?.1), ("old", partition(rt, &old, &new)?.1)];
    let changed = sides.into_iter().filter(|(_, items)| !items.is_empty());
    Dict::from_pairs(changed.map(|(side, items)| (side.into(), items.into()))).map(Object::from)
}

pub fn substring_in_list(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let mut items = args.one("list_to_search")?.iterate()?;
    items.try_fold(false, |found, item| Ok(found || rt.contains(&item?, &value)?)).map(Object::from)
}

pub fn exactly_n_true(value: Object, args: Args) -> Result<Object> {
    let [amount] = args.optional(["amount"])?;
    let count =
        value.iterate()?.map(|item| item?.is_truthy().map(usize::from)).sum::<Result<usize>>()?;
    Ok((count == amount.as_ref().map_or(Ok(1), expect_count)?).into())
}

pub fn flatten(value: Object, args: Args) -> Result<Object> {
    let [levels, preserve_nulls] = args.optional(["levels", "preserve_nulls"])?;
    let levels = given(levels).as_ref().map_or(Ok(i64::MAX), Object::expect_int)?;
    let levels = usize::try_from(levels).unwrap_or(0);
    let keeps_nulls = flag(preserve_nulls, false)?;
    let (mut flat, mut open) = (Vec::new(), vec![value.iterate()?]);
    let mut tally = Tally::default();
    while let Some(innermost) = open.last_mut() {
        let next = innermost.next().transpose()?;
        next.iter().try_for_each(|item| tally.count(item))?;
        match next {
            None => drop(open.pop()),
            Some(Object::Undefined(missing)) if missing.is_strict() => return Err(missing.error()),
            Some(item)
                if !keeps_nulls
                    && (item.is_none() || matches!(item.as_str(), Some("None" | "null"))) => {}
            Some(item) if open.len() <= levels && is_iterable(&item) => open.push(item.iterate()?),
            Some(item) => flat.push(item),
        }
        check_depth(open.len())?;
    }
    Ok(flat.into())
}
