//! Who may run what on which minions: `publisher_acl`, `external_auth`, `peer` and their kin.

use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_value::{FromValue, Map, OneOrMany, TypeError, Value};

/// Grants, by a pattern of the user's or minion's name. Patterns are regular expressions, matched from the start.
#[derive(Default)]
pub struct Rules(Vec<(String, Vec<Grant>)>);

pub struct Grant {
    /// A compound target that must cover every minion of the job; `None` is any.
    pub minions: Option<Value>,
    function: Pattern,
    /// Any one of these must fit; with none, any arguments do.
    argument_forms: Vec<ArgumentForm>,
}

struct ArgumentForm {
    /// `None` takes any value.
    positional: Vec<Option<Pattern>>,
    named: Vec<(Value, Option<Pattern>)>,
}

struct Pattern {
    regex: Regex,
    is_catch_all: bool,
}

/// One function of a job, with its arguments as published.
pub struct Call<'a> {
    pub function: &'a str,
    pub arguments: &'a [Value],
}

impl Rules {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn for_user(&self, user: &str) -> Vec<&Grant> {
        self.grants_where(|pattern| names(pattern, user))
    }

    pub fn for_minion(&self, id: &str) -> Vec<&Grant> {
        self.grants_where(|pattern| {
            Value::from(pattern).parse::<Pattern>().is_ok_and(|pattern| pattern.matches(id))
        })
    }

    /// For runners and mine entries, which have neither minions nor arguments to restrict.
    pub fn lets_minion_use(&self, id: &str, function: &str) -> bool {
        self.for_minion(id).iter().any(|grant| {
            grant.minions.is_none() && grant.covers(&Call { function, arguments: &[] })
        })
    }

    fn grants_where(&self, applies: impl Fn(&str) -> bool) -> Vec<&Grant> {
        self.0
            .iter()
            .filter(|(pattern, _)| applies(pattern))
            .flat_map(|(_, grants)| grants)
            .collect()
    }
}

/// Whether a pattern names all of `name`: literally, as a glob, or as a regular expression.
pub fn names(pattern: &str, name: &str) -> bool {
    let as_regex = || {
        Regex::new(pattern, Flags::NONE)
            .and_then(|regex| regex.full_match(name).map(|found| found.is_some()))
    };
    pattern == name || glob::matches(pattern, name) || as_regex().unwrap_or(false)
}

impl Grant {
    /// Whether it allows every function, with any arguments, on every minion.
    pub fn is_unlimited(&self) -> bool {
        self.function.is_catch_all
            && self.argument_forms.is_empty()
            && self.minions.as_ref().is_none_or(|target| target == "*")
    }

    pub fn covers(&self, call: &Call<'_>) -> bool {
        self.function.matches(call.function)
            && (self.argument_forms.is_empty()
                || self.argument_forms.iter().any(|form| form.fits(call.arguments)))
    }
}

impl ArgumentForm {
    fn fits(&self, arguments: &[Value]) -> bool {
        // Minions read `name=value` and every marked map as named arguments, so the same reading is checked here.
        let (positional, named) =
            brine_formats::argument::parse_input(arguments.iter().cloned(), &[]);
        let fits = |pattern: &Option<Pattern>, given: Option<&Value>| {
            given.is_some_and(|given| {
                pattern.as_ref().is_none_or(|pattern| pattern.matches(&given.to_text()))
            })
        };
        self.positional
            .iter()
            .enumerate()
            .all(|(index, pattern)| fits(pattern, positional.get(index)))
            && self.named.iter().all(|(name, pattern)| fits(pattern, named.get(name)))
    }
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        self.regex.match_start(text).is_ok_and(|found| found.is_some())
    }
}

impl FromValue for Pattern {
    const EXPECTED: &'static str = "a regular expression";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let pattern: String = value.parse()?;
        let regex = Regex::new(&pattern, Flags::NONE).map_err(|problem| {
            TypeError::new(format!("`{pattern}` is not a regular expression: {problem}"))
        })?;
        Ok(Self { regex, is_catch_all: pattern == ".*" })
    }
}

impl FromValue for ArgumentForm {
    const EXPECTED: &'static str = "a mapping with `args` or `kwargs`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let form: Map = value.parse()?;
        let part = |name| form.get(name).unwrap_or(&Value::Null);
        let named = part("kwargs").parse::<Option<Map>>()?.unwrap_or_default();
        Ok(Self {
            positional: part("args").parse::<Option<_>>()?.unwrap_or_default(),
            named: named
                .into_iter()
                .map(|(name, pattern)| Ok((name, pattern.parse()?)))
                .collect::<Result<_, TypeError>>()?,
        })
    }
}

impl FromValue for Rules {
    const EXPECTED: &'static str = "a mapping of names to lists of functions";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let rules = value.parse::<Option<Map>>()?.unwrap_or_default();
        rules
            .iter()
            .map(|(name, entries)| Ok((name.to_string(), grants(entries)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// Each entry is a function, or a target with functions, each of which may list argument forms.
pub fn grants(entries: &Value) -> Result<Vec<Grant>, TypeError> {
    let mut grants = Vec::new();
    for entry in entries.parse::<OneOrMany<Value>>()?.0 {
        let Value::Map(by_target) = entry else {
            grants.push(Grant {
                minions: None,
                function: entry.parse()?,
                argument_forms: Vec::new(),
            });
            continue;
        };
        for (target, functions) in by_target {
            for function in functions.parse::<OneOrMany<Value>>()?.0 {
                let with_forms = function
                    .as_map()
                    .cloned()
                    .unwrap_or_else(|| Map::from_iter([(function, Value::Null)]));
                for (function, forms) in with_forms {
                    let argument_forms = forms.parse::<OneOrMany<_>>()?.0;
                    grants.push(Grant {
                        minions: Some(target.clone()),
                        function: function.parse()?,
                        argument_forms,
                    });
                }
            }
        }
    }
    Ok(grants)
}

#[derive(Default)]
pub struct Blacklist {
    users: OneOrMany<String>,
    functions: OneOrMany<String>,
}

impl Blacklist {
    pub fn bars(&self, user: &str, calls: &[Call<'_>]) -> bool {
        self.users.iter().any(|pattern| names(pattern, user))
            || calls
                .iter()
                .any(|call| self.functions.iter().any(|pattern| names(pattern, call.function)))
    }
}

impl FromValue for Blacklist {
    const EXPECTED: &'static str = "a mapping with `users` or `modules`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        value.parse::<Option<Map>>()?;
        let part = |name| value.get(name).unwrap_or(&Value::Null).parse();
        Ok(Self { users: part("users")?, functions: part("modules")? })
    }
}

#[cfg(test)]
mod tests {
    use brine_formats::yaml;

    use super::*;

    fn allows(user: &str, function: &str, arguments: &[&str]) -> bool {
        let text = "ann: [test.ping]\n'dev_.*':\n- 'web*':\n  - service.restart: {args: [nginx$]}\n  - pkg.install: {kwargs: {name: vim}}";
        let rules: Rules = yaml::load(text).unwrap().parse().unwrap();
        let arguments: Vec<_> = arguments.iter().map(Value::from).collect();
        rules
            .for_user(user)
            .iter()
            .any(|grant| grant.covers(&Call { function, arguments: &arguments }))
    }

    #[test]
    fn a_grant_needs_the_whole_user_name() {
        assert!(allows("ann", "test.ping", &[]));
        assert!(!allows("anne", "test.ping", &[]) && !allows("ann", "cmd.run", &[]));
    }

    #[test]
    fn arguments_are_checked_as_minions_will_read_them() {
        assert!(
            allows("dev_1", "service.restart", &["nginx"])
                && allows("dev_1", "pkg.install", &["name=vim"])
        );
        assert!(
            !allows("dev_1", "service.restart", &["sshd"])
                && !allows("dev_1", "service.restart", &[])
        );
        assert!(!allows("dev_1", "pkg.install", &["name=vim", "name=nmap"]));
    }
}
