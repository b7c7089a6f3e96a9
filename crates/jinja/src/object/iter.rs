//! Iteration, and the objects that exist only for it: ranges, dict views and generators.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use brine_diagnostic::{Diagnostic, Result, bail};
use brine_value::Str;

use super::{Dict, List, Object};

impl Object {
    /// Python's `iter()`. A loop over a list sees what is appended meanwhile.
    pub fn iterate(&self) -> Result<Iter> {
        let over_dict = |view, dict: &Dict| Source::Dict(view, dict.clone(), dict.len());
        let source = match self {
            Self::List(list) | Self::Tuple(list) => Source::List(list.clone()),
            Self::Dict(dict) => over_dict(View::Keys, dict),
            Self::View(view, dict) => over_dict(*view, dict),
            Self::Set(dict) => Source::List(set_members(dict).into()),
            Self::Str(text) | Self::Markup(text) => Source::Text(text.clone()),
            Self::Bytes(bytes) => Source::List(
                Vec::from_iter(bytes.iter().map(|&byte| Self::Int(byte.into()))).into(),
            ),
            Self::Range(range) => Source::Range(**range),
            Self::Generator(generator) => Source::Generator(generator.clone()),
            Self::Undefined(undefined) => undefined.tolerate(Source::List(List::default()))?,
            Self::Dynamic(object) if let Some(all) = object.elements() => Source::List(all.into()),
            _ => bail!("a value of type {} cannot be looped over", self.type_name()),
        };
        Ok(Iter { source, position: 0 })
    }

    /// Python's `list()`.
    pub fn to_vec(&self) -> Result<Vec<Object>> {
        if let Self::List(list) | Self::Tuple(list) = self {
            return Ok(list.to_vec());
        }
        let mut items = Vec::new();
        for item in self.iterate()? {
            crate::limits::check_items(items.len())?;
            items.push(item?);
        }
        Ok(items)
    }

    /// Exactly `N` items, as in `a, b = self`.
    pub fn unpack<const N: usize>(&self) -> Result<[Object; N]> {
        <[Object; N]>::try_from(self.to_vec()?)
            .or_else(|items| bail!("expected {N} values to unpack, found {}", items.len()))
    }
}

/// Python orders a set by hash: at random for text, but mostly by size for small integers.
fn set_members(set: &Dict) -> Vec<Object> {
    let mut members = set.keys();
    if members.iter().all(|member| member.as_i64().is_some()) {
        members.sort_by_key(|member| member.as_i64().map(i64::cast_unsigned));
    }
    members
}

pub struct Iter {
    source: Source,
    position: usize,
}

enum Source {
    List(List),
    /// With the dict's length at the start.
    Dict(View, Dict, usize),
    Text(Str),
    Range(Range),
    Generator(Generator),
}

impl Iterator for Iter {
    type Item = Result<Object>;

    fn next(&mut self) -> Option<Result<Object>> {
        let mut step = 1;
        let item = match &self.source {
            Source::List(list) => list.get(self.position)?,
            Source::Dict(_, dict, length) if dict.len() != *length => {
                self.source = Source::List(List::default());
                return Some(Err(Diagnostic::new("the dict changed size during the loop")));
            }
            Source::Dict(view, dict, _) => match (view, dict.pair(self.position)?) {
                (View::Keys, (key, _)) => key,
                (View::Values, (_, value)) => value,
                (View::Items, pair) => Object::tuple(<[Object; 2]>::from(pair)),
            },
            Source::Text(text) => {
                let c = text.get(self.position..)?.chars().next()?;
                step = c.len_utf8();
                c.into()
            }
            Source::Range(range) => range.get(self.position)?.into(),
            Source::Generator(generator) => return generator.advance(),
        };
        self.position += step;
        Some(Ok(item))
    }
}

/// Which part of a dict's entries a view shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Keys,
    Values,
    Items,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Range {
    pub fn count(&self) -> usize {
        let step = i128::from(self.step);
        let span = i128::from(self.stop) - i128::from(self.start) + step - step.signum();
        span.checked_div(step).map_or(0, |count| usize::try_from(count).unwrap_or(0))
    }

    pub fn get(&self, index: usize) -> Option<i64> {
        let index = i128::try_from(index).ok().filter(|_| index < self.count())?;
        i64::try_from(i128::from(self.start) + index * i128::from(self.step)).ok()
    }
}

/// Items that can be read once. They are computed ahead, but a failure waits until it is reached.
#[derive(Clone)]
pub struct Generator(Rc<Pending>);

struct Pending {
    items: List,
    position: Cell<usize>,
    failure: RefCell<Option<Diagnostic>>,
}

impl Generator {
    pub(crate) fn new(items: Vec<Object>, failure: Option<Diagnostic>) -> Self {
        Self(Rc::new(Pending { items: items.into(), position: 0.into(), failure: failure.into() }))
    }

    /// The generator of what `produce` pushes.
    pub(crate) fn of(produce: impl FnOnce(&mut Vec<Object>) -> Result<()>) -> Object {
        let mut items = Vec::new();
        let failure = produce(&mut items).err();
        Object::Generator(Self::new(items, failure))
    }

    pub(super) fn identity(&self) -> usize {
        self.0.items.identity()
    }

    fn advance(&self) -> Option<Result<Object>> {
        let item = self.0.items.get(self.0.position.get());
        self.0.position.set(self.0.position.get() + 1);
        item.map(Ok).or_else(|| self.0.failure.take().map(Err))
    }
}
