//! The value of a name, attribute or item that does not exist.

use std::rc::Rc;

use brine_diagnostic::{Diagnostic, Result, error};
use brine_value::Str;

/// A lenient one prints as nothing, is false and is empty. A strict one can only be tested for.
#[derive(Clone)]
pub struct Undefined {
    strict: bool,
    missing: Rc<Missing>,
}

pub enum Missing {
    Variable(Str),
    /// `key` is written as in a template.
    Member {
        owner: &'static str,
        key: Str,
    },
    Because(Str),
}

impl Undefined {
    pub(crate) fn new(strict: bool, missing: Missing) -> Self {
        Self { strict, missing: Rc::new(missing) }
    }

    pub fn is_strict(&self) -> bool {
        self.strict
    }

    /// The error for using the value.
    pub fn error(&self) -> Diagnostic {
        match &*self.missing {
            Missing::Variable(name) => error!("`{name}` is undefined"),
            Missing::Member { owner, key } => {
                error!("`{key}` is undefined: the {owner} has no such attribute or item")
            }
            Missing::Because(reason) => error!("{reason}"),
        }
    }

    /// `fallback` if lenient, the error if strict.
    pub fn tolerate<T>(&self, fallback: T) -> Result<T> {
        if self.strict { Err(self.error()) } else { Ok(fallback) }
    }
}
