//! Declarations as they were written: Salt's "high data", with the place of each part.

mod extend;
mod read;
mod reverse;
mod verify;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use brine_diagnostic::Diagnostic;
use brine_formats::glob;
use brine_function::Context;
use brine_value::{Map, Str, Value, map};
use indexmap::IndexMap;

use crate::place::Place;
use crate::{Compiled, requisite, unless_any};

#[derive(Default)]
pub struct High {
    pub(crate) declarations: IndexMap<Str, Declaration, foldhash::fast::RandomState>,
    /// Every SLS that was rendered, even to nothing.
    pub(crate) files: Vec<Str>,
    extensions: Vec<Declaration>,
    /// Each is an SLS glob, `sls: GLOB` or `id: ID`.
    exclusions: Vec<Value>,
}

/// Everything under one ID.
#[derive(Clone)]
pub(crate) struct Declaration {
    pub id: Str,
    pub source: Source,
    /// The files whose includes led here, nearest first.
    pub included_from: Arc<[Str]>,
    pub blocks: Vec<Block>,
    pub place: Place,
}

#[derive(Clone, Default)]
pub(crate) struct Source {
    pub sls: Option<Str>,
    pub saltenv: Option<Str>,
}

/// One state module's list under an ID.
#[derive(Clone)]
pub(crate) struct Block {
    pub module: Str,
    pub items: Vec<Item>,
    pub place: Place,
}

/// Text names the function, and a map holds arguments, usually one.
#[derive(Clone)]
pub(crate) struct Item {
    pub value: Value,
    pub place: Place,
}

impl High {
    /// Reads declarations that were given as data. They get no automatic order.
    pub fn from_data(data: &Map) -> Compiled<Self> {
        let (mut high, mut errors) = (Self::default(), Vec::new());
        high.read(data, &Source::default(), &Arc::default(), &Place::default(), &mut errors);
        unless_any(errors, high)
    }

    /// Leaves out SLS files, given by name or glob, and `id:` or `sls:` entries.
    pub fn exclude(&mut self, exclusions: impl IntoIterator<Item = Value>) {
        self.exclusions.extend(exclusions);
    }

    /// Checks the shape of each declaration as it stands.
    pub fn verified(self) -> Compiled<Self> {
        unless_any(self.mistakes(), self)
    }

    /// Applies `extend`, `use`, the `_in` requisites and `exclude`.
    pub fn resolve(mut self, cx: &Context) -> Compiled<Self> {
        let mut errors = self.apply_extensions();
        errors.extend(self.mistakes());
        unless_any(errors, ())?;
        let errors = self.apply_reversed(&requisite::disabled(cx));
        self.apply_exclusions();
        unless_any(errors, self)
    }

    /// Like [`High::resolve`], going on after mistakes. Gives those of shape, then the targets not found.
    pub(crate) fn resolve_partly(&mut self, cx: &Context) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
        let mut dangling = self.apply_extensions();
        let malformed = self.mistakes();
        dangling.extend(self.apply_reversed(&requisite::disabled(cx)));
        self.apply_exclusions();
        (malformed, dangling)
    }

    /// The `extend` blocks that are yet to be applied.
    pub(crate) fn extensions(&self) -> &[Declaration] {
        &self.extensions
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.declarations.contains_key(id)
    }

    /// What `state.show_sls` shows.
    pub fn to_data(&self) -> Map {
        let mut data: Map =
            self.declarations.iter().map(|(id, body)| (id, body.to_data())).collect();
        if !self.extensions.is_empty() {
            let shown = self.extensions.iter().map(|body| map! { &body.id => body.to_data() });
            data.insert("__extend__", shown.collect::<Vec<_>>());
        }
        if !self.exclusions.is_empty() {
            data.insert("__exclude__", self.exclusions.clone());
        }
        data
    }

    /// Gives the next numbers to those of these declarations that state no `order`.
    pub(crate) fn number(&mut self, declarations: Range<usize>, next: &mut i64) {
        let declarations = self.declarations.get_range_mut(declarations).into_iter().flatten();
        for block in declarations.flat_map(|(_, declaration)| &mut declaration.blocks) {
            if block.argument("order").is_none() {
                block.items.push(Item::argument("order", *next, block.place.clone()));
                *next += 1;
            }
        }
    }

    fn excluded(&self, kind: &'static str) -> impl Iterator<Item = &str> {
        self.exclusions.iter().filter_map(move |exclusion| match exclusion {
            Value::Str(sls) if kind == "sls" => Some(sls.as_str()),
            other => other.get(kind)?.as_str(),
        })
    }

    /// Whether a file is excluded by its exact name, which also voids what it says about other files.
    fn is_silenced(&self, source: &Source) -> bool {
        self.excluded("sls").any(|sls| source.sls.as_deref() == Some(sls))
    }

    fn apply_exclusions(&mut self) {
        let ids: foldhash::HashSet<Str> = self.excluded("id").map(Str::from).collect();
        let globs: Vec<Str> = self.excluded("sls").map(Str::from).collect();
        self.exclusions.clear();
        self.declarations.retain(|id, declaration| {
            let sls = declaration.source.sls.as_deref();
            !ids.contains(id)
                && !globs.iter().any(|pattern| sls.is_some_and(|sls| glob::matches(pattern, sls)))
        });
    }
}

impl Declaration {
    pub fn block(&self, module: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.module == module)
    }

    /// Adds the `__sls__`, `__env__` and `__sls_included_from__` that both high and low data carry.
    pub fn describe_source(&self, data: &mut Map) {
        data.extend(self.source.sls.iter().map(|sls| ("__sls__", sls)));
        data.extend(self.source.saltenv.iter().map(|saltenv| ("__env__", saltenv)));
        if !self.included_from.is_empty() {
            data.insert("__sls_included_from__", &*self.included_from);
        }
    }

    fn to_data(&self) -> Map {
        let items =
            |block: &Block| block.items.iter().map(|item| item.value.clone()).collect::<Vec<_>>();
        let mut data: Map = self.blocks.iter().map(|block| (&block.module, items(block))).collect();
        self.describe_source(&mut data);
        data
    }
}

impl Block {
    fn argument(&self, name: &str) -> Option<&Value> {
        self.items
            .iter()
            .filter_map(Item::entry)
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value)
    }
}

impl Item {
    fn argument(name: &str, value: impl Into<Value>, place: Place) -> Self {
        Self { value: map! { name => value.into() }.into(), place }
    }

    /// The first argument, by which Salt tells what an item is.
    fn entry(&self) -> Option<(&str, &Value)> {
        let (key, value) = self.value.as_map()?.get_index(0)?;
        Some((key.as_str()?, value))
    }

    fn key(&self) -> Option<&str> {
        self.entry().map(|(key, _)| key)
    }

    fn is_single(&self) -> bool {
        self.value.as_map().is_some_and(|map| map.len() == 1)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.saltenv, &self.sls) {
            (Some(saltenv), Some(sls)) => write!(f, "SLS `{saltenv}:{sls}`"),
            (None, Some(sls)) => write!(f, "SLS `{sls}`"),
            (_, None) => f.write_str("the given data"),
        }
    }
}
