//! The methods of sets.

use brine_diagnostic::{Result, error};

use super::{DictMethod, Method};
use crate::{Args, Dict, Object};

type Combine = fn(&Object, &Object) -> Result<Object>;

const UNION: Combine = |left, right| Object::set([left.to_vec()?, right.to_vec()?].concat());
const INTERSECTION: Combine = |left, right| left.members_where(right, true);
const DIFFERENCE: Combine = |left, right| left.members_where(right, false);
const SYMMETRIC_DIFFERENCE: Combine = |left, right| {
    let right = Object::set(right.to_vec()?)?;
    UNION(&DIFFERENCE(left, &right)?, &DIFFERENCE(&right, left)?)
};

pub fn find(name: &str) -> Option<Method> {
    Some(Method::Object(match name {
        "union" => |_, set, args| combine(set, args, UNION),
        "intersection" => |_, set, args| combine(set, args, INTERSECTION),
        "difference" => |_, set, args| combine(set, args, DIFFERENCE),
        "symmetric_difference" => |_, set, args| combine(set, args, SYMMETRIC_DIFFERENCE),
        "isdisjoint" => |_, set, args| is_empty(INTERSECTION(set, &args.one("other")?)),
        "issubset" => |_, set, args| is_empty(DIFFERENCE(set, &args.one("other")?)),
        "issuperset" => |_, set, args| is_empty(DIFFERENCE(&args.one("other")?, set)),
        _ => return storage_method(name).map(Method::Dict),
    }))
}

fn storage_method(name: &str) -> Option<DictMethod> {
    Some(match name {
        "add" => |set, args| set.insert(args.one("element")?, Object::None).map(Object::from),
        "discard" => |set, args| set.remove(&args.one("element")?).map(|_| Object::None),
        "remove" => |set, args| {
            set.remove(&args.one("element")?)?.ok_or_else(|| error!("the set has no such member"))
        },
        "pop" => |set, args| {
            args.none()?;
            let first = Object::Set(set.clone())
                .iterate()?
                .next()
                .ok_or_else(|| error!("the set is empty"))??;
            set.remove(&first).map(|_| first)
        },
        "clear" => |set, args| args.none().map(|()| set.clear()).map(Object::from),
        "copy" => |set, args| args.none().map(|()| Object::Set(set.copy())),
        "update" => |set, args| update(set, args, UNION),
        "intersection_update" => |set, args| update(set, args, INTERSECTION),
        "difference_update" => |set, args| update(set, args, DIFFERENCE),
        "symmetric_difference_update" => |set, args| update(set, args, SYMMETRIC_DIFFERENCE),
        _ => return None,
    })
}

fn combine(set: &Object, args: Args, combine: Combine) -> Result<Object> {
    args.only_positional()?
        .iter()
        .try_fold(Object::set(set.to_vec()?)?, |set, other| combine(&set, other))
}

fn update(set: &Dict, args: Args, how: Combine) -> Result<Object> {
    let members = combine(&Object::Set(set.clone()), args, how)?.to_vec()?;
    set.clear();
    members.into_iter().try_for_each(|member| set.insert(member, Object::None)).map(Object::from)
}

fn is_empty(set: Result<Object>) -> Result<Object> {
    Ok((set?.length()? == 0).into())
}
