//! The methods and attributes of Python's built-in types.

mod bytes;
mod case;
mod dict;
mod list;
mod number;
mod set;
mod split;
mod text;

use brine_diagnostic::Result;
use brine_value::MapKind;
pub use case::{capitalize, is_lower, is_upper, with_ascii_digits};
pub use split::lines;
pub use text::{center, join, replace, strip};

use crate::{Args, Dict, List, Object, Runtime};

type TextMethod = fn(&Runtime, &str, Args) -> Result<Object>;
type ListMethod = fn(&Runtime, &List, Args) -> Result<Object>;
type DictMethod = fn(&Dict, Args) -> Result<Object>;
type ObjectMethod = fn(&Runtime, &Object, Args) -> Result<Object>;

/// A method, by the part of its receiver that it needs.
#[derive(Clone, Copy)]
pub enum Method {
    Text(TextMethod),
    List(ListMethod),
    Dict(DictMethod),
    Object(ObjectMethod),
}

pub fn find(owner: &Object, name: &str) -> Option<Method> {
    match owner {
        Object::Str(_) => text::find(name),
        Object::Markup(_) => {
            text::markup_method(name).map(Method::Text).or_else(|| text::find(name))
        }
        Object::Bytes(_) => bytes::find(name),
        Object::List(_) => list::find(name),
        Object::Tuple(_) | Object::Range(_) => list::sequence_method(name).map(Method::Object),
        Object::Dict(_) if name == "move_to_end" => owner
            .as_dict()
            .filter(|it| it.kind() == MapKind::Ordered)
            .map(|_| Method::Dict(dict::move_to_end)),
        Object::Dict(_) => dict::find(name).map(Method::Dict),
        Object::Set(_) => set::find(name),
        Object::View(..) if name == "isdisjoint" && owner.is_set_like() => set::find(name),
        Object::Bool(_) | Object::Int(_) | Object::BigInt(_) => {
            number::integer_method(name).map(Method::Object)
        }
        Object::Float(_) => number::float_method(name).map(Method::Object),
        _ => None,
    }
}

/// Calls what [`find`] gave for `owner` and `name`.
pub fn call(
    rt: &Runtime,
    method: Method,
    name: &str,
    owner: &Object,
    args: Args,
) -> Result<Object> {
    let result = match (method, owner) {
        (Method::Object(method), _) => method(rt, owner, args),
        (Method::Text(method), Object::Str(text)) => method(rt, text, args),
        (Method::Text(method), Object::Markup(text)) => {
            text::call_on_markup(rt, method, name, text, args)
        }
        (Method::Text(method), Object::Bytes(bytes)) => {
            bytes::call_as_text(rt, method, bytes, args)
        }
        (Method::List(method), Object::List(list)) => method(rt, list, args),
        (Method::Dict(method), Object::Dict(dict) | Object::Set(dict)) => method(dict, args),
        _ => Err(owner.unexpected("a value with this method")),
    };
    crate::limits::check_result(&result)?;
    result.map_err(|error| error.context(format_args!("`{}.{name}`", owner.type_name())))
}

/// A bound method or a plain attribute.
pub fn attribute(owner: &Object, name: &str) -> Option<Object> {
    if let Some(method) = find(owner, name) {
        let (owner, name) = (owner.clone(), name.to_owned());
        return Some(Object::function(move |rt, args| call(rt, method, &name, &owner, args)));
    }
    match (owner, name) {
        (Object::Tuple(tuple), _) => tuple.field(name),
        (Object::Range(range), "start") => Some(range.start.into()),
        (Object::Range(range), "stop") => Some(range.stop.into()),
        (Object::Range(range), "step") => Some(range.step.into()),
        (Object::Float(_), "real") => Some(owner.clone()),
        (Object::Float(_), "imag") => Some(Object::Float(0.0)),
        (_, "real" | "numerator") => owner.as_bigint().map(Object::from),
        (_, "imag") => owner.as_bigint().map(|_| Object::Int(0)),
        (_, "denominator") => owner.as_bigint().map(|_| Object::Int(1)),
        _ => None,
    }
}

/// An optional argument, with `None` taken as absent.
pub fn given(argument: Option<Object>) -> Option<Object> {
    argument.filter(|value| !value.is_none())
}

/// An optional flag that is off unless given.
pub fn flag(argument: Option<Object>) -> Result<bool> {
    argument.map_or(Ok(false), |value| value.is_truthy())
}

pub fn int_or(argument: Option<Object>, default: i64) -> Result<i64> {
    argument.map_or(Ok(default), |value| value.expect_int())
}

pub fn text_or<'a>(argument: &'a Option<Object>, default: &'a str) -> Result<&'a str> {
    argument.as_ref().map_or(Ok(default), Object::expect_str)
}

/// An optional limit, of which a negative one means none.
fn limit(argument: Option<Object>) -> Result<usize> {
    Ok(usize::try_from(int_or(argument, -1)?).unwrap_or(usize::MAX))
}
