//! The methods of lists, tuples and ranges.

use brine_diagnostic::{Result, bail, error};

use super::{Method, ObjectMethod, flag, given, int_or};
use crate::object::{position, sort_by_keys};
use crate::{Args, List, Object, Runtime};

pub fn find(name: &str) -> Option<Method> {
    Some(Method::List(match name {
        "append" => |_, list, args| list.push(args.one("object")?).map(Object::from),
        "extend" => |_, list, args| {
            args.one("iterable")?
                .to_vec()?
                .into_iter()
                .try_for_each(|item| list.push(item))
                .map(Object::from)
        },
        "insert" => |_, list, args| {
            let ([index, item], []) = args.bind(["index", "object"], [])?;
            list.insert(clamp(index.expect_int()?, list.len()), item).map(Object::from)
        },
        "pop" => |_, list, args| {
            let [index] = args.optional(["index"])?;
            let removed = position(int_or(index, -1)?, list.len()).and_then(|at| list.remove(at));
            removed.ok_or_else(|| error!("the list has no item at that index"))
        },
        "remove" => |_, list, args| {
            list.remove(index_of(&list.to_vec(), &args.one("value")?, 0, usize::MAX)?);
            Ok(Object::None)
        },
        "clear" => |_, list, args| args.none().map(|()| list.replace(Vec::new())).map(Object::from),
        "copy" => |_, list, args| args.none().map(|()| list.to_vec().into()),
        "reverse" => |_, list, args| {
            args.none()
                .map(|()| list.replace(list.to_vec().into_iter().rev().collect()))
                .map(Object::from)
        },
        "sort" => sort,
        _ => return sequence_method(name).map(Method::Object),
    }))
}

pub fn sequence_method(name: &str) -> Option<ObjectMethod> {
    Some(match name {
        "count" => |_, sequence, args| {
            let wanted = args.one("value")?;
            let matches =
                sequence.iterate()?.map(|item| item?.same_or_equal(&wanted).map(usize::from));
            matches.sum::<Result<usize>>().map(Object::from)
        },
        "index" => |_, sequence, args| {
            let ([wanted], [start, stop]) = args.bind(["value"], ["start", "stop"])?;
            let items = sequence.to_vec()?;
            let (start, stop) = (int_or(start, 0)?, int_or(stop, i64::MAX)?);
            index_of(&items, &wanted, clamp(start, items.len()), clamp(stop, items.len()))
                .map(Object::from)
        },
        _ => return None,
    })
}

fn clamp(index: i64, length: usize) -> usize {
    position(index, length).unwrap_or(if index < 0 { 0 } else { length })
}

fn index_of(items: &[Object], wanted: &Object, start: usize, stop: usize) -> Result<usize> {
    for (index, item) in items.iter().enumerate().take(stop).skip(start) {
        if item.same_or_equal(wanted)? {
            return Ok(index);
        }
    }
    bail!("the value is not among the items")
}

fn sort(rt: &Runtime, list: &List, mut args: Args) -> Result<Object> {
    let (key, reverse) = (given(args.take("key")), flag(args.take("reverse"))?);
    args.none()?;
    let keyed = |item: Object| match &key {
        Some(key) => Ok((rt.call(key, [item.clone()].into())?, item)),
        None => Ok((item.clone(), item)),
    };
    list.replace(sort_by_keys(
        list.to_vec().into_iter().map(keyed).collect::<Result<_>>()?,
        reverse,
    )?);
    Ok(Object::None)
}
