//! Python's arithmetic operators, on numbers and on sequences.

use brine_diagnostic::{Result, bail, error};
use brine_value::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use super::Object;
use crate::{format, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Operator {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
        }
    }
}

impl Object {
    /// Python's `+`.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        self.operate(Operator::Add, other)
    }

    pub(crate) fn operate(&self, operator: Operator, other: &Self) -> Result<Self> {
        if self.is_number() && other.is_number() {
            return on_numbers(self, operator, other);
        }
        if operator == Operator::Remainder
            && matches!(self, Self::Str(_) | Self::Markup(_) | Self::Bytes(_))
        {
            return format::percent(self, other);
        }
        let result = match (self.defined()?, operator, other.defined()?) {
            (Self::Dynamic(left), ..) => left.operate(operator.symbol(), other, false)?,
            (.., Self::Dynamic(right)) => right.operate(operator.symbol(), self, true)?,
            (_, Operator::Add, _) => concatenate(self, other)?,
            (_, Operator::Multiply, _) if self.is_number() => repeat(other, self)?,
            (_, Operator::Multiply, _) => repeat(self, other)?,
            (Self::Set(_), Operator::Subtract, _) if !other.is_set_like() => None,
            (_, Operator::Subtract, _) if self.is_set_like() || matches!(other, Self::View(..)) => {
                Some(self.members_where(other, false)?)
            }
            _ => None,
        };
        result.ok_or_else(|| {
            let (left, right) = (self.type_name(), other.type_name());
            error!("`{}` cannot be applied to {left} and {right}", operator.symbol())
        })
    }

    /// The set of this object's members that are, or are not, among those of `other`.
    pub(crate) fn members_where(&self, other: &Self, among: bool) -> Result<Self> {
        let other = Self::set(other.to_vec()?)?;
        let mut kept = Vec::new();
        for member in self.to_vec()? {
            if other.holds(&member)? == among {
                kept.push(member);
            }
        }
        Self::set(kept)
    }

    pub(crate) fn negate(&self) -> Result<Self> {
        match self {
            Self::Float(number) => Ok(Self::Float(-number)),
            _ if self.is_number() => Self::Int(0).operate(Operator::Subtract, self),
            _ => Err(self.unexpected("a number")),
        }
    }

    /// Python's unary `+`.
    pub(crate) fn positive(&self) -> Result<Self> {
        self.negate()?.negate()
    }
}

/// Python's `int(number)`.
pub fn float_to_integer(number: f64) -> Result<Object> {
    BigInt::from_f64(number.trunc())
        .map(Object::from)
        .ok_or_else(|| error!("infinity and NaN cannot become integers"))
}

fn concatenate(left: &Object, right: &Object) -> Result<Option<Object>> {
    let join = |left: &str, right: &str| {
        limits::check_text(left.len() + right.len()).map(|()| [left, right].concat().into())
    };
    Ok(Some(match (left, right) {
        (Object::Str(left), Object::Str(right)) => Object::Str(join(left, right)?),
        (Object::Str(_) | Object::Markup(_), Object::Str(_) | Object::Markup(_)) => {
            Object::Markup(join(&left.escaped()?, &right.escaped()?)?)
        }
        (Object::Bytes(left), Object::Bytes(right)) => {
            limits::check_text(left.len() + right.len())?;
            Object::Bytes([&**left, right].concat().into())
        }
        (Object::List(first), Object::List(second))
        | (Object::Tuple(first), Object::Tuple(second)) => {
            limits::check_items(first.len() + second.len())?;
            let mut items = first.to_vec();
            items.extend(second.to_vec());
            left.same_sequence(items)
        }
        _ => return Ok(None),
    }))
}

fn repeat(sequence: &Object, times: &Object) -> Result<Option<Object>> {
    let Ok(times) = times.expect_count() else { return Ok(None) };
    Ok(Some(match sequence {
        Object::Str(text) | Object::Markup(text) => {
            sequence.same_kind(limits::repeat(text, times)?)
        }
        Object::Bytes(bytes) => {
            limits::check_text(bytes.len().saturating_mul(times))?;
            Object::Bytes(bytes.repeat(times).into())
        }
        Object::List(list) | Object::Tuple(list) => {
            let length = list.len().saturating_mul(times);
            limits::check_items(length)?;
            sequence.same_sequence(list.to_vec().into_iter().cycle().take(length).collect())
        }
        _ => return Ok(None),
    }))
}

fn on_numbers(left: &Object, operator: Operator, right: &Object) -> Result<Object> {
    let divides =
        matches!(operator, Operator::Divide | Operator::FloorDivide | Operator::Remainder);
    if divides && !right.is_truthy()? {
        bail!("division by zero");
    }
    if let (Some(left), Some(right)) = (left.as_i64(), right.as_i64())
        && let Some(result) = on_small_integers(left, operator, right)
    {
        return Ok(Object::Int(result));
    }
    if let (Some(left), Some(right)) = (left.as_bigint(), right.as_bigint())
        && let Some(result) = on_integers(&left, operator, &right)?
    {
        return Ok(result.into());
    }
    on_floats(left.expect_f64()?, operator, right.expect_f64()?).map(Object::Float)
}

fn on_small_integers(left: i64, operator: Operator, right: i64) -> Option<i64> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide if right > 0 => left.checked_div_euclid(right),
        Operator::Remainder if right > 0 => left.checked_rem_euclid(right),
        _ => None,
    }
}

/// `None` where the result is a float.
fn on_integers(left: &BigInt, operator: Operator, right: &BigInt) -> Result<Option<BigInt>> {
    let floored_remainder = || ((left % right) + right) % right;
    Ok(Some(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => {
            limits::check_integer(left.bits() + right.bits())?;
            left * right
        }
        Operator::FloorDivide => (left - floored_remainder()) / right,
        Operator::Remainder => floored_remainder(),
        Operator::Power if !right.is_negative() => {
            let odd = u32::from(!(right % 2u8).is_zero());
            let exponent = right.to_u32().unwrap_or(u32::MAX - 1 + odd);
            limits::check_integer(left.bits().saturating_sub(1).saturating_mul(exponent.into()))?;
            left.pow(exponent)
        }
        Operator::Divide | Operator::Power => return Ok(None),
    }))
}

fn on_floats(left: f64, operator: Operator, right: f64) -> Result<f64> {
    let remainder = || match left % right {
        0.0 => 0f64.copysign(right),
        rest if (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    Ok(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        Operator::FloorDivide => ((left - remainder()) / right).round().copysign(left / right),
        Operator::Remainder => remainder(),
        Operator::Power => match left.powf(right) {
            power if !power.is_finite() && left.is_finite() && right.is_finite() => {
                bail!("the power is too large, or not a real number")
            }
            power => power,
        },
    })
}
