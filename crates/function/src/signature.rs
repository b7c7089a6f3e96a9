//! What a function is called, and what it takes.

use brine_diagnostic::did_you_mean;
use brine_value::{FromValue, TypeError, Value};

pub struct Signature {
    /// Without the module's name.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    pub parameters: Parameters,
    /// Arguments that Salt honours and Brine refuses.
    pub unsupported: &'static [&'static str],
    /// Whether an unknown argument is an error, and not just a warning.
    pub strict: bool,
    /// The user's file that defines it; `None` if it is built in.
    pub source: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Parameters(pub &'static [Entry]);

pub enum Entry {
    One(Parameter),
    Group(Parameters),
}

pub struct Parameter {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    /// The type in plain words.
    pub expects: &'static str,
    /// As written in the declaration.
    pub default: Option<&'static str>,
    pub required: fn() -> bool,
    /// Checks an argument's type without calling anything.
    pub accepts: fn(&Value) -> Result<(), TypeError>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Given by position or by name.
    Positional,
    Keyword,
    /// Python's `*args`.
    Rest,
    /// Python's `**kwargs`.
    Extra,
}

pub fn is_required<T: FromValue>() -> bool {
    T::when_absent().is_none()
}

pub fn accepts<T: FromValue>(argument: &Value) -> Result<(), TypeError> {
    argument.parse::<T>().map(drop)
}

impl Signature {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }

    /// Whether a parameter has this name.
    pub fn declares(&self, argument: &str) -> bool {
        // The engine asks this several times for each state, and the first byte mostly decides.
        let first = argument.as_bytes().first();
        let is_it = |name: &&str| name.as_bytes().first() == first && *name == argument;
        self.parameters.any(&|parameter| {
            (is_it(&parameter.name) || parameter.aliases.iter().any(is_it))
                && matches!(parameter.role, Role::Positional | Role::Keyword)
        })
    }

    /// Whether an argument of this name is understood, if only to be refused.
    pub fn knows(&self, argument: &str) -> bool {
        self.declares(argument)
            || self.unsupported.contains(&argument)
            || self.parameters.any(&|parameter| parameter.role == Role::Extra)
    }

    /// Says that `argument` is unknown, suggesting one of this function's names or of `others`.
    pub fn describe_unknown(&self, argument: &str, others: &[&'static str]) -> String {
        let names = self
            .parameters
            .to_vec()
            .into_iter()
            .map(|parameter| parameter.name)
            .chain(others.iter().copied());
        format!("unknown argument `{argument}`{}", did_you_mean(argument, names))
    }
}

impl Parameters {
    pub fn to_vec(self) -> Vec<&'static Parameter> {
        let expand = |entry: &'static Entry| match entry {
            Entry::One(parameter) => vec![parameter],
            Entry::Group(group) => group.to_vec(),
        };
        self.0.iter().flat_map(expand).collect()
    }

    fn any(self, test: &impl Fn(&Parameter) -> bool) -> bool {
        for entry in self.0 {
            match entry {
                Entry::One(parameter) if test(parameter) => return true,
                Entry::Group(group) if group.any(test) => return true,
                _ => {}
            }
        }
        false
    }
}
