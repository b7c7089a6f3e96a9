//! Which files a session has, and what each turned out to hold.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_function::{Context, Function, Module, Result};
use brine_value::{Value, map};

use crate::declare;
use crate::folders::{Kind, Source};
use crate::pool::{self, Patience};

#[derive(Default)]
pub struct Catalog(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Counts reloads, so that an interpreter can tell that its imports are stale.
    generation: u64,
    sources: BTreeMap<Kind, Arc<[Source]>>,
    loaded: BTreeMap<(Kind, String), Loaded>,
}

#[derive(Clone)]
enum Loaded {
    /// One for each name that the file goes by.
    Modules(&'static [Module]),
    /// It raised an exception, or its `__virtual__` said no.
    Unusable { name: String, reason: String },
}

impl Catalog {
    pub fn of(cx: &Context) -> Arc<Self> {
        cx.session().services.get_or_default()
    }

    pub fn generation(&self) -> u64 {
        self.known().generation
    }

    pub fn forget(&self) {
        let mut known = self.known();
        *known = Known { generation: known.generation + 1, ..Known::default() };
    }

    /// Tries the file that is named as the module is, then those whose name contains it, then the rest.
    pub fn search(
        &self,
        cx: &Context,
        kind: Kind,
        module: Option<&str>,
        namesakes_only: bool,
        is_enough: &mut dyn FnMut(&'static Module) -> bool,
    ) {
        let sources = self.sources(cx, kind);
        let distance = |source: &Source| match module {
            Some(name) if source.stem == name => 0,
            Some(name) if !source.stem.contains(name) => 2,
            _ => 1,
        };
        for wanted in 0..if namesakes_only { 2 } else { 3 } {
            for source in sources.iter().filter(|source| distance(source) == wanted) {
                if let Some(Loaded::Modules(parts)) = self.load(cx, kind, source)
                    && parts
                        .iter()
                        .filter(|part| module.is_none_or(|name| name == part.name))
                        .any(&mut *is_enough)
                {
                    return;
                }
            }
        }
    }

    pub fn function(
        &self,
        cx: &Context,
        kind: Kind,
        module: &str,
        name: &str,
    ) -> Option<&'static Function> {
        let mut found = None;
        self.search(cx, kind, Some(module), false, &mut |part| {
            found = part.function(name);
            found.is_some()
        });
        found
    }

    /// Why the files that were tried, and that look like this module's, are of no use.
    pub fn failures(&self, kind: Kind, module: &str) -> Vec<String> {
        let known = self.known();
        let failure = |source: &Source| match known.loaded.get(&(kind, source.path.clone()))? {
            Loaded::Unusable { name, reason } if name == module || source.stem.contains(module) => {
                Some(format!("`_{}/{}` did not load: {reason}", kind.folder(), source.stem))
            }
            _ => None,
        };
        known.sources.get(&kind).iter().flat_map(|all| all.iter()).filter_map(failure).collect()
    }

    fn sources(&self, cx: &Context, kind: Kind) -> Arc<[Source]> {
        self.known().sources.entry(kind).or_insert_with(|| kind.sources(cx.config()).into()).clone()
    }

    /// `None` while the file is being imported: its `__virtual__` is looking for another module.
    fn load(&self, cx: &Context, kind: Kind, source: &Source) -> Option<Loaded> {
        let key = (kind, source.path.clone());
        if let Some(loaded) = self.known().loaded.get(&key) {
            return Some(loaded.clone());
        }
        let loaded = describe(cx, kind, source).unwrap_or_else(|problem| {
            tracing::warn!("`_{}/{}` did not load: {problem}", kind.folder(), source.stem);
            Some(Loaded::Unusable { name: source.stem.clone(), reason: problem.to_string() })
        })?;
        self.known().loaded.insert(key, loaded.clone());
        Some(loaded)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn describe(cx: &Context, kind: Kind, source: &Source) -> Result<Option<Loaded>> {
    let request = map! { "do" => "describe", "kind" => kind.folder(), "path" => &source.path };
    let Value::Map(description) = pool::request(cx, &source.path, Patience::Load, request)? else {
        return Ok(None);
    };
    Ok(Some(match description.get_str("declined") {
        Some(reason) => Loaded::Unusable {
            name: description.get_str("name").unwrap_or_default().into(),
            reason: reason.into(),
        },
        None => Loaded::Modules(declare::modules(kind, &source.path, &description)?),
    }))
}
