//! The arguments of a call, and binding them to parameters.

use brine_diagnostic::{Result, bail, did_you_mean, error};
use brine_value::{Map, Str, Value};

use crate::{Freezer, Object};

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Object>,
    pub named: Vec<(Str, Object)>,
}

impl Args {
    /// Binds as Python does: `let ([old, new], [count]) = args.bind(["old", "new"], ["count"])?`.
    pub fn bind<const R: usize, const O: usize>(
        self,
        required: [&str; R],
        optional: [&str; O],
    ) -> Result<([Object; R], [Option<Object>; O])> {
        let given = self.positional.len();
        if given > R + O {
            bail!("too many arguments: it takes at most {}, and got {given}", R + O);
        }
        let mut positional = self.positional.into_iter();
        let mut needed: [Option<Object>; R] = std::array::from_fn(|_| positional.next());
        let mut extra: [Option<Object>; O] = std::array::from_fn(|_| positional.next());
        for (name, value) in self.named {
            let names = || required.iter().chain(&optional);
            let mut slots = names().zip(needed.iter_mut().chain(&mut extra));
            let Some((_, slot)) = slots.find(|(known, _)| **known == name) else {
                bail!("there is no argument `{name}`{}", did_you_mean(&name, names()));
            };
            if slot.replace(value).is_some() {
                bail!("the argument `{name}` is given twice");
            }
        }
        if let Some((name, _)) = required.iter().zip(&needed).find(|(_, slot)| slot.is_none()) {
            bail!("the argument `{name}` is missing");
        }
        Ok((needed.map(Option::unwrap_or_default), extra))
    }

    /// Binds parameters that all have defaults.
    pub fn optional<const N: usize>(self, names: [&str; N]) -> Result<[Option<Object>; N]> {
        Ok(self.bind([], names)?.1)
    }

    /// Binds a single required parameter.
    pub fn one(self, name: &str) -> Result<Object> {
        let ([value], []) = self.bind([name], [])?;
        Ok(value)
    }

    /// Refuses any argument.
    #[inline]
    pub fn none(self) -> Result<()> {
        if self.positional.is_empty() && self.named.is_empty() {
            return Ok(());
        }
        self.bind([], []).map(|_| ())
    }

    /// Refuses named arguments.
    pub fn only_positional(self) -> Result<Vec<Object>> {
        match self.named.first() {
            Some((name, _)) => Err(error!("there is no argument `{name}`")),
            None => Ok(self.positional),
        }
    }

    /// Removes a named argument.
    pub fn take(&mut self, name: &str) -> Option<Object> {
        let index = self.named.iter().position(|(given, _)| given == name)?;
        Some(self.named.remove(index).1)
    }

    /// Removes the first positional argument.
    pub fn shift(&mut self) -> Option<Object> {
        (!self.positional.is_empty()).then(|| self.positional.remove(0))
    }

    /// The arguments as data. An object that appears twice keeps one identity.
    pub fn freeze(&self) -> Result<(Vec<Value>, Map)> {
        let mut freezer = Freezer::default();
        let positional =
            self.positional.iter().map(|value| freezer.freeze(value)).collect::<Result<_>>()?;
        let named = self.named.iter().map(|(name, value)| Ok((name, freezer.freeze(value)?)));
        Ok((positional, named.collect::<Result<_>>()?))
    }
}

impl<const N: usize> From<[Object; N]> for Args {
    fn from(positional: [Object; N]) -> Self {
        Self { positional: positional.into(), named: Vec::new() }
    }
}
