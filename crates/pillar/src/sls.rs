//! Rendering one environment's pillar files, and those that they include.

use std::collections::HashMap;

use brine_config::PillarSettings;
use brine_function::services::SourceFile;
use brine_function::{Args, Diagnostic, Explain, Location, Result, bail, error};
use brine_top::{Entry, Tree};
use brine_value::{Map, Str, Value};

use crate::Merging;
use crate::trace::{Layer, Source};

const MAX_INCLUDE_DEPTH: usize = 100;

pub struct SlsFiles<'a> {
    tree: &'a Tree,
    settings: &'a PillarSettings,
    merging: Merging,
    entries: &'a [Entry],
    /// Each file's own data. As in Salt, a file that is included again is not rendered again.
    rendered: HashMap<Str, Layer>,
    errors: Vec<Diagnostic>,
}

/// How a file came to be wanted.
#[derive(Clone)]
struct Reference {
    location: Option<Location>,
    defaults: Map,
    depth: usize,
}

#[derive(Args, Default)]
struct IncludeOptions {
    /// Variables for the included template.
    defaults: Option<Map>,
    /// The keys to nest its data under, separated by colons.
    key: Option<Str>,
}

impl<'a> SlsFiles<'a> {
    pub fn new(
        tree: &'a Tree,
        settings: &'a PillarSettings,
        merging: Merging,
        entries: &'a [Entry],
    ) -> Self {
        Self { tree, settings, merging, entries, rendered: HashMap::new(), errors: Vec::new() }
    }

    pub fn merge_into(mut self, all: &mut Layer) -> Vec<Diagnostic> {
        for entry in self.entries {
            let reference =
                Reference { location: entry.location.clone(), defaults: Map::new(), depth: 0 };
            let names =
                self.tree.matching_sls(&entry.sls).map(|names| or_itself(names, &entry.sls));
            for name in self.noting_failure(names, &reference) {
                let found = self.load(&name, &reference);
                all.merge(self.merging, self.noting_failure(found, &reference));
            }
        }
        self.errors
    }

    fn noting_failure<T: Default>(&mut self, result: Result<T>, reference: &Reference) -> T {
        result.unwrap_or_else(|problem| {
            self.errors.push(located(problem, reference.location.clone()));
            T::default()
        })
    }

    fn load(&mut self, sls: &Str, reference: &Reference) -> Result<Layer> {
        if reference.depth > MAX_INCLUDE_DEPTH {
            bail!("pillar files include each other more than {MAX_INCLUDE_DEPTH} deep");
        }
        let Some(file) = self.tree.find_sls(sls)? else {
            if self.entries.iter().any(|entry| entry.ignore_missing && entry.sls == *sls) {
                return Ok(Layer::default());
            }
            bail!("there is no pillar SLS `{sls}` in the environment `{}`", self.tree.saltenv());
        };
        if self.merging == Merging::Aggregate
            && String::from_utf8_lossy(&file.content).contains("!aggregate")
        {
            bail!("pillar SLS `{sls}`: Brine does not support `!aggregate` across files");
        }
        self.rendered.insert(sls.clone(), Layer::default());
        let rendered = self.tree.render(&file, Some(sls), reference.defaults.clone());
        let rendered = rendered.explain(|| format!("pillar SLS `{sls}`"))?;
        let start = || Location::new(file.path.to_string_lossy(), 1);
        let mut own = match rendered.value {
            Value::Map(own) => own,
            nothing if !nothing.is_truthy() => Map::new(),
            other => {
                return Err(error!(
                    "pillar SLS `{sls}` renders to {}, not to a mapping",
                    other.kind()
                )
                .at(start()));
            }
        };
        let includes = own.remove("include");
        let own = Layer::new(own, Source::File { lines: rendered.origins.clone(), start: start() });
        self.rendered.insert(sls.clone(), own.clone());
        let Some(includes) = includes else { return Ok(own) };
        let Value::List(includes) = includes else {
            let place = rendered.origins.locate(&["include".into()]).unwrap_or_else(start);
            return Err(error!("`include` needs a list, not {}", includes.kind()).at(place));
        };

        let mut inner = Reference { depth: reference.depth + 1, ..reference.clone() };
        let mut layers = Vec::new();
        for (index, include) in includes.iter().enumerate() {
            inner.location = rendered.origins.locate(&["include".into(), index.into()]);
            let found = self.include(include, &package_of(sls, &file), &mut inner);
            layers.extend(self.noting_failure(found, &inner));
        }
        layers.insert(if self.settings.includes_override_sls { 0 } else { layers.len() }, own);
        let merged = layers.into_iter().reduce(|mut merged, layer| {
            merged.merge(self.merging, layer);
            merged
        });
        Ok(merged.unwrap_or_default())
    }

    /// Changes `reference`, since in Salt an include's `defaults` also reach the plain includes after it.
    fn include(
        &mut self,
        include: &Value,
        package: &[&str],
        reference: &mut Reference,
    ) -> Result<Vec<Layer>> {
        let (name, options) = match include.as_map().and_then(|pair| pair.get_index(0)) {
            Some((name, options)) => {
                let options = options.parse::<Option<Map>>()?.unwrap_or_default();
                let options = IncludeOptions::from_map(&options)?;
                reference.defaults = options.defaults.clone().unwrap_or_default();
                (name, options)
            }
            None => (include, IncludeOptions::default()),
        };
        let mut layers = Vec::new();
        for name in self.included_names(&name.parse::<Str>().explain(|| "`include`")?, package)? {
            let found =
                self.rendered.get(&name).cloned().map_or_else(|| self.load(&name, reference), Ok);
            let found = self.noting_failure(found, reference);
            if !found.data.is_empty() {
                let keys = options
                    .key
                    .iter()
                    .filter(|key| !key.is_empty())
                    .flat_map(|key| key.rsplit(':'));
                layers.push(keys.fold(found, Layer::nested_under));
            }
        }
        Ok(layers)
    }

    /// Salt takes `.name` to mean the top-level `name` too, and trees have come to depend on it.
    fn included_names(&self, written: &str, package: &[&str]) -> Result<Vec<Str>> {
        let bare = written.trim_start_matches('.').replace('/', ".");
        let mut names = self.tree.matching_sls(&bare)?;
        let Some(levels_up) = (written.len() - bare.len()).checked_sub(1) else {
            return Ok(or_itself(names, &bare));
        };
        let parents = package.iter().take(package.len().saturating_sub(levels_up));
        let relative = parents.copied().chain([bare.as_str()]).collect::<Vec<_>>().join(".");
        if relative != bare {
            names.extend(self.tree.matching_sls(&relative)?);
        }
        Ok(or_itself(names, &relative))
    }
}

/// A pattern that matches nothing is then reported as a missing file.
fn or_itself(names: Vec<Str>, pattern: &str) -> Vec<Str> {
    if names.is_empty() { vec![pattern.into()] } else { names }
}

/// The folders above an SLS file.
fn package_of<'a>(sls: &'a str, file: &SourceFile) -> Vec<&'a str> {
    let mut parts: Vec<_> = sls.split(['.', '/']).collect();
    if !file.path.ends_with("init.sls") || parts.last() == Some(&"init") {
        parts.pop();
    }
    parts
}

pub fn located(problem: Diagnostic, location: Option<Location>) -> Diagnostic {
    location.into_iter().fold(problem, Diagnostic::at)
}
