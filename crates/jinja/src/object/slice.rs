//! Indexing and slicing sequences.

use std::rc::Rc;

use brine_diagnostic::{Result, bail};

use super::{Object, Range};

/// Where Python's `index` is in a sequence of `length` items.
pub fn position(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { (distance < length).then_some(distance) }
}

impl Object {
    /// `self[index]`, if this is a sequence that has it.
    pub(crate) fn at(&self, index: i64) -> Option<Self> {
        let at = position(index, self.length().ok()?)?;
        match self {
            Self::List(list) | Self::Tuple(list) => list.get(at),
            Self::Str(text) | Self::Markup(text) => {
                Some(self.same_kind(text.chars().nth(at)?.to_string()))
            }
            Self::Bytes(bytes) => Some(Self::Int((*bytes.get(at)?).into())),
            Self::Range(range) => range.get(at).map(Self::Int),
            _ => None,
        }
    }

    /// `self[start:stop:step]`.
    pub(crate) fn slice(&self, bounds: [Object; 3]) -> Result<Self> {
        Ok(match self.defined()? {
            Self::List(list) | Self::Tuple(list) => {
                self.same_sequence(pick(&list.items(), &bounds)?)
            }
            Self::Str(text) | Self::Markup(text) => {
                self.same_kind(String::from_iter(pick(&Vec::from_iter(text.chars()), &bounds)?))
            }
            Self::Bytes(bytes) => Self::Bytes(pick(bytes, &bounds)?.into()),
            Self::Range(range) => {
                let picked = indices(range.count(), &bounds)?;
                let at = |index: i64| range.start.saturating_add(index.saturating_mul(range.step));
                let step = picked.step.saturating_mul(range.step);
                Self::Range(Rc::new(Range { start: at(picked.start), stop: at(picked.stop), step }))
            }
            _ => bail!("a value of type {} cannot be sliced", self.type_name()),
        })
    }

    /// `items`, as a tuple if this value is one and otherwise as a list.
    pub(super) fn same_sequence(&self, items: Vec<Object>) -> Self {
        if let Self::Tuple(_) = self { Self::tuple(items) } else { items.into() }
    }
}

fn pick<T: Clone>(items: &[T], bounds: &[Object; 3]) -> Result<Vec<T>> {
    let range = indices(items.len(), bounds)?;
    let item = |index| items.get(usize::try_from(range.get(index)?).ok()?).cloned();
    Ok((0..).map_while(item).collect())
}

fn indices(length: usize, [start, stop, step]: &[Object; 3]) -> Result<Range> {
    let length = i64::try_from(length)?;
    let step = if step.is_none() { 1 } else { step.expect_int()? };
    if step == 0 {
        bail!("a slice's step cannot be zero");
    }
    let (lowest, highest) = if step < 0 { (-1, length - 1) } else { (0, length) };
    let (first, last) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    let clamp = |bound: &Object, default| match bound {
        Object::None => Ok(default),
        _ => bound
            .expect_int()
            .map(|index| if index < 0 { index + length } else { index }.clamp(lowest, highest)),
    };
    Ok(Range { start: clamp(start, first)?, stop: clamp(stop, last)?, step })
}
