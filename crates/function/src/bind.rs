//! Handing a call's arguments to typed parameters.

use brine_diagnostic::{Result, bail, error};
use brine_value::{FromValue, Map, Value};

use crate::{Parameters, Signature};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Map,
}

impl Arguments {
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn arg(mut self, value: impl Into<Value>) -> Self {
        self.positional.push(value.into());
        self
    }

    #[must_use]
    pub fn named(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.named.insert(name, value);
        self
    }
}

/// A struct of parameters. Derive it.
pub trait Args: Sized {
    const PARAMETERS: Parameters;

    fn bind(binder: &mut Binder<'_>) -> Result<Self>;

    /// Binds a map's entries, ignoring those that no field takes.
    fn from_map(named: &Map) -> Result<Self> {
        Self::bind(&mut Binder::new(&[], named))
    }
}

/// Hands out arguments as parameters ask for them, in the order of declaration.
pub struct Binder<'a> {
    positional: &'a [Value],
    named: &'a Map,
    taken: Vec<bool>,
    untaken: usize,
    /// The function to blame for arguments that are left over. The engine does that for states.
    checked: Option<&'a Signature>,
}

/// The argument for one parameter, if there was one.
pub struct Found<'a> {
    name: &'static str,
    value: Option<&'a Value>,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(positional: &'a [Value], named: &'a Map) -> Self {
        Self {
            positional,
            named,
            taken: vec![false; named.len()],
            untaken: named.len(),
            checked: None,
        }
    }

    pub(crate) fn checking(self, signature: &'a Signature) -> Self {
        Self { checked: Some(signature), ..self }
    }

    pub fn positional(&mut self, name: &'static str, aliases: &[&str]) -> Result<Found<'a>> {
        let by_name = self.keyword(name, aliases);
        match self.positional.split_off_first() {
            Some(_) if by_name.value.is_some() => {
                bail!("argument `{name}` is given both by position and by name")
            }
            Some(value) => Ok(Found { name, value: Some(value) }),
            None => Ok(by_name),
        }
    }

    pub fn keyword(&mut self, name: &'static str, aliases: &[&str]) -> Found<'a> {
        let value = aliases.iter().fold(self.take(name), |found, alias| {
            let aliased = self.take(alias);
            found.filter(|value| !value.is_null()).or(aliased).or(found)
        });
        Found { name, value }
    }

    pub fn rest<T: FromValue>(&mut self, name: &'static str) -> Result<Vec<T>> {
        let rest = std::mem::take(&mut self.positional);
        rest.iter().map(|value| Found { name, value: Some(value) }.required()).collect()
    }

    /// Leaves out the job's own details (`__pub_jid` and the like), which a function must ask for by name.
    pub fn extra(&mut self) -> Map {
        let is_job_detail =
            |name: &Value| name.as_str().is_some_and(|name| name.starts_with("__pub_"));
        let extra = self.leftovers().filter(|(name, _)| !is_job_detail(name)).collect();
        self.taken.fill(true);
        self.untaken = 0;
        extra
    }

    /// Every argument as it was given, for a function that binds them itself.
    pub fn unbound(&self) -> Arguments {
        Arguments { positional: self.positional.to_vec(), named: self.named.clone() }
    }

    /// Deals with the arguments that no parameter took.
    pub fn finish(&self) -> Result<()> {
        if !self.positional.is_empty() {
            bail!("too many arguments: {} left over", self.positional.len());
        }
        let Some(signature) = self.checked else { return Ok(()) };
        for (name, _) in self.leftovers() {
            let name = name.to_text();
            // Salt's own callers add names such as `__pub_jid` and `__env__` to any call.
            if name.starts_with("__") || signature.unsupported.contains(&&*name) {
                continue;
            }
            let problem = signature.describe_unknown(&name, &[]);
            if signature.strict {
                bail!("{problem}");
            }
            tracing::warn!("`{}` ignores the {problem}", signature.name);
        }
        Ok(())
    }

    fn take(&mut self, name: &str) -> Option<&'a Value> {
        if self.untaken == 0 {
            return None;
        }
        let index = self.named.index_of(name)?;
        if !std::mem::replace(self.taken.get_mut(index)?, true) {
            self.untaken -= 1;
        }
        self.named.get_index(index).map(|(_, value)| value)
    }

    fn leftovers(&self) -> impl Iterator<Item = (&'a Value, &'a Value)> {
        self.named.iter().zip(&self.taken).filter(|(_, taken)| !**taken).map(|(entry, _)| entry)
    }
}

impl Found<'_> {
    pub fn required<T: FromValue>(self) -> Result<T> {
        let name = self.name;
        match self.value {
            Some(value) => value.parse().map_err(|problem| error!("argument `{name}`: {problem}")),
            None => T::when_absent().ok_or_else(|| error!("argument `{name}` is missing")),
        }
    }

    /// `None` asks for the default.
    pub fn optional<T: FromValue>(self) -> Result<Option<T>> {
        match self.value {
            None => Ok(None),
            Some(Value::Null) => Ok(Value::Null.parse().ok()),
            Some(_) => self.required().map(Some),
        }
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;
    use crate::Args;

    #[derive(Args, Debug, PartialEq)]
    struct Sample {
        /// A name.
        name: String,
        /// A count.
        #[arg(default = 3, alias = "times")]
        count: u32,
        /// A flag.
        force: bool,
        /// The rest.
        #[arg(extra)]
        others: Map,
    }

    fn bind(arguments: Arguments) -> Result<Sample> {
        Sample::bind(&mut Binder::new(&arguments.positional, &arguments.named))
    }

    #[test]
    fn binds_by_position_name_alias_and_default() {
        let bound =
            bind(Arguments::new().arg(80).named("times", "5").named("colour", "red")).unwrap();
        assert_eq!(
            bound,
            Sample {
                name: "80".into(),
                count: 5,
                force: false,
                others: map! { "colour" => "red" }
            }
        );
        assert_eq!(bind(Arguments::new().arg("a").arg(())).unwrap().count, 3);
    }

    #[test]
    fn names_the_argument_at_fault() {
        let problem = |arguments| bind(arguments).unwrap_err().to_string();
        assert_eq!(problem(Arguments::new()), "argument `name` is missing");
        assert!(
            problem(Arguments::new().arg("a").arg(-1))
                .starts_with("argument `count`: expected an integer")
        );
        assert!(
            problem(Arguments::new().arg("a").named("name", "b"))
                .contains("both by position and by name")
        );
    }
}
