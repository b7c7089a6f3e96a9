//! Jinja's tests, as in `x is odd`.

use brine_diagnostic::Result;

use super::table;
use crate::methods::{is_lower, is_upper};
use crate::object::{Comparison, Operator};
use crate::syntax::ast::Role;
use crate::{Args, Object, Runtime};
use Test::{Check, Kind, Relation};

pub enum Test {
    Kind(fn(&Object) -> bool),
    Check(fn(&Runtime, &Object) -> Result<bool>),
    /// With the name of its argument.
    Relation(&'static str, fn(&Runtime, &Object, &Object) -> Result<bool>),
}

impl Test {
    pub fn run(self, rt: &Runtime, value: &Object, args: Args) -> Result<bool> {
        match self {
            Kind(is_kind) => args.none().map(|()| is_kind(value)),
            Check(check) => args.none().and_then(|()| check(rt, value)),
            Relation(name, holds) => holds(rt, value, &args.one(name)?),
        }
    }
}

table! {
    test -> Test, TEST_NAMES;
    "defined" => Kind(|value| !value.is_undefined()),
    "undefined" => Kind(Object::is_undefined),
    "none" => Kind(Object::is_none),
    "boolean" => Kind(|value| matches!(value, Object::Bool(_))),
    "true" => Kind(|value| matches!(value, Object::Bool(true))),
    "false" => Kind(|value| matches!(value, Object::Bool(false))),
    "integer" => Kind(|value| matches!(value, Object::Int(_) | Object::BigInt(_))),
    "float" => Kind(|value| matches!(value, Object::Float(_))),
    "number" => Kind(Object::is_number),
    "string" => Kind(|value| value.as_str().is_some()),
    "escaped" => Kind(|value| matches!(value, Object::Markup(_))),
    "mapping" => Kind(|value| value.as_dict().is_some()),
    "sequence" => Kind(|value| !matches!(value, Object::Set(_) | Object::View(..)) && value.length().is_ok()),
    "callable" => Kind(|value| value.is_undefined() || matches!(value, Object::Dynamic(it) if it.is_callable())),
    "iterable" => Check(|_, value| match value {
        Object::Undefined(undefined) => undefined.tolerate(true),
        _ => Ok(value.iterate().is_ok()),
    }),
    "lower" => Check(|_, value| Ok(is_lower(&value.to_text()?))),
    "upper" => Check(|_, value| Ok(is_upper(&value.to_text()?))),
    "even" => Check(|_, value| leaves(value, &Object::Int(2), 0)),
    "odd" => Check(|_, value| leaves(value, &Object::Int(2), 1)),
    "filter" => Check(|rt, name| Ok(name.as_str().is_some_and(|name| rt.has(Role::Filter, name)))),
    "test" => Check(|rt, name| Ok(name.as_str().is_some_and(|name| rt.has(Role::Test, name)))),
    "divisibleby" => Relation("num", |_, value, divisor| leaves(value, divisor, 0)),
    "in" => Relation("seq", |rt, value, container| rt.contains(container, value)),
    "sameas" => Relation("other", |_, value, other| Ok(value.is_same(other))),
    "==" | "eq" | "equalto" => Relation("other", |_, value, other| value.equals(other)),
    "!=" | "ne" => Relation("other", |_, value, other| Ok(!value.equals(other)?)),
    "<" | "lt" | "lessthan" => Relation("other", |_, value, other| value.less_than(other)),
    "<=" | "le" => Relation("other", |_, value, other| value.compare(Comparison::LessOrEqual, other)),
    ">" | "gt" | "greaterthan" => Relation("other", |_, value, other| value.compare(Comparison::Greater, other)),
    ">=" | "ge" => Relation("other", |_, value, other| value.compare(Comparison::GreaterOrEqual, other)),
}

fn leaves(value: &Object, divisor: &Object, remainder: i64) -> Result<bool> {
    value.operate(Operator::Remainder, divisor)?.equals(&remainder.into())
}
