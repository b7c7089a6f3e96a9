//! The values that templates work with: mutable and aliased, as Python's are.

mod arithmetic;
mod compare;
mod dict;
mod freeze;
mod heap;
mod iter;
mod list;
mod print;
mod slice;
mod undefined;

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use arithmetic::{Operator, float_to_integer};
use brine_diagnostic::{Diagnostic, Result, bail, error};
use brine_value::{BigInt, Str};
pub(crate) use compare::{Comparison, sort_by_keys, sorted_positions};
pub use dict::Dict;
pub use freeze::Freezer;
pub(crate) use heap::{Clear, Session, release, suspect};
pub use iter::{Generator, Iter, Range, View};
pub use list::List;
use num_traits::{Signed, ToPrimitive};
pub(crate) use print::escape_html;
pub(crate) use slice::position;
pub(crate) use undefined::Missing;
pub use undefined::Undefined;

use crate::{Args, Dynamic, Runtime};

/// A value in a template. Clones of a list, dict or set are the same object.
///
/// `Object::from(value)` thaws data and [`Object::freeze`] gives it back. Freeze what must outlive
/// the [`Runtime`]: dropping that empties the containers that could be part of a cycle.
#[derive(Clone, Default)]
pub enum Object {
    #[default]
    None,
    Undefined(Undefined),
    Bool(bool),
    Int(i64),
    /// Only for integers that `Int` cannot hold.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Str),
    /// Text that is safe in HTML, and escapes what is joined to it.
    Markup(Str),
    Bytes(Arc<[u8]>),
    List(List),
    Tuple(List),
    Dict(Dict),
    /// The members are the dict's keys.
    Set(Dict),
    View(View, Dict),
    Range(Rc<Range>),
    Generator(Generator),
    Dynamic(Rc<dyn Dynamic>),
}

impl Object {
    pub fn tuple(items: impl Into<Vec<Object>>) -> Self {
        Self::Tuple(List::from(items.into()))
    }

    pub fn set(members: impl IntoIterator<Item = Object>) -> Result<Self> {
        Dict::from_pairs(members.into_iter().map(|member| (member, Self::None))).map(Self::Set)
    }

    /// An iterator that can be read once, as Python's `zip` and `map` give.
    pub fn generator(items: Vec<Object>) -> Self {
        Self::Generator(Generator::new(items, None))
    }

    pub fn dynamic(object: impl Dynamic) -> Self {
        Self::Dynamic(Rc::new(object))
    }

    /// A function that runs [`crate::Host::call`] with this name.
    pub fn host_function(name: impl Into<Str>) -> Self {
        let name = name.into();
        Self::function(move |rt, args| rt.host().call(rt, &name, args))
    }

    /// A function or bound method written in Rust.
    pub fn function(body: impl Fn(&Runtime, Args) -> Result<Object> + 'static) -> Self {
        Self::dynamic(Function(body))
    }

    pub fn downcast<T: Dynamic>(&self) -> Option<&T> {
        let Self::Dynamic(object) = self else { return None };
        (&**object as &dyn Any).downcast_ref()
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    /// Fails for an undefined value, strict or not.
    pub fn defined(&self) -> Result<&Self> {
        if let Self::Undefined(undefined) = self { Err(undefined.error()) } else { Ok(self) }
    }

    /// Python's `bool()`.
    pub fn is_truthy(&self) -> Result<bool> {
        Ok(match self {
            Self::None => false,
            Self::Undefined(undefined) => undefined.tolerate(false)?,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::BigInt(_) | Self::Generator(_) => true,
            Self::Str(text) | Self::Markup(text) => !text.is_empty(),
            Self::Dynamic(object) => object.is_truthy(),
            _ => self.length()? > 0,
        })
    }

    /// Python's `len()`.
    pub fn length(&self) -> Result<usize> {
        let length = match self {
            Self::Undefined(undefined) => Some(undefined.tolerate(0)?),
            Self::Str(text) | Self::Markup(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) | Self::Tuple(list) => Some(list.len()),
            Self::Dict(dict) | Self::Set(dict) | Self::View(_, dict) => Some(dict.len()),
            Self::Range(range) => Some(range.count()),
            Self::Dynamic(object) => object.length(),
            _ => None,
        };
        length.ok_or_else(|| error!("a value of type {} has no length", self.type_name()))
    }

    /// Text or markup.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) | Self::Markup(text) = self { Some(text) } else { None }
    }

    /// An integer that fits, or a boolean.
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some((*flag).into()),
            _ => None,
        }
    }

    /// Any integer, or a boolean.
    pub fn as_bigint(&self) -> Option<BigInt> {
        match self {
            Self::BigInt(number) => Some(BigInt::clone(number)),
            _ => self.as_i64().map(BigInt::from),
        }
    }

    /// Any number, or a boolean.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            Self::BigInt(number) => number.to_f64(),
            _ => self.as_i64().map(|number| number as f64),
        }
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Self::Dict(dict) = self { Some(dict) } else { None }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    pub fn expect_str(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.unexpected("text"))
    }

    /// An integer; one that does not fit becomes the nearest that does.
    pub fn expect_int(&self) -> Result<i64> {
        match self {
            Self::BigInt(number) => Ok(if number.is_negative() { -i64::MAX } else { i64::MAX }),
            _ => self.as_i64().ok_or_else(|| self.unexpected("an integer")),
        }
    }

    /// An integer used as a count or width, for which a negative one means zero.
    pub(crate) fn expect_count(&self) -> Result<usize> {
        Ok(usize::try_from(self.expect_int()?).unwrap_or(0))
    }

    pub fn expect_f64(&self) -> Result<f64> {
        match self.as_f64() {
            Some(number) if number.is_infinite() && matches!(self, Self::BigInt(_)) => {
                bail!("the integer is too large for a float")
            }
            number => number.ok_or_else(|| self.unexpected("a number")),
        }
    }

    pub fn expect_dict(&self) -> Result<&Dict> {
        self.as_dict().ok_or_else(|| self.unexpected("a dict"))
    }

    /// The error for finding this value where `wanted` belongs. It never shows the value.
    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        match self {
            Self::Undefined(undefined) => undefined.error(),
            _ => error!("expected {wanted}, found a value of type {}", self.type_name()),
        }
    }

    /// The Python class's name.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Undefined(_) => "Undefined",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Markup(_) => "Markup",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Dict(_) => "dict",
            Self::Set(_) => "set",
            Self::View(View::Keys, _) => "dict_keys",
            Self::View(View::Values, _) => "dict_values",
            Self::View(View::Items, _) => "dict_items",
            Self::Range(_) => "range",
            Self::Generator(_) => "generator",
            Self::Dynamic(object) => object.type_name(),
        }
    }

    /// `text`, as markup if this value is markup.
    pub(crate) fn same_kind(&self, text: impl Into<Str>) -> Self {
        if let Self::Markup(_) = self { Self::Markup(text.into()) } else { Self::Str(text.into()) }
    }
}

struct Function<F>(F);

impl<F: Fn(&Runtime, Args) -> Result<Object> + 'static> Dynamic for Function<F> {
    fn type_name(&self) -> &'static str {
        "function"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, rt: &Runtime, args: Args) -> Result<Object> {
        (self.0)(rt, args)
    }
}

macro_rules! objects_from {
    ($($from:ty: $convert:expr,)*) => {$(
        impl From<$from> for Object {
            fn from(source: $from) -> Self {
                $convert(source)
            }
        }
    )*};
}

objects_from! {
    (): |()| Self::None,
    bool: Self::Bool,
    i64: Self::Int,
    usize: |count| i64::try_from(count).map_or_else(|_| BigInt::from(count).into(), Self::Int),
    BigInt: |big: BigInt| big.to_i64().map_or_else(|| Self::BigInt(Arc::new(big)), Self::Int),
    f64: Self::Float,
    Str: Self::Str,
    &str: |text| Self::Str(Str::new(text)),
    String: |text| Self::Str(Str::from(text)),
    char: |c: char| Self::Str(Str::new(c.encode_utf8(&mut [0; 4]))),
    Vec<Object>: |items| Self::List(List::from(items)),
    List: Self::List,
    Dict: Self::Dict,
}

/// Collects into a list.
impl<T: Into<Object>> FromIterator<T> for Object {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
