//! Python's equality, identity, order and sorting.

use std::cmp::Ordering;
use std::rc::Rc;

use brine_diagnostic::{Result, bail};
use brine_value::MapKind;

use super::{Dict, List, Object, View};
use crate::limits::Level;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

impl Object {
    /// Python's `==`.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        Ok(match (self, other) {
            (Self::Str(left) | Self::Markup(left), Self::Str(right) | Self::Markup(right)) => {
                left == right
            }
            (Self::Undefined(left), Self::Undefined(right)) => {
                left.tolerate(right.tolerate(true)?)?
            }
            (Self::Undefined(one), _) | (_, Self::Undefined(one)) => one.tolerate(false)?,
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                left.len() == right.len() && first_difference(left, right)?.is_none()
            }
            (Self::Dict(left), Self::Dict(right)) => dicts_equal(left, right)?,
            (Self::Range(left), Self::Range(right)) => {
                (left.count(), left.get(0), left.get(1))
                    == (right.count(), right.get(0), right.get(1))
            }
            _ if self.is_set_like() && other.is_set_like() => {
                self.length()? == other.length()? && self.is_subset(other)?
            }
            _ if self.is_number() && other.is_number() => {
                order_numbers(self, other)?.is_some_and(Ordering::is_eq)
            }
            _ => self.is_same(other) || order_dynamic(self, other).is_some_and(Ordering::is_eq),
        })
    }

    /// Python's `<`.
    pub fn less_than(&self, other: &Self) -> Result<bool> {
        self.compare(Comparison::Less, other)
    }

    /// Python's `is`. Equal scalars of one type count as the same object.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::BigInt(left), Self::BigInt(right)) => left == right,
            (Self::Float(left), Self::Float(right)) => left.to_bits() == right.to_bits(),
            (Self::Str(left), Self::Str(right)) | (Self::Markup(left), Self::Markup(right)) => {
                left == right
            }
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                left.identity() == right.identity()
            }
            (Self::Dict(left), Self::Dict(right)) | (Self::Set(left), Self::Set(right)) => {
                left.identity() == right.identity()
            }
            (Self::Range(left), Self::Range(right)) => Rc::ptr_eq(left, right),
            (Self::Generator(left), Self::Generator(right)) => left.identity() == right.identity(),
            (Self::Dynamic(left), Self::Dynamic(right)) => Rc::ptr_eq(left, right),
            _ => false,
        }
    }

    /// The comparison that containers use for their items.
    pub(crate) fn same_or_equal(&self, other: &Self) -> Result<bool> {
        Ok(self.is_same(other) || self.equals(other)?)
    }

    pub(crate) fn compare(&self, comparison: Comparison, other: &Self) -> Result<bool> {
        let order = match (self.defined()?, other.defined()?) {
            (Self::Str(left) | Self::Markup(left), Self::Str(right) | Self::Markup(right)) => {
                Some(left.cmp(right))
            }
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                let _level = Level::enter()?;
                match first_difference(left, right)? {
                    Some((left, right)) => return left.compare(comparison, &right),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            _ if self.is_number() && other.is_number() => order_numbers(self, other)?,
            _ if self.is_set_like() && other.is_set_like() => {
                match (self.is_subset(other)?, other.is_subset(self)?) {
                    (false, false) => None,
                    (within, around) => Some(around.cmp(&within)),
                }
            }
            _ if let Some(order) = order_dynamic(self, other) => Some(order),
            _ => bail!("{} and {} cannot be put in order", self.type_name(), other.type_name()),
        };
        Ok(order.is_some_and(|order| comparison.holds(order)))
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::BigInt(_) | Self::Float(_))
    }

    pub(crate) fn is_set_like(&self) -> bool {
        matches!(self, Self::Set(_) | Self::View(View::Keys | View::Items, _))
    }

    pub(crate) fn is_subset(&self, other: &Self) -> Result<bool> {
        let level = Level::enter()?;
        for member in self.iterate()? {
            let member = member?;
            level.visit(&member)?;
            if !other.holds(&member)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Python's `item in self`, for all but dynamic objects.
    pub(crate) fn holds(&self, item: &Self) -> Result<bool> {
        match (self, item) {
            (Self::Str(text) | Self::Markup(text), _) => Ok(text.contains(item.expect_str()?)),
            (Self::Bytes(bytes), Self::Bytes(part)) => {
                Ok(memchr::memmem::find(bytes, part).is_some())
            }
            (Self::Bytes(_), _) if item.as_i64().is_none() => Err(item.unexpected("bytes")),
            (Self::Dict(dict) | Self::Set(dict) | Self::View(View::Keys, dict), _) => {
                Ok(dict.get(item)?.is_some())
            }
            (Self::View(View::Items, dict), Self::Tuple(pair)) if pair.len() == 2 => {
                let [key, value] = item.unpack()?;
                dict.get(&key)?.map_or(Ok(false), |found| found.same_or_equal(&value))
            }
            _ => {
                for candidate in self.iterate()? {
                    if candidate?.same_or_equal(item)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }
}

fn first_difference(left: &List, right: &List) -> Result<Option<(Object, Object)>> {
    let level = Level::enter()?;
    for (left, right) in (0..).map_while(|index| left.get(index).zip(right.get(index))) {
        level.visit(&left)?;
        if !left.same_or_equal(&right)? {
            return Ok(Some((left, right)));
        }
    }
    Ok(None)
}

fn dicts_equal(left: &Dict, right: &Dict) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    let level = Level::enter()?;
    for (key, value) in left.pairs() {
        level.visit(&key)?;
        level.visit(&value)?;
        if !right.get(&key)?.map_or(Ok(false), |other| value.same_or_equal(&other))? {
            return Ok(false);
        }
    }
    let order_counts = left.kind() == MapKind::Ordered && right.kind() == MapKind::Ordered;
    Ok(!order_counts || first_difference(&left.keys().into(), &right.keys().into())?.is_none())
}

fn order_numbers(left: &Object, right: &Object) -> Result<Option<Ordering>> {
    Ok(match (left, right) {
        (Object::Int(left), Object::Int(right)) => Some(left.cmp(right)),
        _ => left.freeze()?.python_cmp(&right.freeze()?),
    })
}

fn order_dynamic(left: &Object, right: &Object) -> Option<Ordering> {
    match (left, right) {
        (Object::Dynamic(left), _) => left.compare(right),
        (_, Object::Dynamic(right)) => right.compare(left).map(Ordering::reverse),
        _ => None,
    }
}

/// Sorts `(key, item)` pairs stably and gives the items.
pub fn sort_by_keys(pairs: Vec<(Object, Object)>, reverse: bool) -> Result<Vec<Object>> {
    let (keys, mut items): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let order = sorted_positions(&keys, reverse)?;
    Ok(order.into_iter().map(|position| std::mem::take(&mut items[position])).collect())
}

/// The positions of the keys in sorted order. Equal keys keep theirs, also in reverse.
pub fn sorted_positions(keys: &[Object], reverse: bool) -> Result<Vec<usize>> {
    let mut order: Vec<_> = (0..keys.len()).collect();
    if reverse {
        order.reverse();
    }
    if !sort_as(&mut order, keys, Object::as_str) && !sort_as(&mut order, keys, Object::as_i64) {
        merge_sort(&mut order, keys)?;
    }
    if reverse {
        order.reverse();
    }
    Ok(order)
}

/// Sorts, and says so, if all keys are of one kind that has a total order.
fn sort_as<'a, K: Ord>(
    order: &mut [usize],
    keys: &'a [Object],
    as_kind: impl Fn(&'a Object) -> Option<K>,
) -> bool {
    let mut alike = Vec::with_capacity(keys.len());
    alike.extend(keys.iter().map_while(as_kind));
    if alike.len() == keys.len() {
        order.sort_by_key(|position| &alike[*position]);
    }
    alike.len() == keys.len()
}

/// The standard sort may panic on an order that is not total, and Python's is not.
fn merge_sort(order: &mut [usize], keys: &[Object]) -> Result<()> {
    if order.len() < 2 {
        return Ok(());
    }
    let (left, right) = order.split_at_mut(order.len() / 2);
    merge_sort(right, keys)?;
    merge_sort(left, keys)?;
    let mut merged = Vec::with_capacity(left.len() + right.len());
    let (mut left, mut right) = (left.iter().copied().peekable(), right.iter().copied().peekable());
    while let (Some(&first), Some(&second)) = (left.peek(), right.peek()) {
        merged.extend(if keys[second].less_than(&keys[first])? {
            right.next()
        } else {
            left.next()
        });
    }
    merged.extend(left.chain(right));
    order.copy_from_slice(&merged);
    Ok(())
}
