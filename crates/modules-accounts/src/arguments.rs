//! The types of arguments that describe accounts.

use brine_function::prelude::*;
use jiff::civil::{Date, date};

/// A user id or group id. Empty text, which templates often leave, is none.
#[derive(Clone, Copy, Default)]
pub struct Id(pub Option<u32>);

impl FromValue for Id {
    const EXPECTED: &'static str = "a numeric id";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Bool(false) => Ok(Self(None)),
            _ if value == "" => Ok(Self(None)),
            _ => value.parse().map(Self),
        }
    }

    fn when_absent() -> Option<Self> {
        Some(Self(None))
    }
}

/// Text where anything false, such as empty text, is none.
#[derive(Clone, Default)]
pub struct Given(pub Option<String>);

impl FromValue for Given {
    const EXPECTED: &'static str = "text";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let given = value.is_truthy() || matches!(value, Value::Int(_));
        given.then(|| value.parse()).transpose().map(Self)
    }

    fn when_absent() -> Option<Self> {
        Some(Self(None))
    }
}

/// Names of users or groups.
#[derive(Clone, Default)]
pub struct Names(pub Vec<String>);

impl FromValue for Names {
    const EXPECTED: &'static str = "a list of names, or names with commas";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        if !value.is_truthy() {
            return Ok(Self::default());
        }
        value.parse().map(|CommaList(names)| Self(names))
    }
}

/// A number of days. A date counts from the start of 1970, as `/etc/shadow` does.
#[derive(Clone, Copy)]
pub struct Days(pub i64);

impl Days {
    pub fn today() -> Self {
        Self(jiff::Timestamp::now().as_second() / 86_400)
    }
}

impl FromValue for Days {
    const EXPECTED: &'static str = "a number of days, or a date such as 2030-12-31";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let since_1970 = || {
            let day: Date = value.as_str()?.parse().ok()?;
            Some(day.duration_since(date(1970, 1, 1)).as_hours() / 24)
        };
        let days = value.parse().ok().or_else(since_1970);
        days.map(Self).ok_or_else(|| TypeError::expected::<Self>(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_days_since_1970() {
        assert_eq!(Value::from("2022-01-08").parse::<Days>().unwrap().0, 19000);
        assert!(Value::from("2022-13-08").parse::<Days>().is_err());
    }
}
