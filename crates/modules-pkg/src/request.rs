//! The packages that a call names, through `name`, `pkgs` or `sources`.

use std::collections::BTreeSet;
use std::fmt;

use brine_function::prelude::*;

/// One package, with the version that is asked for or the file that it comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub name: String,
    pub version: Option<String>,
    pub source: Option<String>,
}

#[derive(Args, Default)]
pub struct Selection {
    /// The version: exact, a wildcard such as `1.2*`, or conditions such as `>=1.2,<2`.
    #[arg(keyword)]
    pub version: Option<Value>,
    /// Several packages in place of `name`, each a name or a `name: version` pair.
    #[arg(keyword)]
    pub pkgs: Option<Value>,
}

impl Selection {
    pub fn is_empty_list(&self) -> bool {
        self.pkgs.as_ref().and_then(Value::as_list).is_some_and(|list| list.is_empty())
    }

    pub fn has_list(&self) -> bool {
        self.pkgs.as_ref().is_some_and(Value::is_truthy)
    }

    /// For a state: `pkgs` if there are any, else the one package that `name` is.
    pub fn for_state(&self, name: &str) -> Result<Vec<Wanted>> {
        self.listed_or([name])
    }

    /// For a function, whose `name` may hold several, separated by commas.
    pub fn for_function(&self, name: Option<&str>) -> Result<Vec<Wanted>> {
        self.listed_or(name.into_iter().flat_map(|name| name.split(',')))
    }

    /// The packages of `sources`, if that argument is given.
    pub fn files(&self, sources: Option<&Value>) -> Result<Option<Vec<Wanted>>> {
        let Some(sources) = sources.filter(|sources| sources.is_truthy()) else { return Ok(None) };
        if self.has_list() {
            bail!("give either `pkgs` or `sources`, not both");
        }
        let file = |(name, source): (String, Value)| {
            let source = source.parse().explain(|| format!("the source of `{name}`"))?;
            Ok(Wanted { source: Some(source), ..Wanted::new(&name, None)? })
        };
        pairs("sources", sources)?.into_iter().map(file).collect::<Result<_>>().map(Some)
    }

    fn listed_or<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<Wanted>> {
        let Some(pkgs) = self.pkgs.as_ref().filter(|pkgs| pkgs.is_truthy()) else {
            return names
                .into_iter()
                .map(|name| Wanted::new(name, self.version.as_ref()))
                .collect();
        };
        let pairs = pairs("pkgs", pkgs)?;
        let mut seen = BTreeSet::new();
        if let Some((name, _)) = pairs.iter().find(|(name, _)| !seen.insert(name)) {
            bail!("`pkgs` lists `{name}` more than once");
        }
        pairs.iter().map(|(name, version)| Wanted::new(name, Some(version))).collect()
    }
}

impl Wanted {
    fn new(name: &str, version: Option<&Value>) -> Result<Self> {
        let version = version.filter(|version| version.is_truthy());
        let version = version.map(|version| version.to_text().into_owned());
        Ok(Self { name: operand(name)?.to_owned(), version, source: None })
    }

    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version.as_deref() {
            None => f.write_str(&self.name),
            Some(range) if range.starts_with(['<', '>', '=']) => write!(f, "{}{range}", self.name),
            Some(version) => write!(f, "{}={version}", self.name),
        }
    }
}

/// Reads a list whose items are names or one-entry maps.
fn pairs(argument: &str, list: &Value) -> Result<Vec<(String, Value)>> {
    let Some(items) = list.as_list() else {
        bail!("argument `{argument}`: expected a list, found {}", list.kind());
    };
    let pair = |item: &Value| match item.as_map() {
        Some(map) if map.len() == 1 => {
            map.iter().find_map(|(name, value)| Some((name.parse().ok()?, value.clone())))
        }
        _ => Some((item.parse().ok()?, Value::Null)),
    };
    (1..)
        .zip(items)
        .map(|(nth, item)| {
            pair(item).ok_or_else(|| {
                error!(
                    "argument `{argument}`: item {nth} is neither a name nor one `name: value` pair"
                )
            })
        })
        .collect()
}

/// Refuses a name that a program would take for an option, or for two lines of its input.
pub fn operand(name: &str) -> Result<&str> {
    if name.starts_with('-') || name.contains('\n') {
        bail!("{name:?} is not a name: it starts with a dash or has several lines");
    }
    Ok(name)
}

pub fn operands(names: &[String]) -> Result<Vec<&str>> {
    names.iter().map(|name| operand(name)).collect()
}

pub fn names(packages: &[Wanted]) -> Vec<&str> {
    packages.iter().map(|package| package.name.as_str()).collect()
}

pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    pattern == text || brine_formats::glob::matches(pattern, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pkgs: List) -> Result<String> {
        Selection { version: None, pkgs: Some(pkgs.into()) }.for_state("id").map(listed)
    }

    #[test]
    fn a_list_mixes_names_and_versions() {
        let pkgs = list!["a", map! { "b" => 1.5 }, map! { "c" => ">=2" }, map! { "d" => () }];
        assert_eq!(read(pkgs).unwrap(), "a, b=1.5, c>=2, d");
        assert_eq!(read(list![]).unwrap(), "id");
    }

    #[test]
    fn refuses_repeats_options_and_nested_lists() {
        for pkgs in [list!["a", "a"], list!["-oDebug=1"], list![list!["a"]], list![()]] {
            assert!(read(pkgs).is_err());
        }
    }
}
